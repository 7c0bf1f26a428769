/*
 * What a queue or a manager has done since it was made, and how late its timers were. Link with
 * -ltickwheel.
 */
#ifndef TICKWHEEL_STATS_H
#define TICKWHEEL_STATS_H

#include <stddef.h>
#include <stdint.h>

#include <tickwheel/ns.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Eight buckets for each power of two, which covers every tw_ns to within 12.5%. */
#define TW_LATENESS_BUCKETS 496

/* What tw_queue_stats() and tw_manager_stats() give. Only `pending` and `releases_owed` fall. */
typedef struct tw_stats {
    uint64_t started;   /* idle timers made pending */
    uint64_t moved;     /* pending timers restarted, extended or reset */
    uint64_t fired;     /* calls for an expiry; a periodic timer counts each time */
    uint64_t cancelled; /* pending timers cancelled, cleared or ended by a shutdown */
    uint64_t missed;    /* periods skipped after stalls */
    uint64_t refused;   /* timers that a manager did not accept */
    uint64_t pending;   /* timers pending now */
    uint64_t wakeups;   /* passes, whether or not anything was due */
    tw_ns slowest_pass; /* the longest pass, its callbacks included */

    /* From each call's deadline to the moment at which its callback began. So a slow callback shows
     * in those behind it. A deadline that was given in the past, or that the wall clock stepped
     * over, counts in full. */
    tw_ns lateness_sum;
    tw_ns lateness_max;
    uint64_t lateness_buckets[TW_LATENESS_BUCKETS];

    uint64_t unfinished_passes; /* passes that ended with work left, by their budget or a break */
    uint64_t releases_owed; /* releases that a manager's workers have yet to run; 0 for a queue */

    uint64_t reserved[6];
} tw_stats;

/*
 * The lateness that this share of calls did not exceed: 0.99 gives the 99th percentile. The result
 * is within 13% and never under, and is 0 if there were no calls.
 */
TW_API tw_ns tw_stats_lateness(const tw_stats *stats, double quantile);

/*
 * The number of calls known to be at most `limit` late, as a monitoring system's buckets want it.
 * It is never too high, never falls, and leaves out only calls that came within 13% of the limit.
 */
TW_API uint64_t tw_stats_count_within(const tw_stats *stats, tw_ns limit);

/* The highest lateness that a bucket counts. It counts from just above the limit before it. */
TW_API tw_ns tw_stats_bucket_limit(size_t bucket);

/* Adds one lateness to the histogram, for programs that take their own measurements. */
TW_API void tw_stats_record(tw_stats *stats, tw_ns lateness);

/* Adds `from` to `into`: counts are summed, and the larger of each maximum is kept. */
TW_API void tw_stats_merge(tw_stats *into, const tw_stats *from);

#ifdef __cplusplus
}
#endif

#endif
