/*
 * The life cycle of a manager, and the only code that changes it: the phase of its shutdown, the
 * holds that keep it open, the places under `max_pending`, and how far its workers have come.
 * It knows nothing of timers or threads. Every call is safe from any thread.
 */
#ifndef TICKWHEEL_MANAGER_LIFE_H
#define TICKWHEEL_MANAGER_LIFE_H

#include "lock.h"

#include <tickwheel/manager.h>

/* A manager only ever moves down this list. */
typedef enum { PHASE_RUNNING, PHASE_JOIN, PHASE_STOP, PHASE_ABORT } tw__phase;

/* What one thread announces and others wait for. */
typedef enum {
    MILESTONE_LAUNCHED, /* the maker has started all the threads that it could */
    MILESTONE_READY,    /* a worker has run its start hook */
    MILESTONE_ENDED,    /* a worker has run its last user code */
    MILESTONES
} tw__milestone;

typedef struct {
    /* Every start reads these, and almost nothing writes them. */
    _Atomic tw__phase phase;
    size_t max_pending;
    void (*on_drained)(void *context);
    void *context;
    char apart_from_counts[CACHE_LINE];

    atomic_size_t places_taken; /* counted only under `max_pending` */

    /*
     * Reasons to stay open: one until a shutdown begins, one for each worker with foreground
     * timers, and one for each batch on its way in. No worker can decide alone, since a callback on
     * one may start a timer on another. Once this is 0 it stays 0, and the manager is "drained".
     */
    atomic_size_t holds;

    tw__monitor monitor;
    unsigned announcements[MILESTONES];
} tw__life;

/* Begins a life with its first hold. `on_drained` is called by whoever drops the last. */
int tw__life_init(tw__life *life, size_t max_pending, void (*on_drained)(void *context),
                  void *context);
void tw__life_destroy(tw__life *life);

/*
 * Moves on to `phase` unless the manager is there or beyond, and returns the phase before. The one
 * caller that gets PHASE_RUNNING must drop the first hold.
 */
tw__phase tw__life_enter(tw__life *life, tw__phase phase);

/* Takes a hold. Returns false if the manager is drained. */
bool tw__life_hold(tw__life *life);
void tw__life_drop_hold(tw__life *life);

/* Takes places for `count` timers. Returns false if that would pass `max_pending`. */
bool tw__life_take_places(tw__life *life, size_t count);
void tw__life_give_places(tw__life *life, size_t count);

void tw__life_announce(tw__life *life, tw__milestone milestone);

/* Waits up to `timeout` for `count` announcements of a milestone. Returns whether they came. */
bool tw__life_await(tw__life *life, tw__milestone milestone, unsigned count, tw_ns timeout);

static inline bool is_closing(const tw__life *life)
{
    return life->phase != PHASE_RUNNING;
}

static inline bool is_drained(const tw__life *life)
{
    return life->holds == 0;
}

/* Whether the shutdown, as it stands, gives -ECANCELED to a timer. */
static inline bool shutdown_ends(const tw__life *life, bool periodic_and_begun)
{
    const tw__phase phase = life->phase;

    if (phase == PHASE_RUNNING)
        return false;
    if (phase == PHASE_ABORT || is_drained(life))
        return true;
    return phase == PHASE_STOP && !periodic_and_begun;
}

#endif
