/*
 * The life cycle of a manager: the phase of its shutdown, and what keeps that waiting. It knows
 * nothing of timers or threads. Every call is safe from any thread.
 */
#ifndef TICKWHEEL_MANAGER_LIFE_H
#define TICKWHEEL_MANAGER_LIFE_H

#include <stdatomic.h>

#include "../compiler.h"

/* A manager only ever moves down each of these two lists. */
typedef enum { PHASE_RUNNING, PHASE_JOIN, PHASE_STOP, PHASE_ABORT } tw__phase;

/* Which timers get -ECANCELED. */
typedef enum { ENDING_NONE, ENDING_NOT_BEGUN, ENDING_ALL } tw__ending;

typedef struct {
    /* Every start reads this, and almost nothing writes it. */
    _Atomic tw__phase phase;
    char apart_from_blockers[CACHE_LINE];

    /*
     * What keeps a shutdown waiting: one blocker until it begins, one for each batch on its way in,
     * and from then on each shard with foreground timers. No worker can decide alone, since a
     * callback on one may start a timer on another. Once this is 0 the manager is "drained".
     */
    atomic_size_t blockers;
    void (*on_drained)(void *context);
    void *context;
} tw__life;

/* Begins a life with its first blocker. `on_drained` is called by whoever removes the last. */
void tw__life_init(tw__life *life, void (*on_drained)(void *context), void *context);

/*
 * Moves on to `phase` unless the manager is there or beyond, and returns the phase before. The one
 * caller that gets PHASE_RUNNING must remove the first blocker.
 */
tw__phase tw__life_enter(tw__life *life, tw__phase phase);

/* Adds a blocker. Returns false if the manager is drained. */
bool tw__life_block(tw__life *life);
void tw__life_unblock(tw__life *life);

bool tw__life_is_closing(const tw__life *life);
bool tw__life_is_drained(const tw__life *life);
tw__ending tw__life_ending(const tw__life *life);

#endif
