/* Moving the manual clock. */
#include "internal.h"

#include <assert.h>
#include <errno.h>

int tw_queue_jump(tw_queue *queue, tw_ns by)
{
    if (queue->clock != TW_CLOCK_MANUAL)
        return -EINVAL;
    queue->now = tw_ns_add(queue->now, by);
    return 0;
}

/* A callback may have jumped the clock past `time` already. */
static void move_clock_to(tw_queue *queue, tw_ns time)
{
    if (time > queue->now)
        queue->now = time;
}

int tw_queue_advance(tw_queue *queue, tw_ns by)
{
    assert(!queue->running && "a callback may not advance its queue");
    if (queue->clock != TW_CLOCK_MANUAL)
        return -EINVAL;

    const tw_ns target = tw_ns_add(queue->now, by);

    queue->advancing = true;
    for (;;) {
        const tw_ns wake = tw_queue_next_wake(queue);

        if (wake > target || wake == TW_NEVER)
            break;
        move_clock_to(queue, wake);
        tw_queue_run(queue);
    }
    queue->advancing = false;
    move_clock_to(queue, target);
    if (queue->free_owed)
        tw_queue_free(queue);
    return 0;
}
