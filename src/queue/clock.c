/* Reading a queue's clock, and telling an event loop how long to sleep. */
#include "../os/clock.h"

#include <limits.h>

#include "alarm.h"
#include "wall.h"

OUT_OF_LINE static void read_wall_clock(tw_queue *queue)
{
    if (tw__wall_read(queue) && queue->has_alarm)
        tw__queue_arm(queue);
}

tw_ns tw_queue_now(tw_queue *queue)
{
    if (queue->clock == TW_CLOCK_WALL)
        read_wall_clock(queue);
    else if (queue->clock != TW_CLOCK_MANUAL)
        queue->now = tw__clock_read(queue->clock);
    return queue->now;
}

tw_ns tw_queue_next_wake(tw_queue *queue)
{
    /* After a step back the wheel's answer is wrong until the rewind, which a read brings about. */
    if (queue->clock == TW_CLOCK_WALL) {
        read_wall_clock(queue);
        if (queue->rewind_owed)
            return queue->now;
    }
    return tick_begins(queue, tw_wheel_next_wake(queue->wheel));
}

/* How long a loop may sleep for a wake-up that tw_queue_next_wake() has just given. */
static tw_ns sleep_until(tw_queue *queue, tw_ns wake)
{
    if (queue->clock != TW_CLOCK_WALL)
        return tw_ns_sub(wake, tw_queue_now(queue));

    /* The wall clock was read for `wake`. A second read could be on the other side of a step. */
    const tw_ns sleep = tw_ns_sub(wake, queue->now);
    const tw_ns longest = TW__HAS_TIMERFD ? TW_NEVER : TW__LONGEST_WALL_SLEEP;

    return sleep < longest ? sleep : longest;
}

int tw_queue_timeout_ms(tw_queue *queue)
{
    const tw_ns wake = tw_queue_next_wake(queue);

    if (wake == TW_NEVER)
        return -1;

    const tw_ns sleep = sleep_until(queue, wake);

    /* Round up: a short sleep that became 0 would make the caller's loop spin. */
    const uint64_t ms = sleep / TW_MS(1) + (sleep % TW_MS(1) != 0);

    return ms < INT_MAX ? (int)ms : INT_MAX;
}
