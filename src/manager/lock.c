#include "lock.h"

#include <tickwheel/ns.h>

#include "../compiler.h"
#include "../os/thread.h"
#include "threshold.h"

/* This many pauses take a few microseconds, which is about the price of a sleep and a wake-up. */
enum { LOCK_SPINS = THRESHOLD(100, 1) };

/*
 * A holder that has just found no request to wake anybody lets go in silence. A waiter spins again
 * after its request, and so sees that, unless the holder loses the processor between those two
 * instructions. Then this limit ends the sleep.
 */
#define LONGEST_LOCK_SLEEP TW_MS(1)

typedef enum { WAITER_POLITE, WAITER_URGENT } waiter_rank;

int tw__lock_init(tw__lock *lock)
{
    int error = monitor_init(&lock->sleepers);

    if (error == 0) {
        error = tw__from_uv_error(uv_mutex_init(&lock->line));
        if (error != 0)
            monitor_destroy(&lock->sleepers);
    }
    return error;
}

void tw__lock_destroy(tw__lock *lock)
{
    /* An earlier holder may still be waking the sleepers. */
    uv_mutex_lock(&lock->sleepers.mutex);
    uv_mutex_unlock(&lock->sleepers.mutex);

    monitor_destroy(&lock->sleepers);
    uv_mutex_destroy(&lock->line);
}

static bool spin_for_lock(tw__lock *lock, waiter_rank rank)
{
    for (int i = 0; i < LOCK_SPINS; i++) {
        const bool may_take = rank == WAITER_URGENT || !has_urgent_waiter(lock);

        /* Only reading leaves the cache line to the holder. */
        if (may_take && !atomic_load_explicit(&lock->held, memory_order_relaxed) && try_lock(lock))
            return true;
        pause_in_spin();
    }
    return false;
}

static void sleep_for_lock(tw__lock *lock, waiter_rank rank)
{
    const int cancellation = tw__thread_defer_cancellation();

    for (;;) {
        lock->wake_requested = true;
        if (spin_for_lock(lock, rank))
            break;

        uv_mutex_lock(&lock->sleepers.mutex);
        if (lock->wake_requested)
            uv_cond_timedwait(&lock->sleepers.changed, &lock->sleepers.mutex, LONGEST_LOCK_SLEEP);
        uv_mutex_unlock(&lock->sleepers.mutex);
        if (spin_for_lock(lock, rank))
            break;
    }
    tw__thread_restore_cancellation(cancellation);
}

OUT_OF_LINE void tw__lock_wait_politely(tw__lock *lock)
{
    if (spin_for_lock(lock, WAITER_POLITE))
        return;

    uv_mutex_lock(&lock->line);
    sleep_for_lock(lock, WAITER_POLITE);
    uv_mutex_unlock(&lock->line);
}

OUT_OF_LINE void tw__lock_wait_urgently(tw__lock *lock)
{
    lock->urgent_waiters++;
    if (!spin_for_lock(lock, WAITER_URGENT))
        sleep_for_lock(lock, WAITER_URGENT);
    lock->urgent_waiters--;
}

bool tw__lock_without_sleeping(tw__lock *lock)
{
    if (try_lock(lock))
        return true;

    lock->urgent_waiters++;
    const bool taken = spin_for_lock(lock, WAITER_URGENT);

    lock->urgent_waiters--;
    return taken;
}

/* The sleepers' mutex is held. */
static void let_go_and_wake(tw__lock *lock)
{
    lock->wake_requested = false;
    lock->held = false;
    uv_cond_broadcast(&lock->sleepers.changed);
}

OUT_OF_LINE void tw__unlock_and_wake(tw__lock *lock)
{
    uv_mutex_lock(&lock->sleepers.mutex);
    let_go_and_wake(lock);
    uv_mutex_unlock(&lock->sleepers.mutex);
}

void tw__lock_await_notice(tw__lock *lock)
{
    const int cancellation = tw__thread_defer_cancellation();

    uv_mutex_lock(&lock->sleepers.mutex);

    /* Threads that wait for a notice would otherwise keep waking each other. */
    if (lock->wake_requested)
        let_go_and_wake(lock);
    else
        lock->held = false;
    uv_cond_wait(&lock->sleepers.changed, &lock->sleepers.mutex);
    uv_mutex_unlock(&lock->sleepers.mutex);

    lock_politely(lock);
    tw__thread_restore_cancellation(cancellation);
}
