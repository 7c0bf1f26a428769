/* Filling and reading the lateness histogram, and adding stats up. */
#include "stats.h"

#include "../compiler.h"

/*
 * Like a floating-point number, a bucket is a power of two and the three bits that follow the
 * leading one. Values under 16 have a bucket each.
 */
enum { BUCKET_BITS = 3, BUCKETS_PER_POWER = 1 << BUCKET_BITS };

_Static_assert(TW_LATENESS_BUCKETS == (64 - BUCKET_BITS + 1) * BUCKETS_PER_POWER,
               "every tw_ns needs a bucket");

static size_t lateness_bucket(tw_ns lateness)
{
    /* Setting one bit gives small values a shift of 0, and gives 0 a leading bit. */
    const unsigned shift = highest_set_bit(lateness | BUCKETS_PER_POWER) - BUCKET_BITS;

    return (size_t)shift * BUCKETS_PER_POWER + (size_t)(lateness >> shift);
}

static void raise_to(tw__counter *maximum, uint64_t value)
{
    if (value > counter_read(maximum))
        counter_set(maximum, value);
}

void tw__count_call(tw__call_stats *calls, tw_ns lateness, uint64_t missed)
{
    counter_add(&calls->fired, 1);
    if (missed > 0)
        counter_set(&calls->missed, tw_ns_add(counter_read(&calls->missed), missed));
    counter_set(&calls->lateness_sum, tw_ns_add(counter_read(&calls->lateness_sum), lateness));
    raise_to(&calls->lateness_max, lateness);
    counter_add(&calls->lateness_buckets[lateness_bucket(lateness)], 1);
}

void tw__count_wakeup(tw__call_stats *calls)
{
    counter_add(&calls->wakeups, 1);
}

void tw__count_pass(tw__call_stats *calls, tw_ns took, bool finished)
{
    counter_add(&calls->unfinished_passes, !finished);
    raise_to(&calls->slowest_pass, took);
}

void tw__read_call_stats(const tw__call_stats *calls, tw_stats *stats)
{
    *stats = (tw_stats){0};

    /* The buckets come first, so that the maximum and `fired` cover every call that is in them. */
    for (size_t i = 0; i < TW_LATENESS_BUCKETS; i++)
        stats->lateness_buckets[i] = counter_read(&calls->lateness_buckets[i]);
    stats->lateness_max = counter_read(&calls->lateness_max);
    stats->lateness_sum = counter_read(&calls->lateness_sum);
    stats->fired = counter_read(&calls->fired);
    stats->missed = counter_read(&calls->missed);
    stats->wakeups = counter_read(&calls->wakeups);
    stats->unfinished_passes = counter_read(&calls->unfinished_passes);
    stats->slowest_pass = counter_read(&calls->slowest_pass);
}

tw_ns tw_stats_bucket_limit(size_t bucket)
{
    if (bucket < BUCKETS_PER_POWER)
        return bucket;
    if (bucket >= TW_LATENESS_BUCKETS - 1)
        return TW_NEVER;

    const size_t shift = bucket / BUCKETS_PER_POWER - 1;
    const tw_ns leading_bits = BUCKETS_PER_POWER + bucket % BUCKETS_PER_POWER;

    return ((leading_bits + 1) << shift) - 1;
}

void tw_stats_record(tw_stats *stats, tw_ns lateness)
{
    stats->lateness_buckets[lateness_bucket(lateness)]++;
    stats->lateness_sum = tw_ns_add(stats->lateness_sum, lateness);
    stats->lateness_max = larger_of(stats->lateness_max, lateness);
}

tw_ns tw_stats_lateness(const tw_stats *stats, double quantile)
{
    uint64_t total = 0;
    uint64_t seen = 0;

    for (size_t i = 0; i < TW_LATENESS_BUCKETS; i++)
        total += stats->lateness_buckets[i];

    for (size_t i = 0; i < TW_LATENESS_BUCKETS; i++) {
        seen += stats->lateness_buckets[i];
        if (seen == 0)
            continue;

        /* Compare shares, not ranks: 7 / 100 equals 0.07, but 0.07 * 100 is more than 7. */
        const double share = (double)seen / (double)total;

        if (share >= quantile) {
            const tw_ns limit = tw_stats_bucket_limit(i);

            return limit < stats->lateness_max ? limit : stats->lateness_max;
        }
    }
    return stats->lateness_max;
}

uint64_t tw_stats_count_within(const tw_stats *stats, tw_ns limit)
{
    /* A bucket that straddles the limit is always left out, so that the count can never fall. */
    uint64_t count = 0;

    for (size_t i = 0; i < TW_LATENESS_BUCKETS; i++) {
        if (tw_stats_bucket_limit(i) <= limit)
            count += stats->lateness_buckets[i];
    }
    return count;
}

void tw_stats_merge(tw_stats *into, const tw_stats *from)
{
    into->started += from->started;
    into->moved += from->moved;
    into->fired += from->fired;
    into->cancelled += from->cancelled;
    into->missed = tw_ns_add(into->missed, from->missed);
    into->refused += from->refused;
    into->pending += from->pending;
    into->releases_owed += from->releases_owed;
    into->wakeups += from->wakeups;
    into->unfinished_passes += from->unfinished_passes;
    into->slowest_pass = larger_of(into->slowest_pass, from->slowest_pass);
    into->lateness_sum = tw_ns_add(into->lateness_sum, from->lateness_sum);
    into->lateness_max = larger_of(into->lateness_max, from->lateness_max);
    for (size_t i = 0; i < TW_LATENESS_BUCKETS; i++)
        into->lateness_buckets[i] += from->lateness_buckets[i];
}
