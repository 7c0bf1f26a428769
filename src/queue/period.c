/* Deadlines count from the deadline before, not from a tick or the clock, which keeps drift out. */
#include "period.h"

#include "ticks.h"

/*
 * The time from which a stall is counted: when the call was planned, so that rounding and slack
 * cost no period. Those two come to less than a period, if that is at least a tick long. A call
 * that was planned even later had a deadline far in the past or was postponed, and both are stalls.
 */
static tw_ns stall_begins(const tw_queue *queue, const tw_timer *timer)
{
    const tw_ns planned = tick_begins(queue, tw_entry_deadline(&timer->entry));
    const tw_ns held_for = tw_ns_sub(planned, timer->deadline);

    if (timer->period < queue->tick || held_for >= timer->period)
        return timer->deadline;
    return timer->deadline + held_for;
}

/* Moves the deadline past a stall that lasted `missed` whole periods. */
static void skip_missed_periods(tw_queue *queue, tw_timer *timer, uint64_t missed)
{
    if (timer->missed_policy == TW_MISSED_DELAY) {
        timer->deadline = tw_ns_add(queue->now, timer->period);
    } else {
        timer->deadline = tw_ns_add(timer->deadline + missed * timer->period, timer->period);

        /* The next call may be held for less time than this one was, and so be due as well. */
        if (is_due(queue, timer) && tick_begins(queue, planned_tick(queue, timer)) <= queue->now) {
            timer->deadline = tw_ns_add(timer->deadline, timer->period);
            missed++;
        }
    }
    timer->missed = missed < UINT32_MAX ? (uint32_t)missed : UINT32_MAX;
    queue->stats.missed = tw_ns_add(queue->stats.missed, missed);
}

/* Sets the next deadline after a call that is a period or more past its own. Returns the tick. */
OUT_OF_LINE static uint64_t plan_after_late_call(tw_queue *queue, tw_timer *timer)
{
    const uint64_t missed = (queue->now - stall_begins(queue, timer)) / timer->period;

    if (missed > 0 && timer->missed_policy != TW_MISSED_BURST) {
        skip_missed_periods(queue, timer, missed);
        return planned_tick(queue, timer);
    }

    /* A burst makes up its calls at once. With no stall, the next call waits for its own tick. */
    timer->deadline += timer->period;
    return missed > 0 ? tick_for(queue, timer) : planned_tick(queue, timer);
}

void tw__timer_plan_next_period(tw_queue *queue, tw_timer *timer)
{
    uint64_t tick;

    if (queue->now - timer->deadline < timer->period) {
        timer->deadline = tw_ns_add(timer->deadline, timer->period);
        tick = planned_tick(queue, timer);
    } else {
        tick = plan_after_late_call(queue, timer);
    }
    tw_wheel_start(queue->wheel, &timer->entry, tick);
}
