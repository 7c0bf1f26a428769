/* Starting, moving, stopping and inspecting timers. */
#include "state.h"

#include <assert.h>
#include <errno.h>

_Static_assert(sizeof(tw_timer) <= 64, "a timer is at most one cache line");

static void report_alive(const queue_watch *watch, bool alive)
{
    if (watch->on_alive != NULL)
        watch->on_alive(alive, watch->context);
}

static void count_pending(tw_queue *queue, const tw_timer *timer)
{
    if (!timer->background && ++queue->watch.foreground == 1)
        report_alive(&queue->watch, true);
}

void tw__queue_count_idle(tw_queue *queue, const tw_timer *timer)
{
    if (!timer->background && --queue->watch.foreground == 0)
        report_alive(&queue->watch, false);
}

int tw_queue_watch(tw_queue *queue, void (*on_alive)(bool alive, void *context), void *context)
{
    queue_watch *const watch = &queue->watch;

    if (on_alive != NULL && watch->on_alive != NULL)
        return -EBUSY;

    watch->on_alive = on_alive;
    watch->context = context;
    if (watch->foreground > 0)
        report_alive(watch, true);
    return 0;
}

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
 * Most starts concern neither the alarm nor the watcher. This handles those and calls nothing, so
 * it need save no registers. In any other case it changes nothing, and returns false.
 */
static inline bool start_timer_quietly(tw_queue *queue, tw_timer *timer)
{
    if (tw_entry_pending(&timer->entry) || timer->background || queue->watch.foreground == 0)
        return false;
    if (!tw__base_start_quietly(&queue->base, timer, queue->now))
        return false;
    queue->started++;
    queue->watch.foreground++;
    return true;
}

OUT_OF_LINE FLATTENED static void start_timer_in_full(tw_queue *queue, tw_timer *timer)
{
    const bool was_pending = tw_entry_pending(&timer->entry);

    tw__base_start(&queue->base, timer, queue->now, queue->advancing);
    tw__queue_wake_in_time(queue);

    if (was_pending) {
        queue->moved++;
    } else {
        queue->started++;
        count_pending(queue, timer);
    }
}

OUT_OF_LINE static void extend_timer_in_full(tw_queue *queue, tw_timer *timer)
{
    /* The new deadline was chosen after the step, so the rewind must not bring it forward. */
    if (queue->base.rewind_owed)
        timer_set_flag(timer, TIMER_HAS_BEGUN, false);
    tw__base_extend(&queue->base, timer, queue->now, queue->advancing);
    tw__queue_wake_in_time(queue);
}

FLATTENED void tw_timer_start_at(tw_queue *queue, tw_timer *timer, tw_ns deadline, tw_ns period)
{
    assert(timer->callback != NULL && "the timer has no callback");

    timer->deadline = deadline;
    timer->period = period;
    timer_set_flag(timer, TIMER_HAS_BEGUN, false);
    if (!start_timer_quietly(queue, timer))
        start_timer_in_full(queue, timer);
}

void tw_timer_start(tw_queue *queue, tw_timer *timer, tw_ns delay, tw_ns period)
{
    tw_timer_start_at(queue, timer, tw_ns_add(tw_queue_now(queue), delay), period);
}

FLATTENED void tw_timer_extend_at(tw_queue *queue, tw_timer *timer, tw_ns deadline)
{
    if (!tw_entry_pending(&timer->entry)) {
        tw_timer_start_at(queue, timer, deadline, timer->period);
        return;
    }

    timer->deadline = deadline;
    queue->moved++;
    if (queue->base.rewind_owed || !tw__base_extend_quietly(&queue->base, timer, queue->now))
        extend_timer_in_full(queue, timer);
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
    tw__base_postpone(&queue->base, timer, not_before, queue->now);
    tw__queue_wake_in_time(queue);
}

FLATTENED bool tw_timer_cancel(tw_queue *queue, tw_timer *timer)
{
    if (!tw_entry_pending(&timer->entry))
        return false;

    tw_wheel_cancel(queue->base.wheel, &timer->entry);
    queue->cancelled++;
    tw__queue_count_idle(queue, timer);
    return true;
}

void tw_timer_set_background(tw_queue *queue, tw_timer *timer, bool background)
{
    if (timer->background == background)
        return;

    /* Each count does nothing for a background timer, so exactly one of the two acts. */
    const bool pending = tw_entry_pending(&timer->entry);

    if (pending)
        tw__queue_count_idle(queue, timer);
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
    timer->missed_policy = (uint8_t)(policy | (timer->missed_policy & TIMER_FLAGS));
}

uint64_t tw_timer_missed(const tw_timer *timer)
{
    return timer->missed;
}

size_t tw_timer_size(void)
{
    return sizeof(tw_timer);
}
