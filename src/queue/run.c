/*
 * Passes: calling the timers that are due, also on the way as the manual clock is advanced.
 *
 * The wheel counts its work in units, each of which is a callback or a move. A budget is a number
 * of those. With no budget, a pass goes on until the deadline that pass.h gives it.
 */
#include "state.h"

#include <assert.h>
#include <errno.h>

#include "../os/clock.h"

enum {
    /* Moves read no clock, so a pass that ends by time looks at it again after so many. */
    UNITS_PER_REFILL = THRESHOLD(256, 2),

    /* At the end of a pass, so few moves take about as long as the clock read that times them. */
    MOVES_NOT_WORTH_TIMING = 4
};

typedef struct {
    tw_queue *queue;
    size_t calls;

    /* This is on the queue's own clock, which saves a read. A step of that only ends the pass. */
    tw_ns deadline;

    /* The units that the wheel had left when the clock was last read. While it has just as many,
     * no time has gone on moves, and that read still serves. */
    uint64_t units_at_read;
} queue_pass;

static void read_clock_in_pass(queue_pass *pass)
{
    tw__queue_read_clock(pass->queue);
    pass->units_at_read = tw__wheel_budget_left(pass->queue->base.wheel);
}

static uint64_t units_since_read(const queue_pass *pass)
{
    return pass->units_at_read - tw__wheel_budget_left(pass->queue->base.wheel);
}

/* Counts a timer's call and settles its state, before the callback has a chance to free it. */
static void account_for_call(tw_queue *queue, tw_timer *timer)
{
    const tw_ns now = queue->now;

    assert(timer->deadline <= now);
    queue->pass.due = timer->deadline;

    const tw_ns lateness = now - timer->deadline;

    tw__count_call(&queue->calls, lateness, tw__base_begin_call(&queue->base, timer, now));
    if (timer->period == 0)
        tw__queue_count_idle(queue, timer);
}

OUT_OF_LINE static void call_and_report_if_slow(queue_pass *pass, tw_timer *timer)
{
    tw_queue *const queue = pass->queue;
    tw_slow_call call = {.callback = (void (*)(void))timer->callback, .data = timer->data};
    const tw_ns began = tw__queue_steady_time(queue);

    timer->callback(queue, timer);
    read_clock_in_pass(pass);
    call.took = tw_ns_sub(tw__queue_steady_time(queue), began);

    /* The callback may have removed the hook. */
    if (queue->pass.on_slow != NULL && call.took >= queue->pass.slow_threshold) {
        queue->pass.on_slow(&call, queue->pass.on_slow_context);
        read_clock_in_pass(pass);
    }
}

/*
 * An expiry costs one clock read, after its callback. That tells whether the pass's time is up, and
 * gives the next call its lateness.
 */
FLATTENED static void call_expired_timer(tw_entry *entry, void *context)
{
    queue_pass *const pass = context;
    tw_queue *const queue = pass->queue;
    tw_wheel *const wheel = queue->base.wheel;
    tw_timer *const timer = timer_of(entry);

    /* One unit is this expiry, and any other was a move. */
    if (units_since_read(pass) != 1)
        read_clock_in_pass(pass);

    /* If the wall clock has stepped back to before the deadline, the timer goes back on the wheel.
     * The pass ends, and the rewind will then insert the timer properly. */
    if (queue->base.rewind_owed && !timer_is_due(timer, queue->now)) {
        tw_wheel_start(wheel, entry, tw_wheel_now(wheel));
        break_pass(queue);
        return;
    }

    account_for_call(queue, timer);
    pass->calls++;
    if (queue->pass.on_slow != NULL) {
        call_and_report_if_slow(pass, timer);
    } else {
        timer->callback(queue, timer);
        read_clock_in_pass(pass);
    }

    if (queue->now >= pass->deadline && queue->pass.budget == 0)
        break_pass(queue);
}

/* Asks for the timer, what follows it in its owner's struct, and what its callback will look at. */
static void prefetch_timer(tw_entry *entry, void *unused)
{
    const tw_timer *const timer = timer_of(entry);
    const uintptr_t end = (uintptr_t)(timer + 1);

    (void)unused;
    prefetch_for_write((const void *)end);
    prefetch_for_write((const void *)(end + 32));
    prefetch_for_write(timer->data);
}

/* Readies the pass for the wheel's next units of work, and returns their number. */
static size_t grant_units(queue_pass *pass, uint64_t now_tick)
{
    tw_queue *const queue = pass->queue;
    const size_t budget = queue->pass.budget;

    /* A budget is there to bound a pause, so it bounds the prefetch too. */
    if (tw__base_prefetch(&queue->base, now_tick, budget != 0 ? budget : SIZE_MAX, prefetch_timer))
        tw__queue_read_clock(queue);
    pass->units_at_read = budget != 0 ? budget : UNITS_PER_REFILL;
    return (size_t)pass->units_at_read;
}

/* The wheel asks this for more units when it has none left. */
static size_t refill_until_deadline(void *context)
{
    queue_pass *const pass = context;
    tw_queue *const queue = pass->queue;

    if (units_since_read(pass) > 0)
        read_clock_in_pass(pass);
    if (queue->pass.budget != 0 || queue->pass.broken || queue->now >= pass->deadline)
        return 0;
    return grant_units(pass, tw_wheel_now(queue->base.wheel));
}

/*
 * Reads the queue's clock, and returns the steady time. Reading that first errs towards measuring a
 * later step back as larger, so that a step of exactly one period counts as one.
 */
static tw_ns read_clocks_for_pass(tw_queue *queue)
{
    if (queue->clock != TW_CLOCK_WALL)
        return tw_queue_now(queue);

    const tw_ns steady_now = tw__clock_read(TW_CLOCK_MONOTONIC);

    tw_queue_now(queue);
    return steady_now;
}

static tw_ns deadline_of_pass(tw_queue *queue, tw_ns steady_now)
{
    const tw_ns wake = tick_begins(&queue->base.tick, tw__base_earliest_wake(&queue->base));
    const tw_ns overdue = tw_ns_sub(queue->now, wake);

    return tw_ns_add(queue->now, tw__pass_begin(&queue->pass.pacer, steady_now, overdue));
}

/* Returns the number of callbacks. */
static size_t do_due_work(tw_queue *queue, uint64_t now_tick, tw_ns began)
{
    const bool is_timed = queue->pass.budget == 0;
    queue_pass pass = {queue, .deadline = is_timed ? deadline_of_pass(queue, began) : TW_NEVER};

    queue->pass.running = true;
    queue->pass.broken = false;

    const size_t units = grant_units(&pass, now_tick);
    const bool finished = tw__base_advance(&queue->base, now_tick, units, call_expired_timer,
                                           refill_until_deadline, &pass);

    queue->pass.running = false;
    queue->pass.due = TW_NEVER;

    /* On the wall clock, this read also makes a rewind that the pass has put off. */
    if (units_since_read(&pass) > MOVES_NOT_WORTH_TIMING || queue->base.rewind_owed)
        tw__queue_read_clock(queue);

    const tw_ns ended = tw__queue_steady_time(queue);

    if (is_timed)
        tw__pass_end(&queue->pass.pacer, began, ended, pass.calls);
    tw__count_pass(&queue->calls, tw_ns_sub(ended, began), finished);
    return pass.calls;
}

size_t tw_queue_run(tw_queue *queue)
{
    assert(!queue->pass.running && "a callback may not run its queue");

    const tw_wheel *const wheel = queue->base.wheel;
    const tw_ns began = read_clocks_for_pass(queue);
    const uint64_t now_tick = tick_containing(&queue->base.tick, queue->now);
    const bool has_work =
        tw__wheel_earliest_wake(wheel) <= now_tick && tw_wheel_next_wake(wheel) <= now_tick;
    size_t calls = 0;

    tw__count_wakeup(&queue->calls);
    tw__base_note_wall_time(&queue->base, queue->now, began);
    if (has_work)
        calls = do_due_work(queue, now_tick, began);
    else
        tw__base_catch_up(&queue->base, queue->now);
    tw__queue_arm_after_pass(queue, has_work);

    if (queue->free_owed)
        tw_queue_free(queue);
    return calls;
}

void tw_queue_break(tw_queue *queue)
{
    break_pass(queue);
}

tw_ns tw_queue_due(const tw_queue *queue)
{
    return queue->pass.due;
}

void tw_queue_on_slow(tw_queue *queue, tw_ns threshold, tw_slow_fn on_slow, void *context)
{
    queue->pass.on_slow = on_slow;
    queue->pass.on_slow_context = context;
    queue->pass.slow_threshold = threshold;
}

/* A distance of 2^63 ns or more is what comes of subtracting a later time from an earlier one. */
static bool can_move_by(const tw_queue *queue, tw_ns by)
{
    return queue->clock == TW_CLOCK_MANUAL && (by <= INT64_MAX || by == TW_NEVER);
}

/* A callback may have jumped the clock past `time` already. */
static void move_manual_clock_to(tw_queue *queue, tw_ns time)
{
    queue->now = larger_of(queue->now, time);
}

int tw_queue_jump(tw_queue *queue, tw_ns by)
{
    if (!can_move_by(queue, by))
        return -EINVAL;
    move_manual_clock_to(queue, tw_ns_add(queue->now, by));
    return 0;
}

int tw_queue_advance(tw_queue *queue, tw_ns by)
{
    assert(!queue->pass.running && "a callback may not advance its queue");
    if (!can_move_by(queue, by))
        return -EINVAL;

    const tw_ns target = tw_ns_add(queue->now, by);

    queue->advancing = true;
    for (;;) {
        const tw_ns wake = tw_queue_next_wake(queue);

        if (wake > target || wake == TW_NEVER)
            break;
        move_manual_clock_to(queue, wake);
        tw_queue_run(queue);
    }
    queue->advancing = false;
    move_manual_clock_to(queue, target);
    if (queue->free_owed)
        tw_queue_free(queue);
    return 0;
}
