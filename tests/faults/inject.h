/*
 * Makes the library's requests for resources fail, and counts what it holds. The linker routes its
 * calls here (--wrap), so the code under test is the code that ships.
 */
#ifndef TICKWHEEL_TESTS_FAULTS_INJECT_H
#define TICKWHEEL_TESTS_FAULTS_INJECT_H

#include "uv/guests.h"

typedef enum {
    FAULT_MEMORY = 1,
    FAULT_THREAD = 2,
    FAULT_TIMERFD = 4,
    FAULT_EVENTFD = 8,
    FAULT_LOOP = 16,
    FAULT_POLL = 32
} fault_kind;

/* What waking a loop takes. Without a timerfd it takes only handles that cannot fail. */
#ifdef HAS_TIMERFD
#define FAULTS_OF_AN_ALARM (FAULT_TIMERFD | FAULT_POLL)
#else
#define FAULTS_OF_AN_ALARM 0
#endif

/*
 * Calls `attempt` with its first request failing, then its second, and so on until it succeeds.
 * Each is tried alone, and again with all later requests failing too. `attempt` must return the
 * error that was injected, or 0 if none was. `after_failure` may be NULL, and runs with no faults.
 * Returns the kinds of request that were made to fail.
 */
unsigned fail_each_request(int (*attempt)(void), void (*after_failure)(void));

/*
 * Asserts that the case holds no more memory, descriptors or threads than when it began. Every case
 * begins with an open loop, which this replaces, and ends with this check.
 */
void assert_nothing_leaked(void);

#endif
