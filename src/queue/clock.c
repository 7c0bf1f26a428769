/* Reading a queue's clock, and telling an event loop how long to sleep. */
#include "internal.h"

#include <errno.h>
#include <limits.h>
#include <sys/timerfd.h>
#include <time.h>

tw_ns tw_ns_add(tw_ns a, tw_ns b)
{
    return a > TW_NEVER - b ? TW_NEVER : a + b;
}

static clockid_t system_clock(const tw_queue *queue)
{
    return queue->clock == TW_CLOCK_BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC;
}

tw_ns tw_queue_now(tw_queue *queue)
{
    if (queue->clock != TW_CLOCK_MANUAL) {
        struct timespec time;

        clock_gettime(system_clock(queue), &time);
        queue->now = (tw_ns)time.tv_sec * TW_SEC(1) + (tw_ns)time.tv_nsec;
    }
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

/* All zero disarms a timerfd, so that stands for TW_NEVER, and time 0 becomes 1 ns. */
static struct timespec timerfd_time(tw_ns time)
{
    if (time == TW_NEVER)
        return (struct timespec){0};
    if (time == 0)
        return (struct timespec){.tv_nsec = 1};

    /* A 32-bit time_t would wrap a distant time into the past. Its limit is 68 years of uptime. */
    const uint64_t seconds = time / TW_SEC(1);

    return (struct timespec){.tv_sec = (time_t)(seconds < INT32_MAX ? seconds : INT32_MAX),
                             .tv_nsec = (long)(time % TW_SEC(1))};
}

void tw_queue_arm(tw_queue *queue, uint64_t tick)
{
    const struct itimerspec setting = {.it_value = timerfd_time(tick_begins(queue, tick))};

    /* This fails only for a bad descriptor or time, and both are ours. */
    timerfd_settime(queue->fd, TFD_TIMER_ABSTIME, &setting, NULL);
    queue->armed_tick = tick;
}

int tw_queue_fd(tw_queue *queue)
{
    if (queue->clock == TW_CLOCK_MANUAL)
        return -EINVAL;
    if (queue->fd >= 0)
        return queue->fd;

    queue->fd = timerfd_create(system_clock(queue), TFD_NONBLOCK | TFD_CLOEXEC);
    if (queue->fd < 0)
        return -errno;
    tw_queue_arm(queue, tw_wheel_next_wake(queue->wheel));
    return queue->fd;
}
