/*
 * A step back of the clock. It leaves the wheel's time ahead, and the wheel treats all that is
 * behind its time as due. So the base sets the wheel's time back, and inserts every timer again.
 */
#include "base.h"

/*
 * A postponed timer's tick does not follow from its deadline, and the wheel would forget a tick
 * that is behind its time. So between a step and the rewind such a timer is parked this many ticks
 * further on, which is beyond every real tick.
 */
#define PARKED (UINT64_C(1) << 62)

typedef struct {
    const tw__tick *tick;
    tw_ns from;
    tw_ns to; /* the time now */
    tw_ns size;
} rewind_plan;

/* Whether the step would silence a series of calls for a period or more. */
static bool step_silences(const rewind_plan *plan, const tw_timer *timer)
{
    return timer_has_flag(timer, TIMER_HAS_BEGUN) && timer->period != 0 &&
           plan->size >= timer->period && timer_missed_policy(timer) != TW_MISSED_BURST &&
           timer->deadline > plan->to;
}

/*
 * Brings the next call of a series to within a period of the new time. A call that its owner has
 * put off for longer than a period is brought forward only by the size of the step.
 */
static tw_ns deadline_after_step(const rewind_plan *plan, const tw_timer *timer)
{
    const tw_ns wait = timer->deadline - plan->to;

    if (timer_missed_policy(timer) == TW_MISSED_DELAY)
        return timer->deadline - smaller_of(tw_ns_sub(wait, timer->period), plan->size);

    const uint64_t periods_to_spare = (wait - 1) / timer->period;
    const uint64_t periods_stepped = (plan->size - 1) / timer->period + 1;

    return timer->deadline - smaller_of(periods_to_spare, periods_stepped) * timer->period;
}

/* Gives a timer its deadline after the step. A postponement comes forward along with that. */
static uint64_t plan_series_again(const rewind_plan *plan, tw_timer *timer)
{
    const tw__tick *const tick = plan->tick;
    const uint64_t old_tick = tw_entry_deadline(&timer->entry);
    const bool is_postponed =
        old_tick > larger_of(tw__planned_tick(tick, timer), tick_containing(tick, plan->from));
    const tw_ns held_for = is_postponed ? tick_begins(tick, old_tick) - timer->deadline : 0;

    timer->deadline = deadline_after_step(plan, timer);
    return larger_of(tw__planned_tick(tick, timer),
                     tick_at_or_after(tick, timer->deadline + held_for));
}

static uint64_t tick_after_step(tw_entry *entry, void *context)
{
    const rewind_plan *const plan = context;
    tw_timer *const timer = timer_of(entry);
    const uint64_t old_tick = tw_entry_deadline(entry);

    if (old_tick >= PARKED)
        return old_tick == TW_NEVER ? TW_NEVER : old_tick - PARKED;
    if (step_silences(plan, timer))
        return plan_series_again(plan, timer);

    /* A tick that the clock never reached was not chosen for being due, so it still holds. */
    if (old_tick > tick_containing(plan->tick, plan->from))
        return old_tick;

    /* Timers that are due even now keep their ticks where they can, and so their order. */
    if (timer_is_due(timer, plan->to))
        return smaller_of(old_tick, tick_containing(plan->tick, plan->to));
    return tw__planned_tick(plan->tick, timer);
}

void tw__base_note_wall_time(tw__base *base, tw_ns now, tw_ns steady_now)
{
    base->wall_offset = now - steady_now;
}

/* The clock ran on between the latest read and the step. Only the steady one tells how far. */
void tw__base_note_step_back(tw__base *base, tw_ns from, tw_ns to, tw_ns steady_now)
{
    const tw_ns reached = larger_of(steady_now + base->wall_offset, from);

    base->step.from = larger_of(base->step.from, from);
    base->step.size = tw_ns_add(base->step.size, reached - to);
    base->rewind_owed = true;
    tw__base_note_wall_time(base, to, steady_now);
}

/* Another thread may have handed the base a later time than its owner told of. */
static rewind_plan plan_rewind(const tw__base *base, tw_ns now)
{
    const tw_ns wheel_time = tick_begins(&base->tick, tw_wheel_now(base->wheel));
    const tw_ns from = larger_of(base->step.from, wheel_time);

    return (rewind_plan){.tick = &base->tick,
                         .from = from,
                         .to = now,
                         .size = larger_of(base->step.size, tw_ns_sub(from, now))};
}

void tw__base_rewind(tw__base *base, tw_ns now, tw_entry *const *expired, size_t count)
{
    tw_wheel *const wheel = base->wheel;
    rewind_plan plan = plan_rewind(base, now);
    uint64_t oldest_work = smaller_of(tw_wheel_next_wake(wheel), tw_wheel_now(wheel));

    for (size_t i = 0; i < count; i++)
        oldest_work = smaller_of(oldest_work, tw_entry_deadline(expired[i]));
    tw__wheel_rewind(wheel, smaller_of(oldest_work, tick_containing(plan.tick, now)), expired,
                     count, tick_after_step, &plan);
    tw__base_note_wheel_time(base);
    base->rewind_owed = false;
    base->step = (tw__step){0};
}

void tw__base_postpone(tw__base *base, tw_timer *timer, tw_ns not_before, tw_ns now)
{
    tw_entry *const entry = &timer->entry;
    uint64_t tick = tick_at_or_after(&base->tick, not_before);

    if (base->rewind_owed) {
        rewind_plan plan = plan_rewind(base, now);

        tick = larger_of(tick, tick_after_step(entry, &plan));
        tw_wheel_start(base->wheel, entry, saturating_sum(tick, PARKED));
    } else if (tick > tw_entry_deadline(entry)) {
        tw_wheel_start(base->wheel, entry, tick);
    }
}
