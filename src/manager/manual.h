/*
 * The manual clock across workers. It moves in steps: every worker with work at the present time
 * takes a turn, and the clock moves on only when none has any. Its mutex is taken before a worker's
 * lock.
 */
#ifndef TICKWHEEL_MANAGER_MANUAL_H
#define TICKWHEEL_MANAGER_MANUAL_H

#include "worker.h"

typedef struct {
    tw__worker *workers;
    unsigned worker_count;

    /* Only the advance in progress writes these. */
    _Atomic tw_ns now;
    atomic_bool advancing;

    /* The next look over the workers is to wait for the releases that they owe. */
    atomic_bool awaits_releases;

    /* Tells a look over the workers whether one of them acted meanwhile. */
    atomic_uint turns_ended;

    tw__monitor monitor;
    tw_ns target;
    unsigned workers_stepping;
} tw__manual_clock;

int tw__manual_init(tw__manual_clock *clock, tw__worker *workers, unsigned worker_count);
void tw__manual_destroy(tw__manual_clock *clock);

/* Returns when all that was due has run. Advances from several threads take turns. */
void tw__manual_advance(tw__manual_clock *clock, tw_ns by);

/* Reports that a worker has had the turn that was requested. No lock may be held. */
void tw__manual_step_done(tw__manual_clock *clock, const tw__worker *worker);

#endif
