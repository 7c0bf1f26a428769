/* The two alarms by which a loop hears a worker's agenda. Use them on the loop's thread. */
#ifndef TICKWHEEL_MANAGER_ALARMS_H
#define TICKWHEEL_MANAGER_ALARMS_H

#include "agenda.h"

typedef struct {
    tw__handle_group handles;
    tw__alarm chores; /* its listener keeps the loop alive */
    tw__alarm timers;
    bool has_timers; /* the manual clock has no alarm */
} tw__alarms;

/*
 * Adds alarms that are all zero to a loop, and connects them. Returns 0 or a negative errno. After
 * a failure `handles` must still be closed, unless it is empty.
 */
int tw__alarms_open(tw__alarms *alarms, uv_loop_t *loop, tw__agenda *agenda, tw_clock clock);

/*
 * The first closes all the handles, and the second opens only the alarm for chores again, in alarms
 * that are all zero. It keeps its descriptor meanwhile, because the process may have none to spare.
 */
void tw__alarms_put_aside(tw__alarms *alarms, tw__agenda *agenda);
int tw__alarms_reopen(tw__alarms *alarms, const tw__alarms *put_aside, tw__agenda *agenda);

/* Disconnects the alarms and closes `handles`, as tw__handle_group_close() does. */
void tw__alarms_close(tw__alarms *alarms, tw__agenda *agenda, tw__handle_group_fn on_closed);

/* Closes them in a forked child, and leaves the parent's working. */
void tw__alarms_abandon(tw__alarms *alarms);

#endif
