/*
 * A worker merges what is due in its shards, and calls it. It has no thread and no loop of its own:
 * a driver or the user lends it both, and gives it a turn when its alarm has gone off.
 */
#ifndef TICKWHEEL_MANAGER_WORKER_H
#define TICKWHEEL_MANAGER_WORKER_H

#include "shard.h"

#include "../base/pass.h"

typedef struct {
    /* Other threads read these, and almost nothing writes them. */
    tw__common *common;
    unsigned index;
    atomic_uint shard_count;
    tw__shard *shards[MOST_STRIPES]; /* in the order in which they were made */
    _Atomic uint64_t thread;         /* the number of the thread that runs the loop */

    char apart_from_wakeup[CACHE_LINE];
    tw__wakeup wakeup;

    /* Only the worker writes the rest. */
    char apart_from_turn[CACHE_LINE];
    tw__turn turn;
    tw__pacer pacer;
    bool timers_are_behind;
    bool maintenance_is_behind;
    bool skips_pass;        /* a slow callback has left maintenance no time */
    unsigned first_to_tend; /* the shards take turns to go first in maintenance */
    char apart_from_next[CACHE_LINE];
} tw__worker;

/* Sets up a worker that is all zero. */
void tw__worker_init(tw__worker *worker, tw_manager *manager, tw__common *common, unsigned index,
                     const tw_manager_options *options);
void tw__worker_destroy(tw__worker *worker);

/* The worker now runs on the calling thread. */
void tw__worker_bind(tw__worker *worker);

/*
 * Takes a turn, between tw__wakeup_begin_turn() and tw__worker_sleep(). Returns true if a shutdown
 * has left the worker nothing to do.
 */
bool tw__worker_work(tw__worker *worker, bool is_for_advance);

/* Sets the alarm for the next turn. */
void tw__worker_sleep(tw__worker *worker, bool is_finished);

/* The rest is for any thread. */

/* Which of a manager's workers runs on the calling thread, or NULL. */
tw__worker *tw__worker_of_caller(tw__worker *workers, unsigned count);

/* Gives the worker a new shard to own, before any timer is in it. One thread at a time may. */
void tw__worker_add_shard(tw__worker *worker, tw__shard *shard);

/* The earliest of its shards'. */
tw__next_wake tw__worker_next_wake(const tw__worker *worker, tw_ns now);

/* Whether it has releases to run, or last calls to make. */
bool tw__worker_owes_calls(const tw__worker *worker);

/* Tells the shards that a shutdown has begun or got harsher, and wakes the worker. */
void tw__worker_note_phase(tw__worker *worker);

void tw__worker_stats(const tw__worker *worker, tw_stats *stats);

#endif
