/*
 * A worker's agenda: the time at which it next has to do each kind of work, and the two alarms that
 * wake it then. Any thread may ask for work. The agenda has a mutex of its own, under which no
 * other lock is taken, so a thread may ask whatever locks it holds.
 */
#ifndef TICKWHEEL_MANAGER_AGENDA_H
#define TICKWHEEL_MANAGER_AGENDA_H

#include "../os/alarm.h"

typedef enum {
    /* These times are on the manager's clock. */
    WORK_FILING,
    WORK_PASS,

    /* These are on the monotonic clock, which also runs when the manager's stands still. */
    WORK_RELEASES,
    WORK_TIDYING,
    WORK_TURN, /* something has changed that a turn must look at */

    KINDS_OF_WORK
} tw__work;

typedef struct {
    bool due[KINDS_OF_WORK];
} tw__work_due;

typedef struct {
    tw__alarm *alarm; /* NULL while there is none */
    tw_ns set_for;
    bool spent; /* it has rung, and must be set again even for the same time */
} tw__agenda_alarm;

typedef struct {
    uv_mutex_t mutex;
    tw_ns times[KINDS_OF_WORK];
    bool awake; /* the worker will look before it sleeps, so asking costs no system call */
    tw__agenda_alarm timers;
    tw__agenda_alarm chores;
} tw__agenda;

int tw__agenda_init(tw__agenda *agenda);
void tw__agenda_destroy(tw__agenda *agenda);

/* Makes sure that the work is done at `time` or before. */
void tw__agenda_ask(tw__agenda *agenda, tw__work work, tw_ns time);

/* The same, for work on the monotonic clock, `delay` from now. */
void tw__agenda_ask_within(tw__agenda *agenda, tw__work work, tw_ns delay);

/* Wakes the worker for a turn. */
void tw__agenda_ring(tw__agenda *agenda);

/*
 * Empties the agenda, and gives it alarms that are not set: one on the manager's clock, and one on
 * the monotonic clock. Either may be NULL. Those that it had are no longer touched.
 */
void tw__agenda_connect(tw__agenda *agenda, tw__alarm *timers, tw__alarm *chores);

/* The rest is for the worker's thread. `now` is the time on the manager's clock. */

bool tw__agenda_rang(const tw__agenda *agenda);

/* Begins a turn. Returns the work that is due, and takes it off the agenda. */
tw__work_due tw__agenda_wake(tw__agenda *agenda, tw_ns now);

/* Plans the next pass and sets the alarms. Returns false instead if work is due already. */
bool tw__agenda_sleep(tw__agenda *agenda, tw_ns next_pass, tw_ns now);

#endif
