/* A manager's parts put together, which is all that the drivers and the public calls share. */
#ifndef TICKWHEEL_MANAGER_CORE_H
#define TICKWHEEL_MANAGER_CORE_H

#include "lanes.h"
#include "manual.h"

#include "../os/process.h"

struct tw_manager {
    /* Fixed once the manager is made. */
    tw_manager_options options; /* with the defaults filled in */
    tw__worker_setup setup;
    unsigned fork_count;
    bool clock_gives_stamps;
    bool attached;
    void *driver; /* one block, which is freed with the manager */

    tw__life life;
    tw__manual_clock manual;
    _Atomic uint64_t stamps_given; /* when the clock gives none */
    _Atomic uint64_t refused;

    /* The user has one, as has each worker's loop and each shutdown or advance in progress. So a
     * callback may free the manager, and the memory goes when the last of them is done with it. */
    atomic_uint references;

    tw__lanes lanes;
    char apart_from_workers[CACHE_LINE];
    tw__worker workers[];
};

/* Makes a manager with one reference and no driver. Returns 0 or a negative errno. */
int tw__core_new(tw_manager **manager, const tw_manager_options *options);

void tw__core_retain(tw_manager *manager);
void tw__core_release(tw_manager *manager);

/* Begins a shutdown, or makes it harsher. It waits for no user code. */
void tw__core_enter_phase(tw_manager *manager, tw__phase phase);

/* The worker whose thread this is, or NULL. */
tw__worker *tw__core_own_worker(tw_manager *manager);

/* Runs `on_worker_start` or `on_worker_stop`, if it is set. */
void tw__core_run_hook(const tw_manager *manager, const tw__worker *worker, tw_worker_fn hook);

/* In a forked child a manager has no workers, and any of its locks may be held for ever. */
static inline bool is_inherited(const tw_manager *manager)
{
    return manager->fork_count != tw__fork_count();
}

static inline bool is_manual(const tw_manager *manager)
{
    return manager->options.clock == TW_CLOCK_MANUAL;
}

/* Whether the manual clock is waiting for the calling thread to end its turn. */
static inline bool is_in_advance(tw_manager *manager)
{
    return is_manual(manager) && manager->manual.advancing && tw__core_own_worker(manager) != NULL;
}

static inline bool all_zero(const uint64_t *words, size_t bytes)
{
    uint64_t bits = 0;

    for (size_t i = 0; i < bytes / sizeof *words; i++)
        bits |= words[i];
    return bits == 0;
}

#endif
