/*
 * A shard is the part of a worker that belongs to one lane, and so as a rule to one calling thread:
 * the memory of that lane's timers, and the lists in which they wait for the worker.
 *
 * A new timer is only staged here. If it is cancelled before the worker has a reason to file it,
 * as most deadlines are, then neither call has written anything outside the shard.
 *
 * Hold the shard's lock for every call but tw__shard_new() and tw__shard_free().
 */
#ifndef TICKWHEEL_MANAGER_SHARD_H
#define TICKWHEEL_MANAGER_SHARD_H

#include "agenda.h"
#include "life.h"
#include "slab.h"
#include "tally.h"

/*
 * At these lengths the caller does the worker's job for it, so that the lists stay bounded however
 * busy the worker is.
 */
enum { MOST_STAGED = THRESHOLD(4096, 3), MOST_CANCELLED = THRESHOLD(1024, 2) };

/* Cancels within this time share one wake-up for their releases, instead of costing one each. */
#define RELEASE_DELAY TW_MS(1)

/* Memory that is not reused within this time goes back to the system. */
#define TIDYING_DELAY THRESHOLD(TW_SEC(1), TW_US(200))

typedef struct {
    char apart_from_block_before[CACHE_LINE];
    tw__lock lock;
    tw__agenda *agenda;
    tw__life *life;
    tw_ns tick;
    tw__slab slab;

    /* Staged timers, in the order of their stamps. */
    tw__slot *oldest;
    tw__slot *newest;
    size_t staged;

    /* A filing reads these two without the lock, to choose its cut and to pass idle shards by. */
    _Atomic uint64_t last_stamp; /* given since the last filing, or 0 */
    _Atomic tw_ns file_by;       /* the earliest filing that the agenda has been asked for */

    tw__slot_list to_unfile;  /* cancelled, but still in the worker's queue */
    tw__slot_list to_release; /* parcels, from timers that were cancelled while staged */
    bool releases_asked;      /* the agenda has been told, and need not be told again */
    bool tidying_asked;

    tw__count started;
    tw__count started_on_workers; /* see chores.c */
    tw__count cancelled;
    char apart_from_block_after[CACHE_LINE];
} tw__shard;

/* One reading of the manager's clock, which a start or a whole batch counts from. */
typedef struct {
    tw_ns now;
    uint64_t stamp;  /* more than that of any start that had ended by then, and never 0 */
    bool on_worker;  /* the caller is a worker, though perhaps another manager's */
    bool in_advance; /* the caller is a worker, and the manual clock is waiting for it */
} tw__moment;

typedef enum {
    CANCEL_DONE,
    CANCEL_DONE_BUT_UNFILE, /* the caller is to unfile the shard's cancelled timers now */
    CANCEL_FOUND_RUNNING,   /* nothing was done: this needs the worker's lock */
    CANCEL_FOUND_NOTHING
} tw__cancel_outcome;

/* Returns NULL if memory is short. */
tw__shard *tw__shard_new(tw__agenda *agenda, tw__life *life, tw_ns tick, tw_id shard_id,
                         tw_id generation_step);
void tw__shard_free(tw__shard *shard);

/* Stages a timer in a slot that the caller has reserved, and returns its id. */
tw_id tw__shard_stage(tw__shard *shard, const tw_task *task, const tw__moment *moment);

tw__cancel_outcome tw__shard_cancel(tw__shard *shard, tw_id id);

/*
 * Gives up the staged timers whose stamps are at most `cut`, and marks them as filed. Returns the
 * oldest, from which `staged.newer` leads to the rest, or NULL.
 */
tw__slot *tw__shard_take_staged(tw__shard *shard, uint64_t cut);

/* Takes back the slots of ended timers, and empties the list. */
void tw__shard_recycle(tw__shard *shard, tw__slot_list *spent);

/* Ends a tidying: as tw__slab_trim(). If that reaches `limit`, it must be called again. */
size_t tw__shard_trim(tw__shard *shard, tw__slot **blocks, size_t limit);

#endif
