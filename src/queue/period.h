/* Periodic timers: the next deadline, and what a stall does to it. */
#ifndef TICKWHEEL_QUEUE_PERIOD_H
#define TICKWHEEL_QUEUE_PERIOD_H

#include "internal.h"

/* Plans the call after the one that a periodic timer, which has just expired, is about to get. */
void tw__timer_plan_next_period(tw_queue *queue, tw_timer *timer);

#endif
