/* Plays every script on the manual clock, where there is no mock of the system's. */
#include "model.h"

const char *play_queue_script(const uint8_t *bytes, size_t size)
{
    return play_queue_script_on((model_clock){.kind = TW_CLOCK_MANUAL}, bytes, size);
}
