/*
 * A mutex that a worker gets ahead of other threads.
 *
 * A plain mutex goes to whoever asks at the right moment. That is nearly always a thread that is
 * starting timers flat out, and rarely a worker that has to be woken first, so timers run late.
 */
#ifndef TICKWHEEL_MANAGER_LOCK_H
#define TICKWHEEL_MANAGER_LOCK_H

#include "../os/errors.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Fields that different threads write are kept this far apart. */
enum { CACHE_LINE = 64 };

/* About as long as a start or a cancel holds a lock. Sleeping instead costs two system calls. */
enum { LOCK_SPINS = 200 };

typedef struct {
    /* An urgent thread holds the turnstile while it waits, and others queue there instead of at the
     * mutex. The flag only saves them that step at other times, so a stale read is harmless. */
    atomic_bool urgent_waiter;
    uv_mutex_t mutex;
    uv_mutex_t turnstile;
} tw__lock;

static inline int lock_init(tw__lock *lock)
{
    int error = uv_mutex_init(&lock->mutex);

    if (error == 0) {
        error = uv_mutex_init(&lock->turnstile);
        if (error != 0)
            uv_mutex_destroy(&lock->mutex);
    }
    atomic_init(&lock->urgent_waiter, false);
    return tw__from_uv_error(error);
}

static inline void lock_destroy(tw__lock *lock)
{
    uv_mutex_destroy(&lock->mutex);
    uv_mutex_destroy(&lock->turnstile);
}

static inline void lock_politely(tw__lock *lock)
{
    if (atomic_load_explicit(&lock->urgent_waiter, memory_order_relaxed)) {
        uv_mutex_lock(&lock->turnstile);
        uv_mutex_unlock(&lock->turnstile);
    }
    uv_mutex_lock(&lock->mutex);
}

/* Takes the lock unless that means sleeping, as when its holder has lost the processor. */
static inline bool lock_without_sleeping(tw__lock *lock)
{
    for (int i = 0; i < LOCK_SPINS; i++) {
        if (uv_mutex_trylock(&lock->mutex) == 0)
            return true;
    }
    return false;
}

static inline void lock_urgently(tw__lock *lock)
{
    if (uv_mutex_trylock(&lock->mutex) == 0)
        return;

    uv_mutex_lock(&lock->turnstile);
    atomic_store_explicit(&lock->urgent_waiter, true, memory_order_relaxed);
    if (!lock_without_sleeping(lock))
        uv_mutex_lock(&lock->mutex);
    atomic_store_explicit(&lock->urgent_waiter, false, memory_order_relaxed);
    uv_mutex_unlock(&lock->turnstile);
}

static inline void unlock(tw__lock *lock)
{
    uv_mutex_unlock(&lock->mutex);
}

/* Makes a plain mutex and its condition, or neither. Returns 0 or a negative errno. */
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

#endif
