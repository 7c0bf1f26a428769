#include "pass.h"

#include "../compiler.h"

#define QUIET_PASS THRESHOLD(TW_MS(1), TW_US(10))

/* A wait counts for at most so many times a recent one. */
enum { MOST_GROWTH = 8 };

/* Calls that take this long on average are slow, and a pass of them may get this much more. */
#define SLOW_CALL TW_US(10)
#define MOST_EXTRA_TIME TW_MS(100)

/*
 * The time that this thread has spent in the passes of all its queues and workers. If a queue
 * counted those of the others as a wait, each pass would lengthen the next queue's, and shut I/O
 * out.
 */
static _Thread_local tw_ns time_in_passes;

tw_ns tw__pass_begin(tw__pacer *pacer, tw_ns now, tw_ns overdue)
{
    const tw_ns in_other_passes = tw_ns_sub(time_in_passes, pacer->time_in_passes);
    const tw_ns away = tw_ns_sub(tw_ns_sub(now, pacer->last_ended), in_other_passes);
    const tw_ns wait = smaller_of(overdue, away);

    /* One long wait may be a frozen process or a step of the clock. A loop that is getting busy has
     * had a shorter one, and little time since with nothing due. */
    const tw_ns recent_wait = tw_ns_sub(pacer->recent_wait, away - wait);
    const tw_ns usual_wait = smaller_of(wait, saturating_product(recent_wait, MOST_GROWTH));

    pacer->recent_wait = larger_of(wait, recent_wait / 2);

    /* Slow callbacks may need over half of a busy loop, and would fall ever further behind. */
    const tw_ns extra = pacer->calls_were_slow ? saturating_product(usual_wait, 3) : 0;

    return saturating_sum(usual_wait, QUIET_PASS + smaller_of(extra, MOST_EXTRA_TIME));
}

void tw__pass_end(tw__pacer *pacer, tw_ns began, tw_ns now, size_t calls)
{
    const tw_ns took = tw_ns_sub(now, began);

    time_in_passes += took;
    pacer->time_in_passes = time_in_passes;
    pacer->last_ended = now;
    pacer->calls_were_slow = calls > 0 && took >= calls * SLOW_CALL;
}
