/*
 * The parts of an id, from the high bits to the low: generation, worker, lane, index.
 *
 * The last three say where the timer's slot is. The generation counts that slot's uses from 1,
 * which tells its timers apart and keeps ids from being 0. It gets every bit that the workers do
 * not need.
 */
#ifndef TICKWHEEL_MANAGER_ID_H
#define TICKWHEEL_MANAGER_ID_H

#include <tickwheel/manager.h>

#include "threshold.h"

enum {
    ID_INDEX_BITS = 28,
    ID_LANE_BITS = THRESHOLD(6, 1),
    ID_WORKER_SHIFT = ID_INDEX_BITS + ID_LANE_BITS,
    LANES = 1 << ID_LANE_BITS
};

/* What one generation adds to an id, in a manager with so many workers. */
static inline tw_id id_generation_step(unsigned workers)
{
    tw_id worker_numbers = 1;

    while (worker_numbers < workers)
        worker_numbers *= 2;
    return worker_numbers << ID_WORKER_SHIFT;
}

/* The bits that all the ids of one shard have in common. */
static inline tw_id id_of_shard(unsigned worker, unsigned lane)
{
    return (tw_id)worker << ID_WORKER_SHIFT | (tw_id)lane << ID_INDEX_BITS;
}

static inline unsigned id_worker(tw_id id, tw_id generation_step)
{
    return (unsigned)((id & (generation_step - 1)) >> ID_WORKER_SHIFT);
}

static inline unsigned id_lane(tw_id id)
{
    return (unsigned)(id >> ID_INDEX_BITS) % LANES;
}

static inline size_t id_index(tw_id id)
{
    return (size_t)(id % (UINT64_C(1) << ID_INDEX_BITS));
}

#endif
