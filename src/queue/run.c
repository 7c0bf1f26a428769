/* Passes: calling the timers that are due, on a real clock or by moving the manual one. */
#include "internal.h"

#include <assert.h>
#include <errno.h>

enum {
    FEWEST_TO_PREFETCH = 1 << 15, /* fewer timers than this stay in the cache anyway */
    PREFETCH_BATCH = 1024         /* more would push each other out of the TLB */
};

static void prefetch_timer(tw_entry *entry, void *context)
{
    const tw_timer *const timer = timer_of(entry);

    /* The timer, what follows it in its owner's struct, and what its callback will look at. */
    (void)context;
    __builtin_prefetch(timer + 1, 1);
    __builtin_prefetch((const char *)(timer + 1) + 32, 1);
    __builtin_prefetch(timer->data, 1);
}

/*
 * Between callbacks, each of those misses would be waited for in turn. In one tight loop they
 * overlap, which takes about a third off the cost of an expiry when there are a million timers.
 */
static void prefetch_due_timers(tw_queue *queue, uint64_t now_tick)
{
    if (tw_wheel_count(queue->wheel) < FEWEST_TO_PREFETCH ||
        queue->stats.fired < queue->prefetched_to)
        return;

    const size_t limit = queue->budget < PREFETCH_BATCH ? queue->budget : PREFETCH_BATCH;

    queue->prefetched_to =
        queue->stats.fired + tw_wheel_preview(queue->wheel, now_tick, limit, prefetch_timer, NULL);
}

static void fire(tw_entry *entry, void *context)
{
    tw_queue *const queue = context;
    tw_timer *const timer = timer_of(entry);

    tw_queue_now(queue);
    assert(timer->deadline <= queue->now);
    queue->due = timer->deadline;
    queue->stats.fired++;
    tw_stats_record(&queue->stats, queue->now - timer->deadline);

    /* All is settled before the callback, which may free the timer. */
    timer->missed = 0;
    if (timer->period != 0)
        tw__timer_plan_next_period(queue, timer);
    else
        count_idle(queue, timer);
    timer->callback(queue, timer);
}

/*
 * Arming again clears an expired descriptor, as a read would, and gives an edge-triggered poll a
 * new event if work is left. A descriptor that is merely early is left alone: it costs one idle
 * pass, where following each cancel and extend would cost a system call on every pass.
 */
static void rearm(tw_queue *queue, uint64_t now_tick)
{
    /* It is never armed later than the next wake-up, so this holds after any pass with work. */
    if (queue->armed_tick <= now_tick)
        tw__queue_arm(queue, tw_wheel_next_wake(queue->wheel));
}

static void note_pass_length(tw_queue *queue, tw_ns began)
{
    const tw_ns length = tw_queue_now(queue) - began;

    if (length > queue->stats.slowest_pass)
        queue->stats.slowest_pass = length;
}

size_t tw_queue_run(tw_queue *queue)
{
    assert(!queue->running && "a callback may not run its queue");

    const tw_ns began = tw_queue_now(queue);
    const uint64_t now_tick = tick_containing(queue, began);
    const bool has_work = tw_wheel_next_wake(queue->wheel) <= now_tick;
    const uint64_t fired_before = queue->stats.fired;

    if (has_work)
        prefetch_due_timers(queue, now_tick);
    queue->stats.wakeups++;
    queue->running = true;
    if (!tw_wheel_advance(queue->wheel, now_tick, queue->budget, fire, queue))
        queue->stats.unfinished_passes++;
    queue->running = false;
    queue->due = TW_NEVER;

    if (has_work)
        note_pass_length(queue, began);
    if (queue->has_alarm)
        rearm(queue, now_tick);
    return (size_t)(queue->stats.fired - fired_before);
}

void tw_queue_break(tw_queue *queue)
{
    tw_wheel_break(queue->wheel);
}

tw_ns tw_queue_due(const tw_queue *queue)
{
    return queue->due;
}

int tw_queue_jump(tw_queue *queue, tw_ns by)
{
    if (queue->clock != TW_CLOCK_MANUAL)
        return -EINVAL;
    queue->now = tw_ns_add(queue->now, by);
    return 0;
}

/* A callback may have jumped the clock past `time` already. */
static void move_clock_to(tw_queue *queue, tw_ns time)
{
    if (time > queue->now)
        queue->now = time;
}

int tw_queue_advance(tw_queue *queue, tw_ns by)
{
    assert(!queue->running && "a callback may not advance its queue");
    if (queue->clock != TW_CLOCK_MANUAL)
        return -EINVAL;

    const tw_ns target = tw_ns_add(queue->now, by);

    queue->advancing = true;
    for (;;) {
        const tw_ns wake = tw_queue_next_wake(queue);

        if (wake > target || wake == TW_NEVER)
            break;
        move_clock_to(queue, wake);
        tw_queue_run(queue);
    }
    queue->advancing = false;
    move_clock_to(queue, target);
    return 0;
}
