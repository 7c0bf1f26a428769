/* Reading a queue's clock, and telling an event loop how long to sleep. */
#include "../os/timerfd.h"
#include "internal.h"

#include <limits.h>

tw_ns tw_ns_add(tw_ns a, tw_ns b)
{
    return a > TW_NEVER - b ? TW_NEVER : a + b;
}

tw_ns tw_ns_sub(tw_ns a, tw_ns b)
{
    if (a == TW_NEVER)
        return TW_NEVER;
    return a > b ? a - b : 0;
}

tw_ns tw_queue_now(tw_queue *queue)
{
    if (queue->clock != TW_CLOCK_MANUAL)
        queue->now = tw__clock_read(queue->clock);
    return queue->now;
}

tw_ns tw_queue_next_wake(tw_queue *queue)
{
    return tick_begins(queue, tw_wheel_next_wake(queue->wheel));
}

int tw_queue_timeout_ms(tw_queue *queue)
{
    const tw_ns wake = tw_queue_next_wake(queue);

    if (wake == TW_NEVER)
        return -1;

    const tw_ns now = tw_queue_now(queue);

    if (wake <= now)
        return 0;

    /* Round up: a wait that became 0 would make the caller's loop spin. */
    const uint64_t ms = (wake - now - 1) / TW_MS(1) + 1;

    return ms < INT_MAX ? (int)ms : INT_MAX;
}

void tw__queue_arm(tw_queue *queue, uint64_t tick)
{
    const tw_ns time = tick_begins(queue, tick);

    queue->armed_tick = tick;
    if (queue->fd >= 0)
        tw__timerfd_set(queue->fd, time);
    if (queue->on_arm != NULL)
        queue->on_arm(time, queue->on_arm_context);
}

int tw_queue_fd(tw_queue *queue)
{
    if (queue->clock == TW_CLOCK_MANUAL)
        return -EINVAL;
    if (queue->fd >= 0)
        return queue->fd;

    const int fd = tw__timerfd_open(queue->clock);

    if (fd < 0)
        return fd;
    queue->fd = fd;
    queue->has_alarm = true;
    tw__queue_arm(queue, tw_wheel_next_wake(queue->wheel));
    return fd;
}

int tw_queue_reopen(tw_queue *queue)
{
    if (queue->fd < 0)
        return 0;

    const int error = tw__timerfd_replace(queue->fd, queue->clock);

    if (error == 0)
        tw__queue_arm(queue, tw_wheel_next_wake(queue->wheel));
    return error;
}
