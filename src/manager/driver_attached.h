/* The driver that runs a manager's one worker on the user's own libuv loop. */
#ifndef TICKWHEEL_MANAGER_DRIVER_ATTACHED_H
#define TICKWHEEL_MANAGER_DRIVER_ATTACHED_H

#include "core.h"

/*
 * Adds the handles, stores the manager in `*result`, and runs the start hook. Returns 0 or a
 * negative errno; then the hook has not run.
 */
int tw__attached_start(tw_manager *manager, uv_loop_t *loop, tw_manager **result);

/*
 * Closes the handles after an abort, on the loop's thread. What is left runs when they have closed,
 * or at once if a walker has seen to that already. In a forked child nothing more runs.
 */
void tw__attached_close(tw_manager *manager);

#endif
