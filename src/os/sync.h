/* What threads share data by: libuv's mutex with a short spin, and counters. */
#ifndef TICKWHEEL_OS_SYNC_H
#define TICKWHEEL_OS_SYNC_H

#include "errors.h"

#include <stdatomic.h>
#include <stdbool.h>

#include "../compiler.h"

/* A test build takes the lowered values, so that its models get there with a few timers. */
#ifdef TW__LOW_THRESHOLDS
#define THRESHOLD(usual, lowered) (lowered)
#else
#define THRESHOLD(usual, lowered) (usual)
#endif

/* Fields this far apart never share a cache line, nor a pair of lines that is fetched as one. */
enum { CACHE_LINE = 128 };

/* Returns false if the mutex stayed locked for a few microseconds. */
static inline bool lock_by_spinning(uv_mutex_t *mutex)
{
    enum { TRIES = THRESHOLD(64, 2), PAUSES_PER_TRY = 4 };

    for (int tries = 0; tries < TRIES; tries++) {
        if (uv_mutex_trylock(mutex) == 0)
            return true;
        for (int pauses = 0; pauses < PAUSES_PER_TRY; pauses++)
            pause_in_spin();
    }
    return false;
}

/* For a mutex that is held for less time than it takes to fall asleep. */
static inline void lock_briefly_held(uv_mutex_t *mutex)
{
    if (!lock_by_spinning(mutex))
        uv_mutex_lock(mutex);
}

/* Makes a mutex and its condition, or neither. Returns 0 or a negative errno. */
static inline int monitor_init(uv_mutex_t *mutex, uv_cond_t *condition)
{
    int error = uv_mutex_init(mutex);

    if (error == 0) {
        error = uv_cond_init(condition);
        if (error != 0)
            uv_mutex_destroy(mutex);
    }
    return tw__from_uv_error(error);
}

static inline void monitor_destroy(uv_mutex_t *mutex, uv_cond_t *condition)
{
    uv_cond_destroy(condition);
    uv_mutex_destroy(mutex);
}

/*
 * A counter has one writer at a time, so it needs no atomic addition, and readers that take no
 * lock. A reader that sees one change also sees every change that was made before it.
 */
typedef _Atomic uint64_t tw__counter;

static inline uint64_t counter_read(const tw__counter *counter)
{
    return atomic_load_explicit(counter, memory_order_acquire);
}

static inline void counter_set(tw__counter *counter, uint64_t value)
{
    atomic_store_explicit(counter, value, memory_order_release);
}

static inline void counter_add(tw__counter *counter, uint64_t amount)
{
    counter_set(counter, counter_read(counter) + amount);
}

#endif
