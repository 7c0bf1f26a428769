/* Moving the manual clock. */
#include "state.h"

#include <assert.h>
#include <errno.h>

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
