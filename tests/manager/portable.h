/* The real clock, sleeps and threads from libuv, so that these tests run on every system. */
#ifndef TICKWHEEL_TESTS_MANAGER_PORTABLE_H
#define TICKWHEEL_TESTS_MANAGER_PORTABLE_H

#include <stdbool.h>

#include <uv.h>

#include <tickwheel/ns.h>

/* A test can move the library's clocks with the mock clock, but not this one. */
static inline tw_ns real_now(void)
{
    return uv_hrtime();
}

/* uv_sleep() has only whole milliseconds, so this waits for a condition that nobody signals. */
static inline void sleep_for(tw_ns duration)
{
    const tw_ns end = real_now() + duration;
    uv_mutex_t mutex;
    uv_cond_t never;

    uv_mutex_init(&mutex);
    uv_cond_init(&never);
    uv_mutex_lock(&mutex);
    for (tw_ns now = real_now(); now < end; now = real_now())
        uv_cond_timedwait(&never, &mutex, end - now);
    uv_mutex_unlock(&mutex);
    uv_cond_destroy(&never);
    uv_mutex_destroy(&mutex);
}

/* The processor time that all of this process's threads have used. */
static inline tw_ns cpu_time(void)
{
    uv_rusage_t usage;

    uv_getrusage(&usage);
    return TW_SEC(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           TW_US(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

static inline bool same_thread(uv_thread_t a, uv_thread_t b)
{
    return uv_thread_equal(&a, &b) != 0;
}

#endif
