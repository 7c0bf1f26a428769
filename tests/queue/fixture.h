/* One queue at a time, which is freed after each case, and probes that outlive it. */
#ifndef TICKWHEEL_TESTS_QUEUE_FIXTURE_H
#define TICKWHEEL_TESTS_QUEUE_FIXTURE_H

#include "probe.h"

#define MINUTE TW_SEC(60)
#define HOUR TW_SEC(3600)

static tw_queue *opened_queue;
static probe probes[50000]; /* enough for a queue to prefetch them */
static size_t probes_in_use;

static inline int close_queue(void **state)
{
    tw_queue_free(opened_queue);
    opened_queue = NULL;
    probes_in_use = 0;
    return 0;
}

TEST_FIXTURE(NULL, close_queue)

/* Replaces the queue, and begins again with probes[0]. */
static inline tw_queue *open_queue(tw_queue_options options)
{
    close_queue(NULL);
    opened_queue = new_queue(options);
    return opened_queue;
}

static inline tw_queue *open_queue_on(tw_clock clock)
{
    return open_queue((tw_queue_options){.clock = clock});
}

/* The next of `probes`, idle. */
static inline probe *new_probe(tw_timer_fn callback)
{
    assert_true(probes_in_use < ARRAY_LENGTH(probes));
    probe_init(&probes[probes_in_use], callback);
    return &probes[probes_in_use++];
}

static inline probe *start_probe(tw_queue *queue, tw_ns delay, tw_ns period)
{
    probe *const p = new_probe(note_call);

    tw_timer_start(queue, &p->timer, delay, period);
    return p;
}

static inline probe *start_probe_at(tw_queue *queue, tw_ns deadline, tw_ns period)
{
    probe *const p = new_probe(note_call);

    tw_timer_start_at(queue, &p->timer, deadline, period);
    return p;
}

static inline void start_calls(tw_queue *queue, size_t count, tw_ns delay, tw_timer_fn callback)
{
    for (size_t i = 0; i < count; i++)
        tw_timer_start(queue, &new_probe(callback)->timer, delay, 0);
}

/* A callback for probes that must be called in the order in which they were made. */
static inline void expect_turn(tw_queue *queue, tw_timer *timer)
{
    assert_ptr_equal(timer, &probes[probes_in_use - tw_queue_count(queue) - 1].timer);
}

#endif
