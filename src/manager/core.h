/* A manager's parts put together, which is all that its public calls share. */
#ifndef TICKWHEEL_MANAGER_CORE_H
#define TICKWHEEL_MANAGER_CORE_H

#include "worker.h"

/*
 * manual.c: advancing the manual clock. It moves in rounds: every worker with work at the present
 * time takes a turn, and the clock moves on only when none has any.
 */

/* It begins all zero, but for the workers. */
typedef struct {
    tw__worker *workers;
    unsigned worker_count;

    /* The next round is to wait for the releases that the workers owe. */
    atomic_bool awaits_releases;

    /* The manager's monitor guards the rest. */
    tw_ns target;
    unsigned workers_in_round;
    struct {
        bool in_turn;
        bool turn_requested;
        bool finished;
    } states[TW_MAX_WORKERS];
} tw__manual;

/*
 * Returns when all that was due has run. Advances from several threads take turns. If the caller is
 * the only worker, it passes that as `own`, and makes the calls itself.
 */
void tw__manual_advance(tw__manual *manual, tw_ns by, tw__worker *own);

/* tw__worker_work() on the manual clock. The turn is an advance's if one is waiting for it. */
bool tw__manual_work(tw__manual *manual, tw__worker *worker);

/* Call this before a cancel. If a worker makes it, an advance waits for that release too. */
void tw__manual_note_cancel(tw__manual *manual);

/* What the threads of one stripe share. Each is a cache line of its own. */
typedef struct {
    _Atomic uint64_t last_thread;
    atomic_uint next_worker; /* for a timer with no key */
    char apart_from_next[CACHE_LINE - 12];
} tw__stripe;

struct tw_manager {
    /* Fixed once the manager is made. */
    tw_manager_options options; /* with the defaults filled in */
    unsigned stripe_count;      /* a power of two */
    unsigned fork_count;
    const tw__driver *driver;

    tw__common common;
    unsigned announcements[MILESTONES]; /* under the monitor */
    _Atomic uint64_t refused;
    atomic_bool threads_joined;

    /* On the user's loop: the thread that is in a run, a hook or an advance, or 0. */
    _Atomic uint64_t occupant;
    atomic_bool finish_owed; /* it is to finish the worker before it leaves */
    atomic_bool has_finished;

    char apart_from_stripes[CACHE_LINE];
    tw__stripe stripes[MOST_STRIPES];
    tw__manual manual;
    char apart_from_workers[CACHE_LINE];
    tw__worker workers[];
};

static inline tw__worker *own_worker(tw_manager *manager)
{
    return tw__worker_of_caller(manager->workers, manager->options.workers);
}

static inline bool has_own_threads(const tw_manager *manager)
{
    return manager->driver->join != NULL;
}

static inline bool is_polled(const tw__driver *driver)
{
    return driver->join == NULL && driver->close == NULL;
}

/* In a forked child a manager has no workers, and any of its locks may be held for ever. */
static inline bool is_inherited(const tw_manager *manager)
{
    return manager->fork_count != tw__fork_count();
}

#endif
