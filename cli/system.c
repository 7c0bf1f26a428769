#include "system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

tw_ns read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return (tw_ns)time.tv_sec * TW_SEC(1) + (tw_ns)time.tv_nsec;
}

void sleep_ns(tw_ns duration)
{
    const struct timespec time = {.tv_sec = (time_t)(duration / TW_SEC(1)),
                                  .tv_nsec = (long)(duration % TW_SEC(1))};

    nanosleep(&time, NULL);
}

sigset_t block_stop_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

uint64_t raise_descriptor_limit(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);

    const struct rlimit raised = {.rlim_cur = limit.rlim_max, .rlim_max = limit.rlim_max};

    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

uint64_t read_size(const char *path, const char *label, uint64_t otherwise)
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
