#include "process.h"

#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

static void *map(size_t size, int flags)
{
    void *const memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);

    if (memory == MAP_FAILED)
        err(EXIT_FAILURE, "cannot map %zu bytes", size);
    return memory;
}

void *map_resident(size_t size)
{
    return map(size, MAP_PRIVATE | MAP_POPULATE);
}

void *map_when_touched(size_t size)
{
    return map(size, MAP_PRIVATE);
}

void *map_shared(size_t size)
{
    return map(size, MAP_SHARED);
}

/* This file counts pages when it is read. The counters behind statm and getrusage() lag. */
double resident_bytes(void)
{
    static const char path[] = "/proc/self/smaps_rollup";
    static const char label[] = "\nAnonymous:";
    char text[2048] = "";
    FILE *const file = fopen(path, "re");

    if (file == NULL)
        err(EXIT_FAILURE, "%s", path);
    fread(text, 1, sizeof text - 1, file);
    fclose(file);

    const char *const line = strstr(text, label);

    if (line == NULL)
        errx(EXIT_FAILURE, "%s has no count of anonymous memory", path);
    return strtod(line + strlen(label), NULL) * 1024;
}

static double ns_of(struct timeval time)
{
    return 1e9 * (double)time.tv_sec + 1e3 * (double)time.tv_usec;
}

struct usage usage_so_far(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return (struct usage){
        .cpu_ns = ns_of(usage.ru_utime) + ns_of(usage.ru_stime),
        .user_ns = ns_of(usage.ru_utime),
        .peak_bytes = 1024 * (double)usage.ru_maxrss,
    };
}

void stay_on_processor(unsigned index)
{
    cpu_set_t allowed;
    cpu_set_t chosen;

    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        err(EXIT_FAILURE, "sched_getaffinity");

    const unsigned wanted = index % (unsigned)CPU_COUNT(&allowed);
    unsigned seen = 0;

    CPU_ZERO(&chosen);
    for (size_t processor = 0; processor < CPU_SETSIZE; processor++) {
        if (CPU_ISSET(processor, &allowed) && seen++ == wanted)
            CPU_SET(processor, &chosen);
    }
    if (sched_setaffinity(0, sizeof chosen, &chosen) != 0)
        err(EXIT_FAILURE, "sched_setaffinity");
}

void fail(int error, const char *call)
{
    errx(EXIT_FAILURE, "%s: %s", call, strerror(abs(error)));
}
