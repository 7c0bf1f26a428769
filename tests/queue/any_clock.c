/* Lets a script pick the model's clock, where there is a mock of the system's. */
#include "model.h"
#include "support/mock_clock.h"

const char *play_queue_script(const uint8_t *bytes, size_t size)
{
    static const tw_clock kinds[] = {TW_CLOCK_MANUAL, TW_CLOCK_WALL, TW_CLOCK_MONOTONIC,
                                     TW_CLOCK_WALL};

    if (size == 0)
        return NULL;

    /* A descriptor costs real system calls, so only some scripts have one. */
    const bool has_fd = bytes[0] < 96;
    const model_clock clock = {.kind = kinds[bytes[0] % 4],
                               .advance = mock_clock_advance,
                               .set_wall = mock_clock_set_wall,
                               .time_until_readable =
                                   has_fd ? mock_clock_time_until_readable : NULL};

    mock_clock_freeze(TW_SEC(1000), MOCK_YEAR_2030 + bytes[0]);
    return play_queue_script_on(clock, bytes + 1, size - 1);
}
