/* Threads, and what they share data by. Nothing here is a cancellation point. */
#ifndef TICKWHEEL_OS_THREAD_H
#define TICKWHEEL_OS_THREAD_H

#include "system.h"

#include <stdatomic.h>

#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#endif

/* A number for the calling thread. It is never 0, and no other thread ever has it. */
uint64_t tw__thread_number(void);

/* Lets other threads have the processor for about this long, which must be under a second. */
TW_API void tw__thread_nap(tw_ns duration);

/*
 * Between these two, pthread_cancel() cannot end the calling thread, which would leave a lock held
 * or a manager half made. The second takes the result of the first.
 */
TW_API int tw__thread_defer_cancellation(void);
TW_API void tw__thread_restore_cancellation(int state);

/* A mutex and its condition. */
typedef struct {
#ifdef _WIN32
    SRWLOCK mutex;
    CONDITION_VARIABLE changed;
#else
    pthread_mutex_t mutex;
    pthread_cond_t changed;
#endif
} tw__monitor;

/* Returns 0 or a negative errno. */
int tw__monitor_init(tw__monitor *monitor);
void tw__monitor_destroy(tw__monitor *monitor);

void tw__monitor_lock(tw__monitor *monitor);
void tw__monitor_unlock(tw__monitor *monitor);

/* These need the mutex. A wait may end early, so ask again what it was for. */
void tw__monitor_wait(tw__monitor *monitor, tw_ns timeout);
void tw__monitor_broadcast(tw__monitor *monitor);

/*
 * A lock that is held for a moment. Nobody is woken when it is freed, so that takes a plain store,
 * where a mutex needs a second atomic instruction and two calls. All zero is a free lock.
 */
typedef struct {
    atomic_bool is_held;
} tw__lock;

void tw__lock_take(tw__lock *lock);
void tw__lock_free(tw__lock *lock);

/* These return false if the lock is held, or stays so for a few microseconds. */
bool tw__lock_try(tw__lock *lock);
bool tw__lock_spin(tw__lock *lock);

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
