#include "thread.h"

#include "clock.h"

uint64_t tw__thread_number(void)
{
    static _Atomic uint64_t numbers_given;
    static _Thread_local uint64_t number;

    if (number == 0)
        number = ++numbers_given;
    return number;
}

/* No system overflows on a wait of this length. */
#define LONGEST_WAIT TW_SEC(3600)

#ifdef _WIN32

/* The shortest sleep may last 16 ms, so a shorter nap only yields. */
void tw__thread_nap(tw_ns duration)
{
    Sleep((DWORD)(duration / TW_MS(1)));
}

int tw__thread_defer_cancellation(void)
{
    return 0;
}

void tw__thread_restore_cancellation(int state)
{
    (void)state;
}

int tw__monitor_init(tw__monitor *monitor)
{
    InitializeSRWLock(&monitor->mutex);
    InitializeConditionVariable(&monitor->changed);
    return 0;
}

void tw__monitor_destroy(tw__monitor *monitor)
{
    (void)monitor;
}

void tw__monitor_lock(tw__monitor *monitor)
{
    AcquireSRWLockExclusive(&monitor->mutex);
}

void tw__monitor_unlock(tw__monitor *monitor)
{
    ReleaseSRWLockExclusive(&monitor->mutex);
}

void tw__monitor_wait(tw__monitor *monitor, tw_ns timeout)
{
    const DWORD ms = (DWORD)(smaller_of(timeout, LONGEST_WAIT) / TW_MS(1)) + 1;

    SleepConditionVariableSRW(&monitor->changed, &monitor->mutex, ms, 0);
}

void tw__monitor_broadcast(tw__monitor *monitor)
{
    WakeAllConditionVariable(&monitor->changed);
}

#else

void tw__thread_nap(tw_ns duration)
{
    const struct timespec length = tw__to_timespec(duration);
    const int cancellation = tw__thread_defer_cancellation();

    nanosleep(&length, NULL);
    tw__thread_restore_cancellation(cancellation);
}

int tw__thread_defer_cancellation(void)
{
    int state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

void tw__thread_restore_cancellation(int state)
{
    pthread_setcancelstate(state, &state);
}

/* By default a condition's timeout goes by the wall clock. macOS has a relative wait instead. */
static int init_condition(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    int error = pthread_condattr_init(&attributes);

    if (error != 0)
        return error;
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    error = pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
    return error;
}

int tw__monitor_init(tw__monitor *monitor)
{
    int error = pthread_mutex_init(&monitor->mutex, NULL);

    if (error != 0)
        return -error;
    error = init_condition(&monitor->changed);
    if (error != 0)
        pthread_mutex_destroy(&monitor->mutex);
    return -error;
}

void tw__monitor_destroy(tw__monitor *monitor)
{
    pthread_cond_destroy(&monitor->changed);
    pthread_mutex_destroy(&monitor->mutex);
}

void tw__monitor_lock(tw__monitor *monitor)
{
    pthread_mutex_lock(&monitor->mutex);
}

void tw__monitor_unlock(tw__monitor *monitor)
{
    pthread_mutex_unlock(&monitor->mutex);
}

static void wait_with_timeout(tw__monitor *monitor, tw_ns timeout)
{
#ifdef __APPLE__
    const struct timespec length = tw__to_timespec(timeout);

    pthread_cond_timedwait_relative_np(&monitor->changed, &monitor->mutex, &length);
#else
    const struct timespec end = tw__to_timespec(tw__clock_read(TW_CLOCK_MONOTONIC) + timeout);

    pthread_cond_timedwait(&monitor->changed, &monitor->mutex, &end);
#endif
}

void tw__monitor_wait(tw__monitor *monitor, tw_ns timeout)
{
    const int cancellation = tw__thread_defer_cancellation();

    if (timeout == TW_NEVER)
        pthread_cond_wait(&monitor->changed, &monitor->mutex);
    else
        wait_with_timeout(monitor, smaller_of(timeout, LONGEST_WAIT));
    tw__thread_restore_cancellation(cancellation);
}

void tw__monitor_broadcast(tw__monitor *monitor)
{
    pthread_cond_broadcast(&monitor->changed);
}

#endif

/*
 * A program's ThreadSanitizer cannot see the atomics of a library that was built without it, so the
 * lock reports to it. These are NULL unless the program has that sanitizer.
 */
typedef void sanitizer_fn(void *address);

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's names */
#ifdef __ELF__
__attribute__((weak)) sanitizer_fn __tsan_acquire, __tsan_release;
#else
static sanitizer_fn *const __tsan_acquire, *const __tsan_release;
#endif
/* NOLINTEND(bugprone-reserved-identifier) */

#define FIRST_NAP TW_US(16)
#define LONGEST_NAP TW_MS(1)

bool tw__lock_try(tw__lock *lock)
{
    if (atomic_exchange_explicit(&lock->is_held, true, memory_order_acquire))
        return false;
    if (!LIKELY(__tsan_acquire == NULL))
        __tsan_acquire(lock);
    return true;
}

void tw__lock_free(tw__lock *lock)
{
    if (!LIKELY(__tsan_release == NULL))
        __tsan_release(lock);
    atomic_store_explicit(&lock->is_held, false, memory_order_release);
}

OUT_OF_LINE bool tw__lock_spin(tw__lock *lock)
{
    enum { TRIES = THRESHOLD(64, 2), PAUSES_PER_TRY = 4 };

    for (int tries = 0; tries < TRIES; tries++) {
        for (int pauses = 0; pauses < PAUSES_PER_TRY; pauses++)
            pause_in_spin();
        if (tw__lock_try(lock))
            return true;
    }
    return false;
}

/*
 * A holder that was preempted needs a processor, and a real-time waiter gives up its own only by
 * sleeping. The naps grow longer, or many waiters would keep all processors busy with waking up.
 */
OUT_OF_LINE static void wait_for_lock(tw__lock *lock)
{
    for (tw_ns nap = FIRST_NAP; !tw__lock_spin(lock); nap = smaller_of(2 * nap, LONGEST_NAP))
        tw__thread_nap(nap);
}

void tw__lock_take(tw__lock *lock)
{
    if (!tw__lock_try(lock))
        wait_for_lock(lock);
}
