/* The driver that gives each worker a thread and a libuv loop of its own. */
#ifndef TICKWHEEL_MANAGER_DRIVER_THREADS_H
#define TICKWHEEL_MANAGER_DRIVER_THREADS_H

#include "core.h"

/*
 * Starts the threads, stores the manager in `*result`, and waits for the start hooks. Returns 0 or
 * a negative errno; then no hook has run, and no thread is left.
 */
int tw__threads_start(tw_manager *manager, tw_manager **result);

/* Joins the threads, once every worker but the caller's own has ended. That one is detached. */
void tw__threads_join(tw_manager *manager);

#endif
