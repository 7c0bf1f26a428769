/* The figures of tw_stats on calls and passes, for one thread to write and any other to read. */
#ifndef TICKWHEEL_BASE_STATS_H
#define TICKWHEEL_BASE_STATS_H

#include "../os/thread.h"

#include <tickwheel/stats.h>

typedef struct {
    tw__counter fired;
    tw__counter missed;
    tw__counter wakeups;
    tw__counter unfinished_passes;
    tw__counter slowest_pass;
    tw__counter lateness_sum;
    tw__counter lateness_max;
    tw__counter lateness_buckets[TW_LATENESS_BUCKETS];
} tw__call_stats;

void tw__count_call(tw__call_stats *calls, tw_ns lateness, uint64_t missed);

/* Every pass is a wake-up. Only one that found work need be counted as a pass too. */
void tw__count_wakeup(tw__call_stats *calls);
void tw__count_pass(tw__call_stats *calls, tw_ns took, bool finished);

/* Sets all of `stats`: these figures, and 0 for the others. */
void tw__read_call_stats(const tw__call_stats *calls, tw_stats *stats);

#endif
