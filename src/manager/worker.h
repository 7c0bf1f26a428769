/*
 * A worker's timers: its queue, its shards and its agenda. It has no thread and no loop of its own;
 * a driver lends it both.
 *
 * The worker's lock is taken before a shard's, is dropped around all user code, and is never held
 * together with another worker's. Hold it for every call here that does not say otherwise.
 */
#ifndef TICKWHEEL_MANAGER_WORKER_H
#define TICKWHEEL_MANAGER_WORKER_H

#include "shard.h"

#include "../queue/internal.h"

/* What the workers of one manager have in common. It never changes. */
typedef struct {
    tw_manager *manager; /* only to be handed to callbacks */
    tw__life *life;
    tw_clock clock;
    tw_ns tick;
    tw_id generation_step;
    tw_timer_fn on_expiry;
} tw__worker_setup;

/* How far a walk over a worker's slots has come. All zero is the beginning. */
typedef struct {
    unsigned lane;
    size_t index;
    size_t end; /* of the lane's slots, when the walk came to them */
} tw__cursor;

/* A chore that one turn may not finish. */
typedef struct {
    bool behind;       /* the last turn did not */
    tw_ns taken_up_at; /* both on the monotonic clock */
    tw_ns left_off_at;
} tw__backlog;

typedef struct {
    /* Every start reads these, and almost nothing writes them. */
    const tw__worker_setup *setup;
    unsigned index;
    uv_loop_t *loop;
    _Atomic uint64_t thread;            /* the number of the thread that runs the loop */
    _Atomic uint64_t lanes_in_use;      /* a bit for each shard that exists */
    _Atomic(tw__shard *) shards[LANES]; /* made under the lock, on first use */
    char apart_from_lock[CACHE_LINE];

    tw__lock lock;
    tw_queue *queue;
    bool in_turn;        /* though perhaps with the lock dropped for user code */
    bool step_requested; /* the manual clock waits for one turn of this worker */

    uint64_t lanes_barred; /* see tw__worker_lock_shard() */

    bool holding;     /* one of the life cycle's holds */
    bool hold_waived; /* a callback is freeing the manager, and waits for the other workers */

    tw__slot *running;      /* whose callback is running, or NULL */
    bool running_cancelled; /* that call is its last */

    tw_slow_fn on_slow;
    void *on_slow_context;
    tw_ns slow_threshold;
    uint64_t slow_reports_begun;
    uint64_t slow_reports_ended;

    tw__slot_list to_release; /* parcels */
    tw__backlog releases;
    uint64_t starts_paid_for; /* see chores.c */

    tw__cursor sweep; /* from here on there may be timers that the shutdown ends */
    tw__backlog sweeping;
    bool pass_put_off; /* by a slow callback in the last turn's sweep */

    tw__slot_list spent[LANES]; /* slots on their way back to each shard */
    uint64_t lanes_with_spent;

    tw__tally tally;
    tw__agenda agenda;
    char apart_from_next_worker[CACHE_LINE];
} tw__worker;

_Static_assert(LANES <= 64, "a set of lanes is one word");

/* Sets up a worker that is all zero. Returns 0 or a negative errno. Neither needs the lock. */
int tw__worker_init(tw__worker *worker, const tw__worker_setup *setup, unsigned index);
void tw__worker_destroy(tw__worker *worker);

/* A lane's shard, which is made if need be, or NULL if memory is short. Do not hold the lock. */
tw__shard *tw__worker_shard(tw__worker *worker, unsigned lane);

/*
 * Takes a shard's lock, in a round of visits that tw__worker_end_round() must end. If that means
 * sleeping, it bars callers from all the shards for the rest of the round.
 */
void tw__worker_lock_shard(tw__worker *worker, tw__shard *shard);
void tw__worker_end_round(tw__worker *worker);

/* Takes or drops the worker's hold, after its foreground timers may have changed. */
void tw__worker_update_hold(tw__worker *worker);

/* Follows a change that a caller made: wakes the worker in time for all that it now has to do. */
void tw__worker_replan(tw__worker *worker);

/*
 * Moves `cursor` over up to `*budget` slots, and shows `visit` those that are filed or running,
 * with their shard locked. Returns the one for which it returned true, which ends the walk, or
 * NULL.
 */
tw__slot *tw__worker_walk(tw__worker *worker, tw__cursor *cursor, size_t *budget,
                          bool (*visit)(tw__slot *slot, void *context), void *context);

static inline bool is_at_end(const tw__cursor *cursor)
{
    return cursor->lane == LANES;
}

/* Removes the first lane from a set that is not empty, and returns it. */
static inline unsigned take_lane(uint64_t *lanes)
{
    const unsigned lane = lowest_set_bit(*lanes);

    *lanes &= *lanes - 1;
    return lane;
}

static inline bool is_running(const tw__worker *worker, tw_id id)
{
    return worker->running != NULL && worker->running->id == id;
}

/* Whether a slot that is filed or running holds a timer that has not been cancelled. */
static inline bool is_live(const tw__worker *worker, const tw__slot *slot)
{
    return slot != worker->running || !worker->running_cancelled;
}

static inline bool shutdown_ends_timer(const tw__worker *worker, const tw__slot *slot)
{
    return shutdown_ends(worker->setup->life, slot->begun && slot->timer.period != 0);
}

static inline void begin_sweep(tw__worker *worker)
{
    worker->sweep = (tw__cursor){0};
}

static inline bool is_sweeping(const tw__worker *worker)
{
    return !is_at_end(&worker->sweep) && tw_queue_count(worker->queue) > 0;
}

/* Whether the worker has callbacks or releases to run that wait for no deadline. */
static inline bool has_chores(const tw__worker *worker)
{
    if (worker->to_release.length > 0 || is_sweeping(worker))
        return true;
    return is_closing(worker->setup->life) && is_drained(worker->setup->life) &&
           tw_queue_count(worker->queue) > 0;
}

#endif
