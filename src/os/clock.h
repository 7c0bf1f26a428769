/* The system's clocks, in nanoseconds. Both libraries read them, so all of this is inline. */
#ifndef TICKWHEEL_OS_CLOCK_H
#define TICKWHEEL_OS_CLOCK_H

#include "system.h"

#include <errno.h>
#include <limits.h>

#include <tickwheel/queue.h>

#include "../compiler.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <time.h>
#endif

/* Only a timerfd notices a step or a suspend. Without one, a sleep lasts at most this long. */
#define TW__LONGEST_WALL_SLEEP TW_SEC(1)

/* The milliseconds for which a loop may sleep, in order to `wait` on a clock with no timerfd. */
static inline int tw__sleep_ms(tw_clock clock, tw_ns wait)
{
    const bool may_leap = clock == TW_CLOCK_WALL || clock == TW_CLOCK_BOOTTIME;
    const tw_ns sleep = smaller_of(wait, may_leap ? TW__LONGEST_WALL_SLEEP : TW_MS(INT_MAX));

    /* Round up: a short sleep that became 0 would make the loop spin. */
    return (int)((sleep + TW_MS(1) - 1) / TW_MS(1));
}

/* Returns 0, -EINVAL for a value that names no clock, or -ENOTSUP if the system lacks it. */
static inline int tw__clock_check(tw_clock clock)
{
    if ((unsigned)clock > TW_CLOCK_WALL)
        return -EINVAL;

#if defined(__linux__) || defined(__APPLE__) || defined(_WIN32) || defined(__FreeBSD__) || \
    defined(__OpenBSD__)
    /* On macOS, Windows and FreeBSD the monotonic clock stands in for the boot clock. */
    return 0;
#else
    return clock == TW_CLOCK_BOOTTIME ? -ENOTSUP : 0;
#endif
}

#ifdef _WIN32

static inline tw_ns tw__clock_read_counter(void)
{
    LARGE_INTEGER frequency;
    LARGE_INTEGER counter;

    QueryPerformanceFrequency(&frequency);
    QueryPerformanceCounter(&counter);

    /* Whole seconds are scaled apart from the rest, or the product would overflow within hours. */
    const uint64_t per_second = (uint64_t)frequency.QuadPart;
    const uint64_t count = (uint64_t)counter.QuadPart;

    return count / per_second * TW_SEC(1) + count % per_second * TW_SEC(1) / per_second;
}

static inline tw_ns tw__clock_read_wall(void)
{
    /* A FILETIME counts units of 100 ns from the year 1601. */
    const uint64_t unix_epoch = UINT64_C(116444736000000000);
    FILETIME time;

    GetSystemTimePreciseAsFileTime(&time);

    const uint64_t units = (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;

    return units > unix_epoch ? (units - unix_epoch) * 100 : 0;
}

/* Reads a clock that exists and is not the manual one. */
static inline tw_ns tw__clock_read(tw_clock clock)
{
    return clock == TW_CLOCK_WALL ? tw__clock_read_wall() : tw__clock_read_counter();
}

#else

/* A 32-bit time_t would wrap a distant time into the past. */
static inline struct timespec tw__to_timespec(tw_ns time)
{
    const uint64_t last_second = sizeof(time_t) < sizeof(int64_t) ? INT32_MAX : INT64_MAX;

    return (struct timespec){.tv_sec = (time_t)smaller_of(time / TW_SEC(1), last_second),
                             .tv_nsec = (long)(time % TW_SEC(1))};
}

static inline clockid_t tw__clock_id(tw_clock clock)
{
    if (clock == TW_CLOCK_WALL)
        return CLOCK_REALTIME;
#if defined(__APPLE__)
    /* This one counts suspend, and is the one behind std::chrono::steady_clock there. */
    return CLOCK_MONOTONIC_RAW;
#elif defined(__linux__) || defined(__OpenBSD__)
    return clock == TW_CLOCK_BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC;
#else
    return CLOCK_MONOTONIC;
#endif
}

/* Reads a clock that exists and is not the manual one. */
static inline tw_ns tw__clock_read(tw_clock clock)
{
    struct timespec time;

    clock_gettime(tw__clock_id(clock), &time);
    return (tw_ns)time.tv_sec * TW_SEC(1) + (tw_ns)time.tv_nsec;
}

#endif

#endif
