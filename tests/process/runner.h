/*
 * Runs each case in a new process, which the case may change or end as it likes. It passes if it
 * returns and exit() then succeeds, or if it exits with 0 itself. A failed assertion aborts, so any
 * thread may assert.
 *
 * A case's tag is the mask of the drivers to run it with, by default THREADED. Its process has no
 * thread yet, and an open loop only for ATTACHED.
 */
#ifndef TICKWHEEL_TESTS_PROCESS_RUNNER_H
#define TICKWHEEL_TESTS_PROCESS_RUNNER_H

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "uv/guests.h"

/* UNDER_ASAN and UNDER_TSAN are 0 or 1, for the cases that a sanitizer cannot run. */
#define UNDER_A_SANITIZER (UNDER_ASAN + UNDER_TSAN > 0)

/* Ends the case as skipped, if the condition holds. */
void skip_if(bool condition);

/* Forks a child that calls `run` and then _exit(0), and waits for it to exit with 0. */
void in_child(void (*run)(void));

pthread_t start_thread(void *(*run)(void *), void *argument);

/* The descriptors that an exec would leave open. */
unsigned count_inheritable(void);

#endif
