/* Runs a wheel as a tickless loop would, and fails if a wake-up has more work than its budget. */
#ifndef TICKWHEEL_TESTS_WHEEL_SLEEPER_H
#define TICKWHEEL_TESTS_WHEEL_SLEEPER_H

#include <tickwheel/wheel.h>

#include "support/test.h"

static inline void expect_on_time(tw_entry *entry, void *wheel)
{
    if (tw_entry_deadline(entry) != tw_wheel_now(wheel))
        fail_msg("an entry missed its tick");
}

/* Sleeps from one wake-up to the next until `until`, each within `budget`. Returns how many. */
static inline unsigned run_until(tw_wheel *wheel, uint64_t until, size_t budget)
{
    unsigned wakeups = 0;

    for (; tw_wheel_next_wake(wheel) <= until; wakeups++)
        assert_true(
            tw_wheel_advance(wheel, tw_wheel_next_wake(wheel), budget, expect_on_time, wheel));
    return wakeups;
}

static inline unsigned run_to_the_end(tw_wheel *wheel, size_t budget)
{
    const unsigned wakeups = run_until(wheel, TW_NEVER - 1, budget);

    assert_int_equal(tw_wheel_count(wheel), 0);
    return wakeups;
}

#endif
