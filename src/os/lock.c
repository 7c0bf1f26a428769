#include "lock.h"

#include "../compiler.h"
#include "thread.h"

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
