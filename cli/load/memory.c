/* What the kernel says of this process's memory. */
#include "load.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* The size on the first line that begins with `label`, or `otherwise` if there is none. */
static uint64_t read_size(const char *path, const char *label, uint64_t otherwise)
{
    FILE *const file = fopen(path, "re");
    uint64_t size = otherwise;
    char line[256];

    if (file == NULL)
        return otherwise;
    while (fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, label, strlen(label)) != 0)
            continue;

        const char *const number = line + strlen(label);
        char *unit = NULL;
        const uint64_t value = strtoull(number, &unit, 10);

        if (unit != number)
            size = strstr(unit, "kB") != NULL ? value * 1024 : value;
        break;
    }
    fclose(file);
    return size;
}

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
