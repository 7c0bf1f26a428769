/*
 * Passes: calling the timers that are due.
 *
 * A pass first spends its budget of steps, each of which is a callback or one of the wheel's moves.
 * By default, on a real clock, it then takes its fair share: it goes on for as long as the loop had
 * kept its work waiting. A quiet loop comes straight back, so its passes stay short. A busy one
 * gives timers up to half of its time, so their backlog is bounded however long its turns become.
 */
#include "../os/clock.h"

#include <assert.h>

#include "../wheel/private.h"
#include "alarm.h"
#include "period.h"
#include "prefetch.h"
#include "share.h"
#include "ticks.h"

/* Moves read no clock, so a share is handed out this many steps at a time. Test builds lower it. */
#ifndef TW__STEPS_PER_REFILL
#define TW__STEPS_PER_REFILL 256
#endif

typedef struct {
    tw_queue *queue;
    tw_ns share;      /* how long the pass may go on once its budget is spent */
    tw_ns share_ends; /* when that time is up, or TW_NEVER while the budget lasts */
    uint64_t fired_at_refill;

    /* The wheel's budget when the clock was last read, or 0. If the next expiry is the very next
     * step, then no time went on moves, and that read serves the expiry too. */
    uint64_t budget_at_read;
} pass_state;

static void read_clock_after_callback(pass_state *pass)
{
    tw_queue_now(pass->queue);
    pass->budget_at_read = tw__wheel_budget_left(pass->queue->wheel);
}

static void read_clock_before_callback(const pass_state *pass)
{
    if (tw__wheel_budget_left(pass->queue->wheel) + 1 != pass->budget_at_read)
        tw_queue_now(pass->queue);
}

/* Counts a timer's call and settles its state, before the callback has a chance to free it. */
static void begin_call(tw_queue *queue, tw_timer *timer)
{
    assert(timer->deadline <= queue->now);
    queue->due = timer->deadline;
    queue->stats.fired++;
    tw_stats_record(&queue->stats, queue->now - timer->deadline);

    timer->missed = 0;
    if (timer->period != 0)
        tw__timer_plan_next_period(queue, timer);
    else
        count_idle(queue, timer);
}

OUT_OF_LINE static void call_and_report_if_slow(pass_state *pass, tw_timer *timer)
{
    tw_queue *const queue = pass->queue;
    tw_slow_call call = {.callback = (void (*)(void))timer->callback, .data = timer->data};
    const tw_ns began = steady_time(queue);

    timer->callback(queue, timer);
    read_clock_after_callback(pass);
    call.took = steady_time(queue) - began;

    /* The callback may have removed the hook. */
    if (queue->on_slow != NULL && call.took >= queue->slow_threshold) {
        queue->on_slow(&call, queue->on_slow_context);
        read_clock_after_callback(pass);
    }
}

/* An expiry costs one clock read, which gives its lateness, any stall, and the end of the share. */
static void fire(tw_entry *entry, void *context)
{
    pass_state *const pass = context;
    tw_queue *const queue = pass->queue;
    tw_timer *const timer = timer_of(entry);

    read_clock_before_callback(pass);

    /* If the wall clock has stepped back to before the deadline, the timer goes back on the wheel.
     * The step has ended the pass, and the rewind will then file the timer properly. */
    if (queue->rewind_owed && !is_due(queue, timer)) {
        tw_wheel_start(queue->wheel, entry, tw_wheel_now(queue->wheel));
        return;
    }

    begin_call(queue, timer);
    if (queue->on_slow != NULL) {
        call_and_report_if_slow(pass, timer);
    } else {
        timer->callback(queue, timer);

        /* A step back that is seen now leaves the next timer in its place among its equals. */
        if (queue->clock == TW_CLOCK_WALL)
            read_clock_after_callback(pass);
    }

    if (queue->now > pass->share_ends)
        tw_queue_break(queue);
}

/* The wheel asks this for more steps when it has none left. */
static size_t refill_from_share(void *context)
{
    pass_state *const pass = context;
    tw_queue *const queue = pass->queue;

    if (pass->share == 0 || queue->broken)
        return 0;

    /* If the last steps were all moves, then none of them has read the clock. */
    if (queue->stats.fired == pass->fired_at_refill)
        tw_queue_now(queue);
    pass->fired_at_refill = queue->stats.fired;

    if (pass->share_ends == TW_NEVER)
        pass->share_ends = tw_ns_add(queue->now, pass->share);
    if (queue->now >= pass->share_ends || queue->broken)
        return 0;

    prefetch_due_timers(queue, tw_wheel_now(queue->wheel));
    pass->budget_at_read = 0;
    return TW__STEPS_PER_REFILL;
}

static void do_work(tw_queue *queue, uint64_t wake_tick, uint64_t now_tick)
{
    const tw_ns began = steady_time(queue);
    pass_state pass = {
        .queue = queue, .share_ends = TW_NEVER, .fired_at_refill = queue->stats.fired};

    if (queue->takes_fair_share)
        pass.share = time_kept_waiting(queue, tick_begins(queue, wake_tick), began);

    /* Most passes of a small queue make one call, and the read that began the pass can serve it. */
    if (!prefetch_due_timers(queue, now_tick))
        pass.budget_at_read = queue->budget;

    queue->running = true;
    queue->broken = false;
    queue->wheel_stale_at = TW_NEVER; /* the wheel's time stands still during an advance */

    const bool finished = tw__wheel_advance_refilling(queue->wheel, now_tick, queue->budget, fire,
                                                      refill_from_share, &pass);

    queue->running = false;
    queue->due = TW_NEVER;
    queue->stats.unfinished_passes += !finished;

    /* On the wall clock, this read also makes a rewind that the pass has put off. */
    tw_queue_now(queue);
    note_end_of_pass(queue);
    if (queue->last_pass_ended_steady - began > queue->stats.slowest_pass)
        queue->stats.slowest_pass = queue->last_pass_ended_steady - began;
}

/* A step of the wall clock makes a descriptor readable, whatever time it was set to. */
static bool alarm_may_have_gone_off(const tw_queue *queue, uint64_t now_tick)
{
    return queue->armed_tick <= now_tick || queue->clock == TW_CLOCK_WALL;
}

size_t tw_queue_run(tw_queue *queue)
{
    assert(!queue->running && "a callback may not run its queue");

    const tw_ns now = tw_queue_now(queue);
    const uint64_t now_tick = tick_containing(queue, now < queue->horizon ? now : queue->horizon);
    const bool may_have_work = tw__wheel_may_wake_before(queue->wheel, now_tick + 1);
    const uint64_t wake_tick = may_have_work ? tw_wheel_next_wake(queue->wheel) : TW_NEVER;
    const uint64_t fired_before = queue->stats.fired;
    const bool has_work = wake_tick <= now_tick;

    queue->stats.wakeups++;
    if (has_work) {
        do_work(queue, wake_tick, now_tick);
    } else {
        tw__wheel_set_time(queue->wheel, now_tick);
        note_end_of_pass(queue);
    }
    note_wheel_time(queue);

    /* Starts from callbacks have left the alarm alone. Setting it also clears a descriptor, as a
     * read would, and gives an edge-triggered poll a new event if work is left. */
    if (queue->has_alarm && (has_work || alarm_may_have_gone_off(queue, now_tick)))
        tw__queue_arm(queue);

    const size_t fired = (size_t)(queue->stats.fired - fired_before);

    if (queue->free_owed && !queue->advancing)
        tw_queue_free(queue);
    return fired;
}

void tw_queue_break(tw_queue *queue)
{
    queue->broken = true;
    tw_wheel_break(queue->wheel);
}

tw_ns tw_queue_due(const tw_queue *queue)
{
    return queue->due;
}
