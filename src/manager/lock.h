/*
 * A worker's mutex, which the worker gets ahead of other threads.
 *
 * A plain mutex goes to whoever asks at the right moment. That is nearly always a thread that is
 * starting timers flat out, and rarely a worker that has to be woken first, so timers run late.
 */
#ifndef TICKWHEEL_MANAGER_LOCK_H
#define TICKWHEEL_MANAGER_LOCK_H

#include <pthread.h>
#include <stdatomic.h>

/* About as long as a caller holds the mutex. Sleeping instead would cost two system calls. */
enum { LOCK_SPINS = 200 };

typedef struct {
    pthread_mutex_t mutex;

    /* A waiting worker holds the turnstile, and callers queue there instead of at the mutex. The
     * flag only saves them that step at other times, so a stale read of it is harmless. */
    atomic_bool worker_waiting;
    pthread_mutex_t turnstile;
} worker_lock;

static inline void lock_init(worker_lock *lock)
{
    pthread_mutex_init(&lock->mutex, NULL);
    pthread_mutex_init(&lock->turnstile, NULL);
    atomic_init(&lock->worker_waiting, false);
}

static inline void lock_destroy(worker_lock *lock)
{
    pthread_mutex_destroy(&lock->mutex);
    pthread_mutex_destroy(&lock->turnstile);
}

static inline void spin_then_lock(pthread_mutex_t *mutex)
{
    for (int i = 0; i < LOCK_SPINS; i++) {
        if (pthread_mutex_trylock(mutex) == 0)
            return;
    }
    pthread_mutex_lock(mutex);
}

static inline void lock_as_caller(worker_lock *lock)
{
    if (atomic_load_explicit(&lock->worker_waiting, memory_order_relaxed)) {
        pthread_mutex_lock(&lock->turnstile);
        pthread_mutex_unlock(&lock->turnstile);
    }
    pthread_mutex_lock(&lock->mutex);
}

static inline void lock_as_worker(worker_lock *lock)
{
    if (pthread_mutex_trylock(&lock->mutex) == 0)
        return;

    pthread_mutex_lock(&lock->turnstile);
    atomic_store_explicit(&lock->worker_waiting, true, memory_order_relaxed);
    spin_then_lock(&lock->mutex);
    atomic_store_explicit(&lock->worker_waiting, false, memory_order_relaxed);
    pthread_mutex_unlock(&lock->turnstile);
}

static inline void unlock(worker_lock *lock)
{
    pthread_mutex_unlock(&lock->mutex);
}

#endif
