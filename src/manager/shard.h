/*
 * A shard holds the timers that one stripe of threads has started on one worker. A timer stays in
 * its shard from its start to its call.
 *
 * Each call here takes the shard's lock and lets go of it, unless it says that it takes none. One
 * for any thread touches nothing after that, because the timer's callback may free the manager.
 */
#ifndef TICKWHEEL_MANAGER_SHARD_H
#define TICKWHEEL_MANAGER_SHARD_H

#include "turn.h"

#include "wakeup.h"

/* shard.c: a shard as a whole. */

/* Returns NULL if memory is short. */
tw__shard *tw__shard_new(tw__common *common, tw__wakeup *wakeup, unsigned number);
void tw__shard_free(tw__shard *shard);

/* These take no lock. */
uint64_t tw__shard_pending(const tw__shard *shard);
void tw__shard_add_stats(const tw__shard *shard, tw_stats *stats);

/* When a shard next needs its worker. Both may be too early, and neither is too late. */
typedef struct {
    uint64_t earliest_tick; /* on which a timer may be due */
    uint64_t wake_tick;     /* the same, or sooner if the wheel has timers to move */
} tw__next_wake;

/* This takes the lock only if the wall clock has gone back from what the shard has seen. */
tw__next_wake tw__shard_next_wake(tw__shard *shard, tw_ns now);

/* quota.c: makes room for a batch, or returns false if that would pass `max_pending`. */
bool tw__quota_take(tw__shard *shard, size_t count);
void tw__quota_give_back(tw__shard *shard, size_t count);

/* changes.c: for any thread. The public calls of the same names say what these do. */

/*
 * Starts a timer in the common case. Returns 0, -ENOMEM, or -EAGAIN if it has to go the way of a
 * batch: in a shutdown, or when the shard is short of credit or of room for releases.
 */
int tw__shard_start(tw__shard *shard, const tw_task *task, tw_id *id);

/*
 * A batch reserves all its records first, and then nothing can fail. It must block the shutdown.
 * `has_late_releases` says whether the worker is to run a release of the batch's after a cancel.
 */
int tw__shard_reserve(tw__shard *shard, size_t count, bool has_late_releases);
void tw__shard_unreserve(tw__shard *shard, size_t count);

/* Starts one of the batch's timers. Its delay counts from `since`. */
void tw__shard_start_reserved(tw__shard *shard, const tw_task *task, tw_ns since, tw_id *id);

/*
 * With `will_wait`, an answer of TW_CANCEL_RUNNING comes with a reference to the manager, and the
 * caller is then to call tw__shard_await_call().
 */
int tw__shard_cancel(tw__shard *shard, tw_id id, bool will_wait);

int tw__shard_reset(tw__shard *shard, tw_id id, tw_ns time, bool absolute);
int tw__shard_set_period(tw__shard *shard, tw_id id, tw_ns period);
int tw__shard_remaining(tw__shard *shard, tw_id id, tw_ns *remaining);

/* Returns how many timers it has shown. No lock is held while `each` runs. */
size_t tw__shard_each(tw__shard *shard, void (*each)(tw_id id, const tw_task *task, void *context),
                      void *context);

/* calls.c: expiring timers and calling them, for the worker. */

/* Timers are called in the order of their ranks. */
typedef struct {
    uint64_t tick;
    uint64_t sequence;
} tw__rank;

static inline bool rank_is_before(tw__rank a, tw__rank b)
{
    return a.tick != b.tick ? a.tick < b.tick : a.sequence < b.sequence;
}

/* Calls some of the timers up to `last`. Returns a rank that none of those left is before. */
tw__rank tw__shard_call_due(tw__shard *shard, tw__turn *turn, tw__rank last);

/* Does some of the wheel's moves. Returns false if they are done, or the lock is busy. */
bool tw__shard_move_timers(tw__shard *shard, tw__turn *turn);

/* For any other thread: returns once this timer's callback is not running. */
void tw__shard_await_call(tw__shard *shard, tw_id id);

/*
 * Maintenance. The worker's calls return false if the turn has had no time for some of the work.
 * Where the turn does not wait, they pass over a shard whose lock is busy. Questions take no lock.
 */

/* The worker comes back for maintenance no sooner than this, so that cancels share a wake-up. */
#define MAINTENANCE_DELAY TW_MS(1)

/* releases.c */
bool tw__task_has_late_release(const tw__common *common, const tw_task *task);
bool tw__shard_run_releases(tw__shard *shard, tw__turn *turn);
uint64_t tw__shard_releases_owed(const tw__shard *shard);

/* shutdown.c. From the first call on, the shard keeps a shutdown waiting for as long as it should.
 */
void tw__shard_note_phase(tw__shard *shard);
bool tw__shard_sweep(tw__shard *shard, tw__turn *turn);
bool tw__shard_is_swept(const tw__shard *shard);

/* trim.c. The time is on the steady clock, or is TW_NEVER. */
bool tw__shard_trim(tw__shard *shard, tw__turn *turn);
tw_ns tw__shard_trim_time(const tw__shard *shard);

#endif
