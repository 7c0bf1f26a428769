/*
 * The lock of a worker or a shard. It differs from a mutex in three ways, each for a timer's sake.
 *
 * - A worker gets it ahead of other threads. A mutex goes to whoever asks at the right moment,
 *   which is nearly always a thread that is starting timers flat out, so timers run late.
 * - A waiter spins before it sleeps, because a start or a cancel ends sooner than a system call.
 * - Letting go is a plain store. A mutex needs an atomic exchange there, which waits for all the
 *   holder's cache misses.
 */
#ifndef TICKWHEEL_MANAGER_LOCK_H
#define TICKWHEEL_MANAGER_LOCK_H

#include "monitor.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Fields that different threads write are kept this far apart. */
enum { CACHE_LINE = 64 };

typedef struct {
    atomic_bool held;
    atomic_bool wake_requested; /* the holder is to wake the sleepers when it lets go */
    atomic_uint urgent_waiters;
    tw__monitor sleepers;
    uv_mutex_t line; /* polite threads queue here, so that a wake-up rouses only one of them */
} tw__lock;

/* Sets up a lock that is all zero. Returns 0 or a negative errno. */
int tw__lock_init(tw__lock *lock);
void tw__lock_destroy(tw__lock *lock);

/* Takes the lock unless that means sleeping, as when its holder has lost the processor. */
bool tw__lock_without_sleeping(tw__lock *lock);

/* Lets go of the lock until a holder has called lock_notify(), or less long, and takes it again. */
void tw__lock_await_notice(tw__lock *lock);

/* The slow halves of the calls below. */
void tw__lock_wait_politely(tw__lock *lock);
void tw__lock_wait_urgently(tw__lock *lock);
void tw__unlock_and_wake(tw__lock *lock);

static inline bool try_lock(tw__lock *lock)
{
    return !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

static inline bool has_urgent_waiter(const tw__lock *lock)
{
    return atomic_load_explicit(&lock->urgent_waiters, memory_order_relaxed) > 0;
}

static inline void lock_politely(tw__lock *lock)
{
    if (has_urgent_waiter(lock) || !try_lock(lock))
        tw__lock_wait_politely(lock);
}

static inline void lock_urgently(tw__lock *lock)
{
    if (!try_lock(lock))
        tw__lock_wait_urgently(lock);
}

/* Between these two, polite threads wait as they would for an urgent one. */
static inline void lock_bar(tw__lock *lock)
{
    lock->urgent_waiters++;
}

static inline void lock_unbar(tw__lock *lock)
{
    lock->urgent_waiters--;

    /* Letting go is what wakes the sleepers. If the lock is held, its holder will do that. */
    if (lock->wake_requested && try_lock(lock))
        tw__unlock_and_wake(lock);
}

/* The request is read first, because the next holder may free the lock. */
static inline void unlock(tw__lock *lock)
{
    if (atomic_load_explicit(&lock->wake_requested, memory_order_relaxed))
        tw__unlock_and_wake(lock);
    else
        atomic_store_explicit(&lock->held, false, memory_order_release);
}

/* Ends every tw__lock_await_notice(), once the caller has let go of the lock. */
static inline void lock_notify(tw__lock *lock)
{
    atomic_store_explicit(&lock->wake_requested, true, memory_order_relaxed);
}

#endif
