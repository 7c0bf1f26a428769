/*
 * Steps of the wall clock.
 *
 * A step forward is only a stall. A step back leaves the wheel's time ahead of the clock, and the
 * wheel treats all that is behind its time as due. So the queue rewinds: it sets the wheel's time
 * back and files every timer again. That cannot happen while the wheel is calling out, in a pass or
 * a walk; the rewind is then owed, and a pass ends as soon as it can.
 */
#ifndef TICKWHEEL_QUEUE_WALL_H
#define TICKWHEEL_QUEUE_WALL_H

#include "internal.h"

/*
 * Reads the wall clock into `queue->now`, and rewinds if that is owed and possible. Returns true if
 * it did, which leaves the alarm to be set.
 */
bool tw__wall_read(tw_queue *queue);

/* What tw_timer_postpone() does while a rewind is owed. */
void tw__wall_postpone(tw_queue *queue, tw_timer *timer, uint64_t tick);

#endif
