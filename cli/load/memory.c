/* What the kernel says of this process's memory. */
#include "load.h"

#include "system.h"

#include <sys/resource.h>

static uint64_t own_size(const char *label)
{
    return read_size("/proc/self/status", label, 0);
}

/* Each libc has its own type for `resource`, and this one converts to them all. */
static uint64_t room_under_limit(uint8_t resource, const char *usage_label)
{
    const uint64_t used = own_size(usage_label);
    struct rlimit limit;

    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return UINT64_MAX;
    return limit.rlim_cur > used ? limit.rlim_cur - used : 0;
}

uint64_t memory_available(void)
{
    const uint64_t bounds[] = {
        read_size("/proc/meminfo", "MemAvailable:", UINT64_MAX),
        read_size("/sys/fs/cgroup/memory.max", "", UINT64_MAX), /* a container's own limit */
        room_under_limit(RLIMIT_AS, "VmSize:"),
        room_under_limit(RLIMIT_DATA, "VmData:"),
    };
    uint64_t least = SIZE_MAX;

    for (size_t i = 0; i < sizeof bounds / sizeof bounds[0]; i++) {
        if (bounds[i] < least)
            least = bounds[i];
    }
    return least;
}

uint64_t memory_resident(void)
{
    return own_size("VmRSS:");
}

/* Not getrusage(), whose peak includes the program that ran before exec(). */
uint64_t memory_peak(void)
{
    return own_size("VmHWM:");
}
