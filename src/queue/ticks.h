/* Which tick a timer's deadline and slack put it on. */
#ifndef TICKWHEEL_QUEUE_TICKS_H
#define TICKWHEEL_QUEUE_TICKS_H

#include "internal.h"

/* Slack as long as the period would let a call reach the next one's deadline. */
static inline tw_ns usable_slack(const tw_timer *timer)
{
    const tw_ns slack = (tw_ns)timer->slack_digits << timer->slack_shift;

    return timer->period != 0 && slack >= timer->period ? timer->period - 1 : slack;
}

/*
 * The tick from `first` on that the timer's slack allows and that ends in the most zero bits.
 * Timers whose ranges overlap tend to pick the same one, without knowing of each other.
 */
static inline uint64_t roundest_tick(const tw_queue *queue, const tw_timer *timer, uint64_t first)
{
    const uint64_t last = tick_containing(queue, tw_ns_add(timer->deadline, usable_slack(timer)));

    if (last <= first)
        return first;

    /* Some bit is set here, because `last` differs from the tick before `first`. */
    const unsigned highest_difference = highest_set_bit((first - 1) ^ last);

    return last >> highest_difference << highest_difference;
}

/* The tick that a timer waits for. Rounding up is what keeps it from being early. */
static inline uint64_t planned_tick(const tw_queue *queue, const tw_timer *timer)
{
    const uint64_t first = tick_at_or_after(queue, timer->deadline);

    return timer->slack_digits == 0 ? first : roundest_tick(queue, timer, first);
}

/* Whether the deadline had come by the latest clock read. The manual clock can reach TW_NEVER. */
static inline bool is_due(const tw_queue *queue, const tw_timer *timer)
{
    return timer->deadline <= queue->now && timer->deadline != TW_NEVER;
}

/* The tick to file a timer on. One that is due already need not wait for a tick to begin. */
static inline uint64_t tick_for(const tw_queue *queue, const tw_timer *timer)
{
    return is_due(queue, timer) ? tick_containing(queue, queue->now) : planned_tick(queue, timer);
}

#endif
