/* A timer that notes its calls, and the queues that the tests put it on. */
#ifndef TICKWHEEL_TESTS_QUEUE_PROBE_H
#define TICKWHEEL_TESTS_QUEUE_PROBE_H

#include <tickwheel/queue.h>

#include "support/test.h"

typedef struct {
    tw_timer timer;
    unsigned calls;
    tw_ns called_at; /* the last time */
    uint64_t missed; /* before the last call */
} probe;

static inline void note_call(tw_queue *queue, tw_timer *timer)
{
    probe *const p = timer->data;

    p->calls++;
    p->called_at = tw_queue_now(queue);
    p->missed = tw_timer_missed(timer);
}

static inline void probe_init(probe *p, tw_timer_fn callback)
{
    *p = (probe){.calls = 0};
    tw_timer_init(&p->timer, callback, p);
}

static inline tw_queue *new_queue(tw_queue_options options)
{
    tw_queue *queue = NULL;

    assert_int_equal(tw_queue_new(&queue, &options), 0);
    return queue;
}

static inline tw_queue *new_manual_queue(void)
{
    return new_queue((tw_queue_options){.clock = TW_CLOCK_MANUAL});
}

static inline tw_stats stats_of(const tw_queue *queue)
{
    tw_stats stats;

    tw_queue_stats(queue, &stats);
    return stats;
}

#endif
