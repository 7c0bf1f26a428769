/* What the queue's source files share. */
#ifndef TICKWHEEL_QUEUE_INTERNAL_H
#define TICKWHEEL_QUEUE_INTERNAL_H

#include <tickwheel/queue.h>

struct tw_queue {
    tw_wheel *wheel;
    tw_ns tick;
    size_t budget;
    tw_clock clock;
    void *data;

    /* The latest clock read, or the manual clock itself. The real time is never before it. */
    tw_ns now;

    int fd;              /* the timerfd, or -1 until it is asked for */
    uint64_t armed_tick; /* when it becomes readable; TW_NEVER if it is not armed */

    bool running;   /* in a pass */
    bool advancing; /* in tw_queue_advance() */
    tw_ns due;      /* the deadline of the callback that is running */

    uint64_t prefetched_to; /* what `stats.fired` will be when the prefetched timers have fired */

    size_t foreground; /* pending timers that are not background */
    void (*on_alive)(bool alive, void *context);
    void *on_alive_context;

    tw_stats stats;
};

/* Arms the descriptor for a tick, which also makes it unreadable until then. */
void tw_queue_arm(tw_queue *queue, uint64_t tick);

/* Plans the call after the one that a periodic timer is about to get. */
void tw_timer_plan_next_period(tw_queue *queue, tw_timer *timer);

static inline tw_timer *timer_of(tw_entry *entry)
{
    return (tw_timer *)(void *)((char *)entry - offsetof(tw_timer, entry));
}

/* The tick that `time` falls in. */
static inline uint64_t tick_containing(const tw_queue *queue, tw_ns time)
{
    return time / queue->tick;
}

/* The first tick that does not begin before `time`. */
static inline uint64_t tick_at_or_after(const tw_queue *queue, tw_ns time)
{
    if (time == TW_NEVER)
        return TW_NEVER;

    /* Divide first: adding tick - 1 could wrap a very distant time into the past. */
    return time / queue->tick + (time % queue->tick != 0);
}

static inline tw_ns tick_begins(const tw_queue *queue, uint64_t tick)
{
    tw_ns time;

    return __builtin_mul_overflow(tick, queue->tick, &time) ? TW_NEVER : time;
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

#endif
