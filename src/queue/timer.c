/* Starting, moving, stopping and inspecting timers. */
#include <assert.h>

#include "../wheel/private.h"
#include "alarm.h"
#include "ticks.h"
#include "wall.h"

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

/*
 * After a long sleep the wheel's time is stale. It would file a new timer on a high level, and ask
 * for a wake-up at once only to move it down.
 */
static void refresh_wheel_time(tw_queue *queue)
{
    if (queue->now < queue->wheel_stale_at || queue->running)
        return;
    tw__wheel_set_time(queue->wheel, tick_containing(queue, queue->now));
    note_wheel_time(queue);
}

/* True of most timers: the wheel's time is current, and rounding the deadline up gives the tick. */
static inline bool needs_only_rounding(const tw_queue *queue, const tw_timer *timer)
{
    const bool wheel_is_current = queue->now < queue->wheel_stale_at;

    return wheel_is_current && timer->deadline > queue->now && timer->slack_digits == 0;
}

/* Readies the wheel for a timer that has a new deadline, and returns the tick to file it on. */
static inline uint64_t tick_for_start(tw_queue *queue, const tw_timer *timer)
{
    refresh_wheel_time(queue);

    /* Under tw_queue_advance(), time would never move past a callback that restarts at once. */
    if (queue->advancing && is_due(queue, timer))
        return tick_containing(queue, queue->now) + 1;
    return tick_for(queue, timer);
}

/*
 * Most starts and extends concern neither the alarm nor the hook that keeps a loop alive.
 * start_quietly() and extend_quietly() handle those cases and call nothing, so they need save no
 * registers. In any other case they change nothing, and return false.
 */
static inline bool start_quietly(tw_queue *queue, tw_timer *timer)
{
    if (!needs_only_rounding(queue, timer) || timer->background || queue->foreground == 0)
        return false;

    const uint64_t tick = tick_at_or_after(queue, timer->deadline);

    if (!tw__wheel_start_quietly(queue->wheel, &timer->entry, tick))
        return false;
    queue->stats.started++;
    queue->foreground++;
    return true;
}

static inline bool extend_quietly(tw_queue *queue, tw_timer *timer)
{
    if (!needs_only_rounding(queue, timer))
        return false;

    const uint64_t tick = tick_at_or_after(queue, timer->deadline);

    return tw__wheel_extend_quietly(queue->wheel, &timer->entry, tick);
}

OUT_OF_LINE static void start_in_full(tw_queue *queue, tw_timer *timer)
{
    const bool was_pending = tw_entry_pending(&timer->entry);

    tw_wheel_start(queue->wheel, &timer->entry, tick_for_start(queue, timer));
    wake_earlier_if_needed(queue);

    if (was_pending) {
        queue->stats.moved++;
    } else {
        queue->stats.started++;
        count_pending(queue, timer);
    }
}

OUT_OF_LINE static void extend_in_full(tw_queue *queue, tw_timer *timer)
{
    tw_wheel_extend(queue->wheel, &timer->entry, tick_for_start(queue, timer));
    wake_earlier_if_needed(queue);
}

void tw_timer_start_at(tw_queue *queue, tw_timer *timer, tw_ns deadline, tw_ns period)
{
    assert(timer->callback != NULL && "the timer has no callback");

    timer->deadline = deadline;
    timer->period = period;
    if (tw_entry_pending(&timer->entry) || !start_quietly(queue, timer))
        start_in_full(queue, timer);
}

void tw_timer_start(tw_queue *queue, tw_timer *timer, tw_ns delay, tw_ns period)
{
    tw_timer_start_at(queue, timer, tw_ns_add(tw_queue_now(queue), delay), period);
}

void tw_timer_extend_at(tw_queue *queue, tw_timer *timer, tw_ns deadline)
{
    if (!tw_entry_pending(&timer->entry)) {
        tw_timer_start_at(queue, timer, deadline, timer->period);
        return;
    }

    timer->deadline = deadline;
    queue->stats.moved++;
    if (!extend_quietly(queue, timer))
        extend_in_full(queue, timer);
}

void tw_timer_extend(tw_queue *queue, tw_timer *timer, tw_ns delay)
{
    tw_timer_extend_at(queue, timer, tw_ns_add(tw_queue_now(queue), delay));
}

void tw_timer_postpone(tw_queue *queue, tw_timer *timer, tw_ns not_before)
{
    if (!tw_entry_pending(&timer->entry))
        return;

    /* After a step back that the queue has not seen, `not_before` might seem to have passed. */
    if (queue->clock == TW_CLOCK_WALL)
        tw_queue_now(queue);

    const uint64_t tick = tick_at_or_after(queue, not_before);

    if (queue->rewind_owed) {
        tw__wall_postpone(queue, timer, tick);
    } else if (tick > tw_entry_deadline(&timer->entry)) {
        tw_wheel_start(queue->wheel, &timer->entry, tick);
        wake_earlier_if_needed(queue);
    }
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

    return deadline == TW_NEVER ? TW_NEVER : tw_ns_sub(deadline, tw_queue_now(queue));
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
