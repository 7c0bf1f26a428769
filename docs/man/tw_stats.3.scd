tw_stats(3)

# NAME

tw_stats - counters and lateness of a timer queue or manager

# SYNOPSIS

```
#include <tickwheel/stats.h>

tw_ns tw_stats_lateness(const tw_stats *stats, double quantile);
uint64_t tw_stats_count_within(const tw_stats *stats, tw_ns limit);
tw_ns tw_stats_bucket_limit(size_t bucket);
void tw_stats_record(tw_stats *stats, tw_ns lateness);
void tw_stats_merge(tw_stats *into, const tw_stats *from);
```

Link with *-ltickwheel*.

# DESCRIPTION

*tw_queue_stats*(3) and *tw_manager_stats*(3) fill a *tw_stats* with totals since
the queue or manager was made.

_started_, _moved_
	Starts of idle timers; and restarts, extensions and resets of pending ones.

_fired_, _missed_
	Calls made for an expiry; and periods skipped after a stall.

_cancelled_
	Pending timers that a cancel, a clear or a shutdown ended.

_refused_
	Timers that a manager turned down.

_pending_
	Timers pending at this moment.

_wakeups_, _slowest_pass_
	Passes, empty ones too; and the time of the longest, with its callbacks.

_unfinished_passes_
	Passes that ended with work left, for lack of budget or on a break.

_lateness_sum_, _lateness_max_, _lateness_buckets_
	How long after their deadlines the callbacks began, so a slow callback
	shows in those behind it. A deadline that was given in the past counts in
	full. The histogram has *TW_LATENESS_BUCKETS* counts.

*tw_stats_lateness*() reads a _quantile_ off the histogram; 0.99 is the 99th
percentile. The answer is never too low and at most 13% too high. With no calls
it is 0.

*tw_stats_count_within*() counts the calls that are known to have been at most
_limit_ late, as the buckets of a monitoring system do. The count is never too
high, and leaves out only calls that came within 13% of _limit_.

*tw_stats_bucket_limit*() returns the greatest lateness that falls in _bucket_.

*tw_stats_record*() adds a measurement of your own to the histogram.

*tw_stats_merge*() adds the counts of _from_ to _into_, and keeps the greater of
each maximum.

# EXAMPLE

This stalls a queue on the manual clock, and asks how late that made its timers.

```
#include <inttypes.h>
#include <stdio.h>

#include <tickwheel/queue.h>

static void on_timer(tw_queue *queue, tw_timer *timer)
{
    (void)queue;
    (void)timer;
}

int main(void)
{
    const tw_queue_options options = {.clock = TW_CLOCK_MANUAL};
    tw_queue *queue;
    tw_timer timers[100];
    tw_stats stats;

    if (tw_queue_new(&queue, &options) != 0)
        return 1;
    for (int i = 0; i < 100; i++) {
        tw_timer_init(&timers[i], on_timer, NULL);
        tw_timer_start(queue, &timers[i], TW_MS(i + 1), 0);
    }
    tw_queue_advance(queue, TW_MS(90));
    tw_queue_jump(queue, TW_MS(50));
    tw_queue_run(queue);

    tw_queue_stats(queue, &stats);
    printf("%" PRIu64 " of %" PRIu64 " calls within 5 ms\\n",
           tw_stats_count_within(&stats, TW_MS(5)), stats.fired);
    printf("p99 %" PRIu64 " ms\\n",
           tw_stats_lateness(&stats, 0.99) / TW_MS(1));
    tw_queue_free(queue);
    return 0;
}
```

# SEE ALSO

*tickwheel*(7), *tw_queue*(3), *tw_manager*(3)
