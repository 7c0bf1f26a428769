/*
 * A turn is all that a worker does between two looks at its I/O: a pass over the timers that are
 * due, and then maintenance, which is releases, a shutdown's last calls, and giving memory back.
 * The worker hands its turn to each shard that has work. All the user's code is called from here.
 */
#ifndef TICKWHEEL_MANAGER_TURN_H
#define TICKWHEEL_MANAGER_TURN_H

#include "common.h"

#include "../base/stats.h"

/* The callback or release that is running, for any thread to read. */
typedef struct {
    /* Odd while a call is running. A reader that finds it unchanged has read one call's fields. */
    tw__counter version;
    _Atomic(void (*)(void)) callback;
    _Atomic(void *) data;
    tw__counter id;
    tw__counter began; /* on the steady clock */
} tw__watch;

/* Each worker has one, which it uses for all its turns. */
typedef struct {
    tw__common *common;
    tw_event event; /* of the call that is being made */

    /* The latest read of the clock. Nothing that takes long has been done since. */
    tw_ns now;
    tw_ns steady_now;

    tw_ns deadline;  /* on the steady clock */
    bool must_yield; /* a callback was slow, or the wall clock has stepped back */

    bool
        is_for_advance; /* of the manual clock: only then are timers called, and all releases run */
    bool waits;         /* for every lock, since an advance or the end of a shutdown waits too */
    size_t callbacks;
    size_t releases;

    tw__watch watch;
    tw__call_stats stats;
} tw__turn;

static inline bool turn_has_time(const tw__turn *turn)
{
    return turn->steady_now < turn->deadline && !turn->must_yield;
}

/* Notes a read of the manager's clock, or makes one. */
void tw__turn_note_time(tw__turn *turn, tw_ns now);
void tw__turn_read_clock(tw__turn *turn);

/* Makes the call that `event` describes. Returns true if the callback has ended its timer. */
bool tw__turn_call(tw__turn *turn, tw_task_fn fn, void *data);

void tw__turn_release(tw__turn *turn, const tw__release *release);

/* For any thread: describes the call that is running, or returns false. It never waits. */
bool tw__turn_running(const tw__turn *turn, tw_slow_call *call);

#endif
