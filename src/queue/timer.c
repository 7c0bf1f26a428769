/* Timers: turning deadlines, periods and slack into ticks on the wheel. */
#include "internal.h"

#include <assert.h>

_Static_assert(sizeof(tw_timer) <= 64, "a timer is at most one cache line");

void tw_timer_init(tw_timer *timer, tw_timer_fn callback, void *data)
{
    *timer = (tw_timer){.data = data, .callback = callback, .missed_policy = TW_MISSED_SKIP};
}

/* Slack is kept as its leading eight bits and a shift, to fit. That loses under 1%, downwards. */
void tw_timer_set_slack(tw_timer *timer, tw_ns slack)
{
    uint8_t shift = 0;

    while (slack >> shift > UINT8_MAX)
        shift++;
    timer->slack_digits = (uint8_t)(slack >> shift);
    timer->slack_shift = shift;
}

/* Slack as long as the period would turn every call into a stall. */
static tw_ns usable_slack(const tw_timer *timer)
{
    const tw_ns slack = (tw_ns)timer->slack_digits << timer->slack_shift;

    return timer->period != 0 && slack >= timer->period ? timer->period - 1 : slack;
}

/*
 * The tick from `first` on that the timer's slack allows and that ends in the most zero bits.
 * Timers whose ranges overlap tend to pick the same one, without knowing of each other.
 */
static uint64_t roundest_tick(const tw_queue *queue, const tw_timer *timer, uint64_t first)
{
    const uint64_t last = tick_containing(queue, tw_ns_add(timer->deadline, usable_slack(timer)));

    if (last <= first)
        return first;

    /* Counting zeros is undefined for 0, but `last` differs from the tick before `first`. */
    const int highest_difference = 63 - __builtin_clzll((first - 1) ^ last);

    return last >> highest_difference << highest_difference;
}

/* The tick on which a timer fires. Rounding up is what keeps it from being early. */
static inline uint64_t tick_for(const tw_queue *queue, const tw_timer *timer)
{
    const uint64_t tick = tick_at_or_after(queue, timer->deadline);

    if (timer->deadline > queue->now || tick == TW_NEVER)
        return timer->slack_digits == 0 ? tick : roundest_tick(queue, timer, tick);

    /* It is due already, so it need not wait for a tick to begin. */
    const uint64_t now_tick = tick_containing(queue, queue->now);

    return tick < now_tick ? tick : now_tick;
}

/* Under tw_queue_advance(), time would never move past a callback that re-arms with no delay. */
static inline uint64_t tick_for_start(const tw_queue *queue, const tw_timer *timer)
{
    if (timer->deadline <= queue->now && queue->advancing)
        return tick_containing(queue, queue->now) + 1;
    return tick_for(queue, timer);
}

/* A pass re-arms once when it ends, so starts from its callbacks make no system call. */
static void wake_earlier_if_needed(tw_queue *queue)
{
    if (!queue->has_alarm || queue->running)
        return;

    const uint64_t wake = tw_wheel_next_wake(queue->wheel);

    if (wake < queue->armed_tick)
        tw__queue_arm(queue, wake);
}

/*
 * After a long sleep the wheel's time is stale, and it would file a new timer on a high level only
 * to move it down at once. Time can be brought up to date whenever that calls nothing.
 */
static void refresh_wheel_time(tw_queue *queue)
{
    const tw_ns wheel_time = tick_begins(queue, tw_wheel_now(queue->wheel));

    if (queue->running || queue->now - wheel_time < queue->tick)
        return;

    const uint64_t now_tick = tick_containing(queue, queue->now);

    if (now_tick < tw_wheel_next_wake(queue->wheel))
        tw_wheel_advance(queue->wheel, now_tick, 0, NULL, NULL);
}

void tw_timer_start_at(tw_queue *queue, tw_timer *timer, tw_ns deadline, tw_ns period)
{
    assert(timer->callback != NULL && "the timer has no callback");

    const bool was_pending = tw_entry_pending(&timer->entry);

    timer->deadline = deadline;
    timer->period = period;
    tw_wheel_start(queue->wheel, &timer->entry, tick_for_start(queue, timer));
    wake_earlier_if_needed(queue);

    if (was_pending) {
        queue->stats.moved++;
    } else {
        queue->stats.started++;
        count_pending(queue, timer);
    }
}

void tw_timer_start(tw_queue *queue, tw_timer *timer, tw_ns delay, tw_ns period)
{
    const tw_ns now = tw_queue_now(queue);

    refresh_wheel_time(queue);
    tw_timer_start_at(queue, timer, tw_ns_add(now, delay), period);
}

void tw_timer_extend_at(tw_queue *queue, tw_timer *timer, tw_ns deadline)
{
    if (!tw_entry_pending(&timer->entry)) {
        tw_timer_start_at(queue, timer, deadline, timer->period);
        return;
    }

    timer->deadline = deadline;
    tw_wheel_extend(queue->wheel, &timer->entry, tick_for_start(queue, timer));
    wake_earlier_if_needed(queue);
    queue->stats.moved++;
}

void tw_timer_extend(tw_queue *queue, tw_timer *timer, tw_ns delay)
{
    tw_timer_extend_at(queue, timer, tw_ns_add(tw_queue_now(queue), delay));
}

void tw_timer_postpone(tw_queue *queue, tw_timer *timer, tw_ns not_before)
{
    if (!tw_entry_pending(&timer->entry))
        return;

    const uint64_t tick = tick_at_or_after(queue, not_before);

    if (tick > tw_entry_deadline(&timer->entry)) {
        tw_wheel_start(queue->wheel, &timer->entry, tick);
        wake_earlier_if_needed(queue);
    }
}

/* Skips what a stall has made due, if any. Returns the time from which the next period counts. */
static tw_ns skip_missed_periods(tw_queue *queue, tw_timer *timer)
{
    const tw_ns now = queue->now;

    if (now - timer->deadline < timer->period)
        return timer->deadline;

    const uint64_t missed = (now - timer->deadline) / timer->period;

    timer->missed = missed < UINT32_MAX ? (uint32_t)missed : UINT32_MAX;
    queue->stats.missed = tw_ns_add(queue->stats.missed, missed);
    if (timer->missed_policy == TW_MISSED_DELAY)
        return now;
    return timer->deadline + missed * timer->period;
}

/* Counting from the unrounded deadline, not from the tick or the clock, keeps drift out. */
void tw__timer_plan_next_period(tw_queue *queue, tw_timer *timer)
{
    const bool skips = timer->missed_policy != TW_MISSED_BURST;
    const tw_ns from = skips ? skip_missed_periods(queue, timer) : timer->deadline;

    timer->deadline = tw_ns_add(from, timer->period);
    tw_wheel_start(queue->wheel, &timer->entry, tick_for(queue, timer));
}

bool tw_timer_cancel(tw_queue *queue, tw_timer *timer)
{
    if (!tw_entry_pending(&timer->entry))
        return false;

    tw_wheel_cancel(queue->wheel, &timer->entry);
    queue->stats.cancelled++;
    count_idle(queue, timer);
    return true;
}

void tw_timer_set_background(tw_queue *queue, tw_timer *timer, bool background)
{
    if (timer->background == background)
        return;

    /* Each count does nothing for a background timer, so exactly one of the two acts. */
    const bool pending = tw_entry_pending(&timer->entry);

    if (pending)
        count_idle(queue, timer);
    timer->background = background;
    if (pending)
        count_pending(queue, timer);
}

bool tw_timer_background(const tw_timer *timer)
{
    return timer->background;
}

bool tw_timer_pending(const tw_timer *timer)
{
    return tw_entry_pending(&timer->entry);
}

tw_ns tw_timer_deadline(const tw_timer *timer)
{
    return tw_entry_pending(&timer->entry) ? timer->deadline : TW_NEVER;
}

tw_ns tw_timer_remaining(tw_queue *queue, const tw_timer *timer)
{
    const tw_ns deadline = tw_timer_deadline(timer);

    if (deadline == TW_NEVER)
        return TW_NEVER;

    const tw_ns now = tw_queue_now(queue);

    return deadline > now ? deadline - now : 0;
}

tw_ns tw_timer_period(const tw_timer *timer)
{
    return timer->period;
}

void tw_timer_set_period(tw_timer *timer, tw_ns period)
{
    timer->period = period;
}

tw_timer_fn tw_timer_callback(const tw_timer *timer)
{
    return timer->callback;
}

void tw_timer_set_callback(tw_timer *timer, tw_timer_fn callback)
{
    assert((callback != NULL || !tw_timer_pending(timer)) && "a pending timer needs a callback");
    timer->callback = callback;
}

void tw_timer_set_missed_policy(tw_timer *timer, tw_missed policy)
{
    assert((unsigned)policy <= TW_MISSED_DELAY && "unknown policy");
    timer->missed_policy = (uint8_t)policy;
}

uint64_t tw_timer_missed(const tw_timer *timer)
{
    return timer->missed;
}

size_t tw_timer_size(void)
{
    return sizeof(tw_timer);
}
