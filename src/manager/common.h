/*
 * What all the shards and workers of one manager have in common: its clock, its life cycle, its
 * quota and its slow hook. Every call here is safe from any thread.
 */
#ifndef TICKWHEEL_MANAGER_COMMON_H
#define TICKWHEEL_MANAGER_COMMON_H

#include "../os/thread.h"

#include "slab.h"

/*
 * sequence.c: the clock, and the sequence numbers that put the starts of different threads in
 * order. A start reads the clock anyway, so where it can, the time is its sequence number, and
 * threads write nothing that they share.
 */

typedef enum {
    SEQUENCE_BY_TIME,    /* no two reads in a row are equal */
    SEQUENCE_BY_WAITING, /* a few are, so a start lasts until the clock has moved on */
    SEQUENCE_BY_COUNTER  /* the clock is manual, or too coarse to wait for */
} tw__sequencing;

typedef struct {
    tw_clock kind;
    tw_clock steady_kind; /* measures lengths of time: `kind`, unless that can step or stand */
    tw__tick tick;
    tw__sequencing sequencing;
    bool is_usual; /* it is steady, and its time is the sequence number */

    /* The manual clock's time. On a steady clock it is that of the latest pass, at which time
     * stands still if the system's clock slips back. */
    _Atomic tw_ns reached;
    atomic_bool advancing;

    char apart_from_counter[CACHE_LINE];
    _Atomic uint64_t counter;
    char apart_from_next[CACHE_LINE];
} tw__shared_clock;

/* Sets up a clock that is all zero. Returns 0, -EINVAL or -ENOTSUP. */
int tw__shared_clock_init(tw__shared_clock *clock, tw_clock kind, tw_ns tick);

tw_ns tw__now(const tw__shared_clock *clock);
tw_ns tw__steady_now(const tw__shared_clock *clock);

/* The steady time, for a caller that has just read `now`. */
tw_ns tw__steady_at(const tw__shared_clock *clock, tw_ns now);

/* A sequence number for a caller that has just read `now`. No later caller gets the same. */
uint64_t tw__sequence_at(tw__shared_clock *clock, tw_ns now);

/* From here on no read gives less than `time`, unless the clock is the wall clock. */
void tw__shared_clock_reach(tw__shared_clock *clock, tw_ns time);

/* shutdown.c: the phase of a shutdown, and what keeps that waiting. */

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

/* A stripe is a number that keeps calling threads apart. It has one shard on each worker. */
enum { MOST_STRIPES = THRESHOLD(64, 2) };

/* quota.c: the part of `max_pending` that no shard has as its credit. */
typedef struct {
    size_t limit; /* 0 for none */

    /* While either is set, no shard uses its credit. Otherwise a gathering could miss some that
     * kept moving, and a debt would never be paid. */
    atomic_bool gathering;
    atomic_size_t debt;

    char apart_from_lock[CACHE_LINE];
    tw__lock lock; /* taken before a shard's */
    size_t unassigned;
} tw__quota;

/* turn.c: the hook of tw_manager_on_slow(). */

typedef struct {
    /* TW_NEVER if there is no hook. Workers read this first, so only a slow call takes a lock. */
    _Atomic tw_ns threshold;

    tw__monitor *monitor; /* guards the rest */
    tw_slow_fn on_slow;
    void *context;
    uint64_t replacements;
    unsigned running;          /* calls of this hook */
    unsigned replaced_running; /* calls of those before it */
} tw__slow_hook;

/* With `wait`, this returns only when the hook that it replaces is not running. */
void tw__slow_hook_set(tw__slow_hook *hook, tw_ns threshold, tw_slow_fn on_slow, void *context,
                       bool wait);

typedef struct tw__shard tw__shard;

typedef struct {
    tw__id_key id_key;
    bool releases_on_worker; /* all of them, since the worker is the user's loop */
    tw__shared_clock clock;
    tw__slow_hook slow_hook;
    tw__life life;
    tw__quota quota;

    /* By their numbers. Each is NULL until a thread needs it, and makes it under the monitor. */
    char apart_from_quota[CACHE_LINE];
    _Atomic(tw__shard *) shards[MOST_SHARDS];

    /* The user has one, as has each worker's loop, and each batch, run or wait in progress. So a
     * callback may free the manager, and the memory goes when the last of them is done. */
    char apart_from_shards[CACHE_LINE];
    atomic_uint references;
    tw__lock unref_lock; /* only so that a program's ThreadSanitizer sees who is last */

    /* For all that is rare. It is taken before any other lock. */
    tw__monitor monitor;
} tw__common;

#endif
