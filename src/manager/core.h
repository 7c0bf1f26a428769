/* A manager's parts put together, which is all that its public calls share. */
#ifndef TICKWHEEL_MANAGER_CORE_H
#define TICKWHEEL_MANAGER_CORE_H

#include "manual.h"

#include "../os/fork.h"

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

/* stripes.c */

/* The stripe in which the calling thread is to start its timers. */
unsigned tw__manager_enter_stripe(tw_manager *manager);

/* A stripe's shard on a worker, which is made on first use. Returns NULL if memory is short. */
tw__shard *tw__manager_shard(tw_manager *manager, unsigned worker, unsigned stripe);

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
