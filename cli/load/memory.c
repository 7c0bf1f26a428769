/* How much memory this process may use, and how much it does. */
#include "load.h"

#include "process.h"

#include <uv.h>

/* Free memory is no guide: on most systems it leaves out caches that would make way at once. */
uint64_t memory_available(void)
{
    const uint64_t limits[] = {uv_get_total_memory(), uv_get_constrained_memory(),
                               address_space_limit()};
    const uint64_t used = memory_resident();
    uint64_t least = SIZE_MAX;

    for (size_t i = 0; i < sizeof limits / sizeof limits[0]; i++) {
        /* libuv answers 0 for a limit that it does not know. */
        if (limits[i] != 0 && limits[i] < least)
            least = limits[i];
    }
    return least > used ? least - used : 0;
}

uint64_t memory_resident(void)
{
    size_t bytes = 0;

    return uv_resident_set_memory(&bytes) == 0 ? bytes : 0;
}
