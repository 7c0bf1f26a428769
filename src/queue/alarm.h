/* The alarm, which wakes the loop that runs a queue. It is a timerfd, or an adapter's own. */
#ifndef TICKWHEEL_QUEUE_ALARM_H
#define TICKWHEEL_QUEUE_ALARM_H

#include "../wheel/private.h"
#include "internal.h"

/* Sets the alarm to the wheel's next wake-up. A descriptor is unreadable until then. */
void tw__queue_arm(tw_queue *queue);

/*
 * Call this after each change that may have made the next wake-up earlier. An alarm that is too
 * early is left alone: it costs one idle pass, where moving it would cost each cancel and extend a
 * system call. A pass sets the alarm when it ends, so starts from its callbacks do not.
 */
static inline void wake_earlier_if_needed(tw_queue *queue)
{
    if (!queue->has_alarm || queue->running)
        return;

    /* The first test is the cheap one, and nearly always fails. */
    if (tw__wheel_may_wake_before(queue->wheel, queue->armed_tick) &&
        tw_wheel_next_wake(queue->wheel) < queue->armed_tick)
        tw__queue_arm(queue);
}

#endif
