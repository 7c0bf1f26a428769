/* What threads share data by on the common paths: a lock that is one flag, and counters. */
#ifndef TICKWHEEL_OS_LOCK_H
#define TICKWHEEL_OS_LOCK_H

#include "system.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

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
