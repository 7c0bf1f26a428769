/* Calling a timer, and ending it after its last call. The worker's lock is dropped meanwhile. */
#ifndef TICKWHEEL_MANAGER_DISPATCH_H
#define TICKWHEEL_MANAGER_DISPATCH_H

#include "worker.h"

/* The callback of every tw_timer in a worker's queue. */
void tw__dispatch_expiry(tw_queue *queue, tw_timer *timer);

/* Gives -ECANCELED to a timer that was claimed for it. Returns whether it said TW_TASK_SLOW. */
bool tw__dispatch_last_call(tw__worker *worker, tw__slot *slot, tw_ns deadline);

/* Makes the call that is running its timer's last. */
void tw__cancel_running(tw__worker *worker);

#endif
