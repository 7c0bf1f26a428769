/* Filling and reading the lateness histogram, and adding stats up. */
#include "buckets.h"

tw_ns tw_stats_bucket_limit(size_t bucket)
{
    if (bucket < TW__BUCKETS_PER_POWER)
        return bucket;
    if (bucket >= TW_LATENESS_BUCKETS - 1)
        return TW_NEVER;

    const size_t shift = bucket / TW__BUCKETS_PER_POWER - 1;
    const tw_ns leading_bits = TW__BUCKETS_PER_POWER + bucket % TW__BUCKETS_PER_POWER;

    return ((leading_bits + 1) << shift) - 1;
}

void tw_stats_record(tw_stats *stats, tw_ns lateness)
{
    stats->lateness_buckets[tw__lateness_bucket(lateness)]++;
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
