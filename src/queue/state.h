/*
 * All that a queue holds, and what its files ask of each other. Each uses only those before it:
 * time.c, timer.c, queue.c and run.c.
 */
#ifndef TICKWHEEL_QUEUE_STATE_H
#define TICKWHEEL_QUEUE_STATE_H

#include "../base/alarm.h"
#include "../base/base.h"
#include "../base/pass.h"
#include "../base/stats.h"

/* The steps in a pass on the manual clock, which has no time to go by. */
enum { MANUAL_BUDGET = THRESHOLD(1024, 1) };

/* Written by run.c. */
typedef struct {
    size_t budget; /* 0 if a pass ends by time */
    tw__pacer pacer;
    bool running;
    bool broken; /* the pass is to end after its current callback */
    tw_ns due;   /* the deadline of the callback that is running */

    tw_slow_fn on_slow;
    void *on_slow_context;
    tw_ns slow_threshold;
} queue_passes;

/* Written by timer.c, for tw_queue_watch(). */
typedef struct {
    size_t foreground; /* pending timers that are not background */
    void (*on_alive)(bool alive, void *context);
    void *context;
} queue_watch;

struct tw_queue {
    tw__base base;
    tw_clock clock;

    /* The latest read, or the manual clock itself. When a callback begins, it is the read from
     * which that call's lateness was taken. */
    tw_ns now;

    queue_watch watch;
    uint64_t started;
    uint64_t moved;
    uint64_t cancelled;

    bool has_alarm;      /* there is a descriptor or a host */
    uint64_t alarm_tick; /* when it goes off; TW_NEVER if it is not set */
    tw__alarm alarm;

    queue_passes pass;
    void *data;

    bool advancing; /* in tw_queue_advance() */
    unsigned walks; /* clears, listings and searches in progress */
    bool free_owed; /* the user has freed the queue from inside one of these, or a pass */

    tw__call_stats calls;
};

/* Whether the wheel is in the middle of calling the user's code. */
static inline bool is_calling_out(const tw_queue *queue)
{
    return queue->pass.running || queue->walks > 0;
}

static inline void break_pass(tw_queue *queue)
{
    queue->pass.broken = true;
    tw_wheel_break(queue->base.wheel);
}

/* Reads the clock into `now`. Returns true if that made a rewind: the alarm must then be set. */
bool tw__queue_read_clock(tw_queue *queue);

/* The time of the latest read, on a clock that never steps. Lengths are measured with it. */
tw_ns tw__queue_steady_time(const tw_queue *queue);

/* Call this after each change that may have made the next wake-up earlier. */
void tw__queue_wake_in_time(tw_queue *queue);

/* Sets the alarm at the end of a pass, if it needs that. */
void tw__queue_arm_after_pass(tw_queue *queue, bool had_work);

/* Call this when a pending timer has become idle. */
void tw__queue_count_idle(tw_queue *queue, const tw_timer *timer);

#endif
