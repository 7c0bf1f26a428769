/*
 * Runs each case in a new process, which has no thread and no loop yet, and which the case may
 * change or end as it likes. There, a failed assertion aborts, so any thread may assert.
 */
#ifndef TICKWHEEL_TESTS_PROCESS_RUNNER_H
#define TICKWHEEL_TESTS_PROCESS_RUNNER_H

#include <stdbool.h>
#include <sys/types.h>

#include "support/clock.h"
#include "support/test.h"

/* How long to wait for what must happen, and how long to watch for what must not. */
#define PATIENCE TW_SEC(20)
#define A_WHILE TW_MS(20)

typedef struct {
    void (*run)(void);
    bool skipped;
} process_case;

/* The case passes if it returns and exit() then succeeds, or if it exits with 0 itself. */
#define process_test(function) process_test_unless(false, function)

/* UNDER_ASAN and UNDER_TSAN are 0 or 1, for the cases that a sanitizer cannot run. */
#define process_test_unless(skip, function)     \
    ((struct CMUnitTest){.name = #function,     \
                         .test_func = run_case, \
                         .initial_state = &(process_case){function, skip}})

void run_case(void **state);

/* Forks a child that calls `run` and then _exit(0). It does not outlive the calling thread. */
pid_t start_child(void (*run)(void));

/* Waits for a child to exit with 0. One that hangs is killed. */
void assert_ends_well(pid_t child);

/* Both of the above. */
void in_child(void (*run)(void));

#endif
