/*
 * Periodic timers: the next deadline, and what a stall does to it. Deadlines count from the
 * deadline before, not from a tick or the clock, which keeps drift out.
 */
#include "base.h"

/*
 * The time from which a stall is counted: when the call was planned, so that rounding and slack
 * cost no period. Those two come to less than a period, if that is at least a tick long. A call
 * that was planned even later had a deadline far in the past or was postponed, and both are stalls.
 */
static tw_ns stall_start(const tw__tick *tick, const tw_timer *timer)
{
    const tw_ns planned = tick_begins(tick, tw_entry_deadline(&timer->entry));
    const tw_ns held_for = tw_ns_sub(planned, timer->deadline);

    if (timer->period < tick->length || held_for >= timer->period)
        return timer->deadline;
    return timer->deadline + held_for;
}

/* Moves the deadline past a stall that lasted `missed` whole periods. Returns how many it skips. */
static uint64_t skip_periods(const tw__tick *tick, tw_timer *timer, uint64_t missed, tw_ns now)
{
    if (timer_missed_policy(timer) == TW_MISSED_DELAY) {
        timer->deadline = tw_ns_add(now, timer->period);
        return missed;
    }
    timer->deadline = tw_ns_add(timer->deadline + missed * timer->period, timer->period);

    /* The next call may be held for less time than this one was, and so be due as well. */
    if (timer_is_due(timer, now) && tick_begins(tick, tw__planned_tick(tick, timer)) <= now) {
        timer->deadline = tw_ns_add(timer->deadline, timer->period);
        missed++;
    }
    return missed;
}

/* Plans the call after one that is a period or more past its deadline. */
OUT_OF_LINE static uint64_t follow_late_call(tw__base *base, tw_timer *timer, tw_ns now)
{
    const tw__tick *const tick = &base->tick;
    const uint64_t missed = tw_ns_sub(now, stall_start(tick, timer)) / timer->period;

    if (missed > 0 && timer_missed_policy(timer) != TW_MISSED_BURST) {
        const uint64_t skipped = skip_periods(tick, timer, missed, now);

        timer->missed = skipped < UINT32_MAX ? (uint32_t)skipped : UINT32_MAX;
        tw_wheel_start(base->wheel, &timer->entry, tw__planned_tick(tick, timer));
        return skipped;
    }

    /* A burst makes up its calls at once. With no stall, the next call waits for its own tick. */
    timer->deadline += timer->period;
    tw_wheel_start(base->wheel, &timer->entry,
                   missed > 0 ? tw__tick_to_insert_on(tick, timer, now)
                              : tw__planned_tick(tick, timer));
    return 0;
}

static uint64_t plan_next_call(tw__base *base, tw_timer *timer, tw_ns now)
{
    if (now > timer->deadline && now - timer->deadline >= timer->period)
        return follow_late_call(base, timer, now);

    timer->deadline = tw_ns_add(timer->deadline, timer->period);
    tw_wheel_start(base->wheel, &timer->entry, tw__planned_tick(&base->tick, timer));
    return 0;
}

uint64_t tw__base_begin_call(tw__base *base, tw_timer *timer, tw_ns now)
{
    if (base->prefetched > 0)
        base->prefetched--;
    timer->missed = 0;
    timer_set_flag(timer, TIMER_HAS_BEGUN, timer->period != 0);
    return timer->period != 0 ? plan_next_call(base, timer, now) : 0;
}
