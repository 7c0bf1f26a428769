/*
 * Reading a queue's clock, and telling an event loop when to run the queue.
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

OUT_OF_LINE void tw__queue_arm(tw_queue *queue)
{
    /* Setting a timerfd erases the readiness that a step of the wall clock gave it, so only a read
     * that comes afterwards is sure to see that step. */
    do {
        queue->alarm_tick = tw__base_next_wake(&queue->base);
        tw__alarm_set(&queue->alarm, tick_begins(&queue->base.tick, queue->alarm_tick));
    } while (queue->clock == TW_CLOCK_WALL && tw__queue_read_clock(queue));
}

/*
 * An alarm that is too early is left alone: it costs one idle pass, where moving it would cost each
 * cancel and extend a system call. A pass sets the alarm when it ends, so its callbacks need not.
 */
void tw__queue_wake_in_time(tw_queue *queue)
{
    if (!queue->has_alarm || queue->pass.running)
        return;

    /* The first test is the cheap one, and nearly always fails. */
    if (tw__base_earliest_wake(&queue->base) < queue->alarm_tick &&
        tw__base_next_wake(&queue->base) < queue->alarm_tick)
        tw__queue_arm(queue);
}

/*
 * The clock alone cannot tell whether the alarm has gone off: the kernel may have woken us early,
 * the wall clock may have stepped, or a forked child may have set our timerfd.
 */
static bool alarm_is_spent(const tw_queue *queue)
{
    const tw__alarm *const alarm = &queue->alarm;

    if (queue->alarm_tick <= tick_containing(&queue->base.tick, queue->now) || alarm->error != 0)
        return true;
    return alarm->fd >= 0 && tw__timerfd_drain(alarm->fd);
}

/* Setting a descriptor clears it, and gives an edge-triggered poll a new event if work is left. */
void tw__queue_arm_after_pass(tw_queue *queue, bool had_work)
{
    if (queue->has_alarm && (had_work || alarm_is_spent(queue)))
        tw__queue_arm(queue);
}

void tw__queue_set_host(tw_queue *queue, const tw__host *host)
{
    queue->alarm.host = host != NULL ? *host : (tw__host){0};
    queue->has_alarm = host != NULL || queue->alarm.fd >= 0;
    if (host != NULL)
        tw__queue_arm(queue);
}

int tw_queue_fd(tw_queue *queue)
{
    if (queue->clock == TW_CLOCK_MANUAL)
        return -EINVAL;

    if (tw__alarm_fd(&queue->alarm) < 0) {
        const int error = tw__alarm_open(&queue->alarm);

        if (error != 0)
            return error;
        queue->has_alarm = true;
        tw__queue_arm(queue);
    }
    return tw__alarm_fd(&queue->alarm);
}

int tw_queue_reopen(tw_queue *queue)
{
    if (queue->alarm.fd < 0)
        return 0;

    const int error = tw__timerfd_replace(queue->alarm.fd, queue->clock);

    if (error == 0)
        tw__queue_arm(queue);
    return error;
}

tw_ns tw_queue_now(tw_queue *queue)
{
    if (tw__queue_read_clock(queue) && queue->has_alarm)
        tw__queue_arm(queue);
    return queue->now;
}

tw_ns tw_queue_next_wake(tw_queue *queue)
{
    /* After a step back the wheel's answer is wrong until the rewind, which a read brings about. */
    if (queue->clock == TW_CLOCK_WALL) {
        const tw_ns now = tw_queue_now(queue);

        if (queue->base.rewind_owed)
            return now;
    }
    return tick_begins(&queue->base.tick, tw__base_next_wake(&queue->base));
}

int tw_queue_timeout_ms(tw_queue *queue)
{
    const tw_ns wake = tw_queue_next_wake(queue);

    /* The wall clock was read for `wake`. A second read could be on the other side of a step. */
    if (wake != TW_NEVER && queue->clock != TW_CLOCK_WALL)
        tw_queue_now(queue);
    return tw__alarm_timeout_ms(&queue->alarm, wake, queue->now);
}
