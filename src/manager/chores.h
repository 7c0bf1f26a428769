/*
 * The user code of a turn that waits for no deadline: releases of cancelled timers, and the last
 * calls of a shutdown. Hold the worker's lock, which is dropped meanwhile.
 */
#ifndef TICKWHEEL_MANAGER_CHORES_H
#define TICKWHEEL_MANAGER_CHORES_H

#include "worker.h"

typedef enum { SWEEP_WAS_QUICK, SWEEP_WAS_SLOW } tw__sweep_result;

/* Goes on with the search for timers that the shutdown ends, and stops after a slow callback. */
tw__sweep_result tw__sweep(tw__worker *worker);

/* Runs this turn's share of `to_release`, or all that is in it now. */
void tw__run_releases(tw__worker *worker, bool all);

#endif
