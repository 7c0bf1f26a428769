/*
 * A manager's stats. Each count has one writer at a time, under a lock that it holds anyway, and
 * readers take no lock. So reading holds nobody up, and counting needs no atomic addition.
 *
 * The worker's queue counts too, but it takes a reset for a start, and a timer that was cancelled
 * and is still waiting to be unfiled for a live one.
 */
#ifndef TICKWHEEL_MANAGER_TALLY_H
#define TICKWHEEL_MANAGER_TALLY_H

#include <stdatomic.h>

#include "../compiler.h"
#include "../queue/buckets.h"

typedef _Atomic uint64_t tw__count;

/* Whoever reads an end also sees the start before it, so `pending` is never negative. */
static inline uint64_t count_read(const tw__count *count)
{
    return atomic_load_explicit(count, memory_order_acquire);
}

static inline void count_set(tw__count *count, uint64_t value)
{
    atomic_store_explicit(count, value, memory_order_release);
}

static inline void count_one(tw__count *count)
{
    count_set(count, count_read(count) + 1);
}

static inline void count_add(tw__count *count, uint64_t amount)
{
    count_set(count, saturating_sum(count_read(count), amount));
}

/* What happens under a worker's lock. Starts and most cancels are counted in the shards. */
typedef struct {
    tw__count moved;
    tw__count fired;
    tw__count cancelled;
    tw__count ended;
    tw__count missed;
    tw__count wakeups;
    tw__count unfinished_passes;
    tw__count slowest_pass;
    tw__count lateness_sum;
    tw__count lateness_max;
    tw__count lateness_buckets[TW_LATENESS_BUCKETS];
} tw__tally;

static inline void tally_expiry(tw__tally *tally, tw_ns lateness)
{
    count_one(&tally->fired);
    count_add(&tally->lateness_sum, lateness);
    if (lateness > count_read(&tally->lateness_max))
        count_set(&tally->lateness_max, lateness);
    count_one(&tally->lateness_buckets[tw__lateness_bucket(lateness)]);
}

/* Fills in all but `started` and `pending`. */
static inline void tally_read(const tw__tally *tally, tw_stats *stats)
{
    *stats = (tw_stats){0};

    /* The buckets come first, so that the maximum and `fired` cover every call that is in them. */
    for (size_t i = 0; i < TW_LATENESS_BUCKETS; i++)
        stats->lateness_buckets[i] = count_read(&tally->lateness_buckets[i]);
    stats->lateness_max = count_read(&tally->lateness_max);
    stats->lateness_sum = count_read(&tally->lateness_sum);
    stats->moved = count_read(&tally->moved);
    stats->fired = count_read(&tally->fired);
    stats->cancelled = count_read(&tally->cancelled);
    stats->missed = count_read(&tally->missed);
    stats->wakeups = count_read(&tally->wakeups);
    stats->unfinished_passes = count_read(&tally->unfinished_passes);
    stats->slowest_pass = count_read(&tally->slowest_pass);
}

#endif
