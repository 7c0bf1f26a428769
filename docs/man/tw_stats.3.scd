tw_stats(3)

# NAME

tw_stats - counters and lateness of a timer queue or manager

# SYNOPSIS

```
#include <tickwheel/stats.h>

tw_ns tw_stats_lateness(const tw_stats *stats, double quantile);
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

_lateness_sum_, _lateness_max_, _lateness_buckets_
	How long after their deadlines the calls came, by the last clock read
	before each. The histogram has *TW_LATENESS_BUCKETS* counts.

*tw_stats_lateness*() reads a _quantile_ off the histogram; 0.99 is the 99th
percentile. The answer is never too low and at most 13% too high. With no calls
it is 0.

*tw_stats_bucket_limit*() returns the greatest lateness that falls in _bucket_.

*tw_stats_record*() adds a measurement of your own to the histogram.

*tw_stats_merge*() adds the counts of _from_ to _into_, and keeps the greater of
each maximum.

# SEE ALSO

*tickwheel*(7), *tw_queue*(3), *tw_manager*(3)
