/*
 * Loading the timers that are about to fire. Between callbacks, each cache miss would be waited for
 * in turn. In one tight loop they overlap, which takes about a third off the cost of an expiry when
 * there are a million timers.
 */
#ifndef TICKWHEEL_QUEUE_PREFETCH_H
#define TICKWHEEL_QUEUE_PREFETCH_H

#include "internal.h"

/* Fewer timers than this stay in the cache anyway. Test builds set it to 0. */
#ifndef TW__FEWEST_TO_PREFETCH
#define TW__FEWEST_TO_PREFETCH (1 << 15)
#endif

static const size_t fewest_to_prefetch = TW__FEWEST_TO_PREFETCH;

/* More timers than this would push each other out of the TLB. */
enum { PREFETCH_BATCH = 1024 };

static inline void prefetch_timer(tw_entry *entry, void *context)
{
    const tw_timer *const timer = timer_of(entry);
    const uintptr_t end = (uintptr_t)(timer + 1);

    /* The timer, what follows it in its owner's struct, and what its callback will look at. */
    (void)context;
    prefetch_for_write((const void *)end);
    prefetch_for_write((const void *)(end + 32));
    prefetch_for_write(timer->data);
}

/*
 * Loads the next batch of the timers due by `now_tick`, once the batch before it has fired. Returns
 * false if there was no need, which takes no time.
 */
static inline bool prefetch_due_timers(tw_queue *queue, uint64_t now_tick)
{
    if (tw_wheel_count(queue->wheel) < fewest_to_prefetch ||
        queue->stats.fired < queue->prefetched_to)
        return false;

    const size_t limit = queue->budget < PREFETCH_BATCH ? queue->budget : PREFETCH_BATCH;

    queue->prefetched_to =
        queue->stats.fired + tw_wheel_preview(queue->wheel, now_tick, limit, prefetch_timer, NULL);
    return true;
}

#endif
