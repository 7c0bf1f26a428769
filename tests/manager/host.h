/* A program's own thread and loop, for a manager to be attached to. There is one at a time. */
#ifndef TICKWHEEL_TESTS_MANAGER_HOST_H
#define TICKWHEEL_TESTS_MANAGER_HOST_H

#include <tickwheel/manager.h>

/* Starts the thread, and returns what tw_manager_attach() answered there. */
int host_attach(tw_manager **manager, const tw_manager_options *options);

/*
 * Frees the manager on that thread, closes the test's handles, and waits for the loop to end.
 * Returns what uv_loop_close() answered.
 */
int host_free(void);

#endif
