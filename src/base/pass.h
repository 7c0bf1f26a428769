/*
 * How long a queue or a worker may go on with waiting work before it lets I/O in.
 *
 * A pass may take a millisecond, and then as long again as the loop had kept the work waiting. A
 * quiet loop comes straight back, so its passes stay short. A busy one gives up to half of its
 * time, so the backlog is bounded however long its iterations become.
 */
#ifndef TICKWHEEL_BASE_PASS_H
#define TICKWHEEL_BASE_PASS_H

#include <stdbool.h>
#include <stddef.h>

#include <tickwheel/ns.h>

/* What one pass leaves for the next. It begins all zero. Times are on a clock that never steps. */
typedef struct {
    tw_ns last_ended;
    tw_ns time_in_passes; /* of the whole thread, by then */
    tw_ns recent_wait;    /* the longest wait, which fades with each pass and with idle time */
    bool calls_were_slow;
} tw__pacer;

/* The length of a pass that begins `now`, on work that has been due for `overdue`. */
tw_ns tw__pass_begin(tw__pacer *pacer, tw_ns now, tw_ns overdue);

void tw__pass_end(tw__pacer *pacer, tw_ns began, tw_ns now, size_t calls);

#endif
