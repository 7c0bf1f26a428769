/* Measuring how long the loop keeps a queue's work waiting, which is a pass's fair share. */
#ifndef TICKWHEEL_QUEUE_SHARE_H
#define TICKWHEEL_QUEUE_SHARE_H

#include "../os/clock.h"
#include "internal.h"

/* The time of the latest clock read, on a clock that never steps. Lengths are measured with it. */
static inline tw_ns steady_time(const tw_queue *queue)
{
    return queue->clock == TW_CLOCK_WALL ? tw__clock_read(TW_CLOCK_MONOTONIC) : queue->now;
}

static inline void note_end_of_pass(tw_queue *queue)
{
    queue->last_pass_ended = queue->now;
    queue->last_pass_ended_steady = steady_time(queue);
}

/* How long the work that was due at `wake` has been kept waiting since the last pass. */
static inline tw_ns time_kept_waiting(const tw_queue *queue, tw_ns wake, tw_ns steady_now)
{
    const tw_ns since_last_pass = steady_now - queue->last_pass_ended_steady;

    /* Work that a step of the wall clock has made overdue did not wait for that long. */
    const tw_ns clock_moved = tw_ns_sub(queue->now, queue->last_pass_ended);
    const tw_ns stepped = tw_ns_sub(clock_moved, since_last_pass);
    const tw_ns overdue = tw_ns_sub(queue->now - wake, stepped);

    return overdue < since_last_pass ? overdue : since_last_pass;
}

#endif
