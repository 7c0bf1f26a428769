#include "pass.h"

#include "../compiler.h"

#define QUIET_PASS TW_MS(1)

/* Calls that take this long on average are slow, and a pass of them may get this much more. */
#define SLOW_CALL TW_US(10)
#define MOST_EXTRA_TIME TW_MS(100)

/* The time that this thread has spent in the passes of all its queues and workers. */
static _Thread_local tw_ns time_in_passes;

/*
 * A clock that stands still during passes. If a queue counted the passes of other queues on its
 * loop as a wait, then each pass would lengthen the next queue's, and shut I/O out.
 */
static tw_ns other_work_by(tw_ns now)
{
    return tw_ns_sub(now, time_in_passes);
}

tw_ns tw__pass_begin(tw__pacer *pacer, tw_ns now, tw_ns overdue)
{
    const tw_ns other_work = tw_ns_sub(other_work_by(now), pacer->other_work_at_end);
    const tw_ns wait = smaller_of(overdue, other_work);

    /* One long wait may be a frozen process or a step of the clock. A busy loop repeats it. */
    const tw_ns usual_wait = smaller_of(wait, pacer->recent_wait);

    pacer->recent_wait = larger_of(wait, pacer->recent_wait / 2);

    /* Slow callbacks may need over half of a busy loop, and would fall ever further behind. */
    const tw_ns extra = pacer->calls_were_slow ? saturating_product(usual_wait, 3) : 0;

    return saturating_sum(usual_wait, QUIET_PASS + smaller_of(extra, MOST_EXTRA_TIME));
}

void tw__pass_end(tw__pacer *pacer, tw_ns began, tw_ns now, size_t calls)
{
    const tw_ns took = tw_ns_sub(now, began);

    time_in_passes += took;
    pacer->other_work_at_end = other_work_by(now);
    pacer->calls_were_slow = calls > 0 && took >= calls * SLOW_CALL;
}
