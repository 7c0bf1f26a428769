/* The real clock, read without the library, so that tests can judge it. */
#ifndef TICKWHEEL_TESTS_CLOCK_H
#define TICKWHEEL_TESTS_CLOCK_H

#include <errno.h>
#include <time.h>

#include <tickwheel/ns.h>

static inline tw_ns read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return TW_SEC(time.tv_sec) + (tw_ns)time.tv_nsec;
}

static inline tw_ns real_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static inline void sleep_for(tw_ns duration)
{
#ifdef _WIN32
    /* MinGW rounds down to milliseconds, and a thread that only yields keeps its processor busy. */
    duration += TW_MS(1) - 1;
#endif
    struct timespec left = {.tv_sec = (time_t)(duration / TW_SEC(1)),
                            .tv_nsec = (long)(duration % TW_SEC(1))};

    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

#endif
