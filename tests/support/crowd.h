/* Many timers that load a queue on the mock clock, and one that notices how late they make it. */
#ifndef TICKWHEEL_TESTS_CROWD_H
#define TICKWHEEL_TESTS_CROWD_H

#include <stdlib.h>

#include "mock_clock.h"

#define CROWD_CALL_COST ((tw_ns)100)

static inline void take_crowd_call_cost(tw_queue *queue, tw_timer *timer)
{
    mock_clock_advance(CROWD_CALL_COST);
}

/* Starts timers that are all due together. Free them after the queue. */
static inline tw_timer *start_crowd(tw_queue *queue, size_t count, tw_ns delay)
{
    tw_timer *const crowd = calloc(count, sizeof *crowd);
    const tw_ns deadline = tw_queue_now(queue) + delay;

    for (size_t i = 0; i < count; i++) {
        tw_timer_init(&crowd[i], take_crowd_call_cost, NULL);
        tw_timer_start_at(queue, &crowd[i], deadline, 0);
    }
    return crowd;
}

/* A timer that restarts itself. */
typedef struct {
    tw_timer timer;
    tw_ns delay;
    unsigned calls;
    tw_ns worst_lateness;
} heartbeat;

static inline void note_heartbeat(tw_queue *queue, tw_timer *timer)
{
    heartbeat *const beat = timer->data;
    const tw_ns lateness = tw_queue_now(queue) - tw_queue_due(queue);

    beat->calls++;
    if (lateness > beat->worst_lateness)
        beat->worst_lateness = lateness;
    tw_timer_start(queue, timer, beat->delay, 0);
}

static inline void start_heartbeat(tw_queue *queue, heartbeat *beat, tw_ns delay)
{
    *beat = (heartbeat){.delay = delay};
    tw_timer_init(&beat->timer, note_heartbeat, beat);
    tw_timer_start(queue, &beat->timer, delay, 0);
}

#endif
