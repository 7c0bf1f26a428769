/*
 * The drivers that run a manager on other threads than the test's. A program's argument picks one:
 *
 *     threads    the manager's own workers
 *     attached   a libuv loop on a thread of the test's
 *     polled     a plain loop on such a thread, by the descriptor if there is one, else as below
 *     timeout    that loop, by the timeout and the wake hook
 */
#ifndef TICKWHEEL_TESTS_MANAGER_DRIVERS_H
#define TICKWHEEL_TESTS_MANAGER_DRIVERS_H

#include "harness.h"

/* Other work on a worker's loop. It returns false when it has ended. */
typedef bool (*loop_work)(void);

/* Has the only worker's loop do `work` before each look at its I/O, and not sleep meanwhile. */
void keep_loop_busy(loop_work work);

#endif
