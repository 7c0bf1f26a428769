/* The queue's state, and the helpers that it shares with the manager and the adapter. */
#ifndef TICKWHEEL_QUEUE_INTERNAL_H
#define TICKWHEEL_QUEUE_INTERNAL_H

#include <tickwheel/queue.h>

#include "../compiler.h"

struct tw_queue {
    tw_wheel *wheel;
    tw_ns tick;
    uint64_t tick_reciprocal; /* for quotient_of() */
    size_t budget;
    bool takes_fair_share; /* a pass may go on after its budget; see run.c */
    tw_clock clock;
    void *data;

    /* The latest clock read, or the manual clock itself. When a callback begins, it is the read
     * from which that call's lateness was taken. */
    tw_ns now;

    /* From this time on the wheel's tick is over, and a start brings the wheel up to date. Keeping
     * it here lets a start tell with one comparison. */
    tw_ns wheel_stale_at;

    /* A pass goes no further than this. It is TW_NEVER but in a manager, whose queue may lack
     * timers that are due later. */
    tw_ns horizon;

    /* The alarm wakes the loop that runs the queue. It is a timerfd, or an adapter's own. */
    bool has_alarm;
    uint64_t armed_tick; /* when it goes off; TW_NEVER if it is not armed */
    int fd;              /* the timerfd, or -1 until it is asked for */
    void (*on_arm)(tw_ns time, void *context);
    void *on_arm_context;

    bool running;   /* in a pass */
    bool broken;    /* that pass is to end after its current callback */
    bool advancing; /* in tw_queue_advance() */
    bool free_owed; /* a callback has freed the queue, which lasts until those two have ended */
    unsigned walks; /* calls of tw_queue_each() and tw_queue_clear() in progress */
    tw_ns due;      /* the deadline of the callback that is running */

    /* When the last pass ended, on the queue's clock and on one that never steps. */
    tw_ns last_pass_ended;
    tw_ns last_pass_ended_steady;

    /* The wall clock has stepped back, from this time at most; see wall.h. */
    bool rewind_owed;
    tw_ns stepped_from;

    uint64_t prefetched_to; /* what `stats.fired` will be when the prefetched timers have fired */

    size_t foreground; /* pending timers that are not background */
    void (*on_alive)(bool alive, void *context);
    void *on_alive_context;

    tw_slow_fn on_slow;
    void *on_slow_context;
    tw_ns slow_threshold;

    tw_stats stats;
};

static inline tw_timer *timer_of(tw_entry *entry)
{
    return (tw_timer *)(void *)((char *)entry - offsetof(tw_timer, entry));
}

/* The tick that `time` falls in. */
static inline uint64_t tick_containing(const tw_queue *queue, tw_ns time)
{
    return quotient_of(time, queue->tick, queue->tick_reciprocal);
}

/* The first tick that does not begin before `time`. */
static inline uint64_t tick_at_or_after(const tw_queue *queue, tw_ns time)
{
    if (time == 0 || time == TW_NEVER)
        return time;

    /* Adding tick - 1 instead could wrap a very distant time into the past. */
    return tick_containing(queue, time - 1) + 1;
}

static inline tw_ns tick_begins(const tw_queue *queue, uint64_t tick)
{
    return saturating_product(tick, queue->tick);
}

/* Call this after each change of the wheel's time. */
static inline void note_wheel_time(tw_queue *queue)
{
    queue->wheel_stale_at = tick_begins(queue, tw_wheel_now(queue->wheel) + 1);
}

static inline void report_alive(const tw_queue *queue, bool alive)
{
    if (queue->on_alive != NULL)
        queue->on_alive(alive, queue->on_alive_context);
}

static inline void count_pending(tw_queue *queue, const tw_timer *timer)
{
    if (!timer->background && ++queue->foreground == 1)
        report_alive(queue, true);
}

static inline void count_idle(tw_queue *queue, const tw_timer *timer)
{
    if (!timer->background && --queue->foreground == 0)
        report_alive(queue, false);
}

/*
 * For the manager, which files a timer some time after it was started: starts an idle timer on a
 * tick of the caller's choice, which must not begin before a deadline that is still to come. It
 * reads no clock, leaves the wheel's time as it is, and arms no alarm.
 */
static inline void tw__timer_start_on_tick(tw_queue *queue, tw_timer *timer, tw_ns deadline,
                                           tw_ns period, uint64_t tick)
{
    timer->deadline = deadline;
    timer->period = period;
    tw_wheel_start(queue->wheel, &timer->entry, tick);
    queue->stats.started++;
    count_pending(queue, timer);
}

/* For the manager: until the next pass, no start or extend brings the wheel's time up to date. */
static inline void tw__queue_keep_wheel_time(tw_queue *queue)
{
    queue->wheel_stale_at = TW_NEVER;
}

/* For the manager: this much of the time since the last pass earns the next one no share. */
static inline void tw__queue_discount_wait(tw_queue *queue, tw_ns time)
{
    queue->last_pass_ended_steady += time;
}

/*
 * For an adapter that brings its own alarm: has `on_arm` called, now and whenever a timerfd would
 * be set, with the time at which to run the queue, or TW_NEVER. NULL removes it.
 */
static inline void tw__queue_set_on_arm(tw_queue *queue, void (*on_arm)(tw_ns time, void *context),
                                        void *context)
{
    const tw_ns wake = tw_queue_next_wake(queue);

    queue->on_arm = on_arm;
    queue->on_arm_context = context;
    queue->has_alarm = on_arm != NULL || queue->fd >= 0;
    if (on_arm != NULL) {
        queue->armed_tick = tick_at_or_after(queue, wake);
        on_arm(wake, context);
    }
}

#endif
