/*
 * The way back of an ended timer's slot: out of the queue, to its release, into its shard, and at
 * last to the system. Hold the worker's lock for every call, and no shard's.
 */
#ifndef TICKWHEEL_MANAGER_RECLAIM_H
#define TICKWHEEL_MANAGER_RECLAIM_H

#include "worker.h"

/*
 * Collects the timers that were cancelled in one shard, or in all: they leave the queue, and those
 * with a release join `to_release`. Outside a turn, tw__worker_replan() must follow.
 */
void tw__collect_lane(tw__worker *worker, unsigned lane);
void tw__collect_all(tw__worker *worker);

/* As tw__collect_all(), but comes back later for a shard whose holder has lost the processor. */
void tw__collect_without_sleeping(tw__worker *worker);

/* Sends a slot back to its shard, with others. Its release has run or has been copied. */
void tw__retire_slot(tw__worker *worker, tw__slot *slot);

/* Ends a turn: returns the retired slots that are still on their way. */
void tw__return_spent(tw__worker *worker);

/* Gives some unused memory back to the system. It drops the lock meanwhile, so it is for a turn. */
void tw__tidy(tw__worker *worker);

#endif
