/* For the programs in which the test's own thread runs the manager's loop. */
#ifndef TICKWHEEL_TESTS_MANAGER_USERS_LOOP_H
#define TICKWHEEL_TESTS_MANAGER_USERS_LOOP_H

#include "harness.h"

/* One iteration that does not sleep. Returns false once the manager has left the loop. */
bool run_loop_once(void);

static inline void run_until(const atomic_uint *count)
{
    assert_eventually(!run_loop_once() || *count > 0);
    assert_int_not_equal(*count, 0);
}

static inline void run_to_the_end(void)
{
    assert_eventually(!run_loop_once());
}

#endif
