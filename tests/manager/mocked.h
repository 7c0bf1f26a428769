/* For the manager's tests that run on the mock clock, which stands still until they move it. */
#ifndef TICKWHEEL_TESTS_MANAGER_MOCKED_H
#define TICKWHEEL_TESTS_MANAGER_MOCKED_H

#include "harness.h"
#include "support/mock_clock.h"

#define MONOTONIC_START TW_SEC(1000)

static inline void start_frozen(tw_manager_options options, tw_ns wall_time)
{
    mock_clock_freeze(MONOTONIC_START, wall_time);
    start_manager(options);
}

/* Returns when the only worker has called all that is due, to show what it has not called. */
static inline void catch_up(void)
{
    assert_ends_with(start(0, 0), 1, 0);
}

#endif
