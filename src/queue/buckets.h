/*
 * The buckets of the lateness histogram. Like a floating-point number, a bucket is a power of two
 * and the three bits that follow the leading one. Values under 16 have a bucket each.
 */
#ifndef TICKWHEEL_QUEUE_BUCKETS_H
#define TICKWHEEL_QUEUE_BUCKETS_H

#include <tickwheel/stats.h>

#include "../compiler.h"

enum { TW__BUCKET_BITS = 3, TW__BUCKETS_PER_POWER = 1 << TW__BUCKET_BITS };

_Static_assert(TW_LATENESS_BUCKETS == (64 - TW__BUCKET_BITS + 1) * TW__BUCKETS_PER_POWER,
               "every tw_ns needs a bucket");

static inline size_t tw__lateness_bucket(tw_ns lateness)
{
    /* Setting one bit gives small values a shift of 0, and gives 0 a leading bit. */
    const unsigned shift = highest_set_bit(lateness | TW__BUCKETS_PER_POWER) - TW__BUCKET_BITS;

    return (size_t)shift * TW__BUCKETS_PER_POWER + (size_t)(lateness >> shift);
}

#endif
