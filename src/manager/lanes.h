/*
 * Lanes keep calling threads apart. A thread uses one lane, and with it one shard of each worker
 * and a round-robin of its own. There are only so many, so threads that come and go leave nothing.
 */
#ifndef TICKWHEEL_MANAGER_LANES_H
#define TICKWHEEL_MANAGER_LANES_H

#include "id.h"
#include "lock.h"

/* These are only hints, so threads that share a lane may overwrite each other's changes. */
typedef struct {
    char apart_from_lane_before[CACHE_LINE];
    _Atomic uint64_t last_thread;
    atomic_uint handovers; /* from one thread to another */
    atomic_uint next_ticket;
} tw__lane;

/* All zero is ready for use. */
typedef struct {
    tw__lane lanes[LANES];
    atomic_uint lanes_opened;
} tw__lanes;

typedef struct {
    unsigned lane;  /* for the thread's next start */
    bool is_worker; /* it has run a worker, though perhaps another manager's */
} tw__caller;

tw__caller tw__lanes_enter(tw__lanes *lanes);

/* A driver calls this on its worker's thread. */
void tw__lanes_note_worker(void);

/* Claims `count` tickets of a lane's round-robin over `workers`, and returns the first's worker. */
unsigned tw__lanes_take_tickets(tw__lanes *lanes, unsigned lane, size_t count, unsigned workers);

#endif
