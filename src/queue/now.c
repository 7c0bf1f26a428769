/*
 * Reading a queue's clock.
 *
 * The monotonic and boot clocks should never go back. Where one does, the queue's time stands still
 * until it has caught up. A step back of the wall clock is real, and makes the base rewind. That
 * cannot happen while the wheel is calling out: the rewind is then owed, and a pass ends early.
 */
#include "state.h"

#include "../os/clock.h"

tw_ns tw__queue_steady_time(const tw_queue *queue)
{
    return queue->clock == TW_CLOCK_WALL ? tw__clock_read(TW_CLOCK_MONOTONIC) : queue->now;
}

OUT_OF_LINE static bool read_wall_clock(tw_queue *queue)
{
    const tw_ns now = tw__clock_read(TW_CLOCK_WALL);

    if (now < queue->now) {
        tw__base_note_step_back(&queue->base, queue->now, now, tw__queue_steady_time(queue));

        /* The timers that the pass has yet to call may be due no longer. */
        break_pass(queue);
    }
    queue->now = now;
    if (!queue->base.rewind_owed || is_calling_out(queue))
        return false;
    tw__base_rewind(&queue->base, now, NULL, 0);
    return true;
}

bool tw__queue_read_clock(tw_queue *queue)
{
    if (queue->clock == TW_CLOCK_WALL)
        return read_wall_clock(queue);
    if (queue->clock != TW_CLOCK_MANUAL)
        queue->now = larger_of(tw__clock_read(queue->clock), queue->now);
    return false;
}

tw_clock tw__queue_clock(const tw_queue *queue)
{
    return queue->clock;
}
