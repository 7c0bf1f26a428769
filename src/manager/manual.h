/*
 * Advancing the manual clock. It moves in rounds: every worker with work at the present time takes
 * a turn, and the clock moves on only when none has any.
 */
#ifndef TICKWHEEL_MANAGER_MANUAL_H
#define TICKWHEEL_MANAGER_MANUAL_H

#include "worker.h"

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
bool tw__manual_work(tw__manual *manual, tw__worker *worker, tw__turn *turn);

/* Call this before a cancel. If a worker makes it, an advance waits for that release too. */
void tw__manual_note_cancel(tw__manual *manual);

#endif
