/* For the manager's tests that run on the mock clock. */
#ifndef TICKWHEEL_TESTS_MANAGER_MOCKED_H
#define TICKWHEEL_TESTS_MANAGER_MOCKED_H

#include "drivers.h"
#include "support/mock_clock.h"

#define MONOTONIC_START TW_SEC(1000)
#define NOON (MOCK_YEAR_2030 + 12 * AN_HOUR)

/* Makes the manager on a clock that stands still at those times until the test moves it. */
static inline void start_frozen(tw_clock clock, unsigned workers)
{
    mock_clock_freeze(MONOTONIC_START, NOON);
    start_manager((tw_manager_options){.clock = clock, .workers = workers});
}

static inline int reset_and_stall(void *id)
{
    mock_clock_on_next_read(wait_at_gate);
    return tw_manager_reset(manager, *(const tw_id *)id, AN_HOUR);
}

/*
 * Returns while another thread is held at the gate in a reset of this timer. A reset reads the
 * clock under its shard's lock, so that thread holds the lock as if it had been preempted.
 */
static inline void stall_in_shard_of(tw_id *id)
{
    call_aside(reset_and_stall, id);
    await_count(&counted.at_the_gate, 1);
}

#endif
