/* No stall and few wake-ups. Work is counted through the budget, so no test here reads a clock. */
#include <tickwheel/wheel.h>

#include "support/random.h"
#include "support/test.h"

enum { MILLION = 1000000, SPREAD = 30000, TICK_BUDGET = 16000 };

static tw_entry entries[MILLION];

static void expect_on_time(tw_entry *entry, void *wheel)
{
    if (tw_entry_deadline(entry) != tw_wheel_now(wheel))
        fail_msg("an entry missed its tick");
}

/* Sleeps from one wake-up to the next until `until`, each within `budget`. Returns how many. */
static unsigned run_until(tw_wheel *wheel, uint64_t until, size_t budget)
{
    unsigned wakeups = 0;

    for (; tw_wheel_next_wake(wheel) <= until; wakeups++)
        assert_true(
            tw_wheel_advance(wheel, tw_wheel_next_wake(wheel), budget, expect_on_time, wheel));
    return wakeups;
}

static unsigned run_to_the_end(tw_wheel *wheel, size_t budget)
{
    const unsigned wakeups = run_until(wheel, TW_NEVER - 1, budget);

    assert_int_equal(tw_wheel_count(wheel), 0);
    tw_wheel_free(wheel);
    return wakeups;
}

/* Deadlines rise with the address, which spares the test most of its cache misses. */
static uint64_t crowd_deadline(uint64_t first, uint64_t spread, size_t index)
{
    return first + index * spread / MILLION;
}

static tw_wheel *start_crowd(uint64_t now, uint64_t ahead, uint64_t spread)
{
    tw_wheel *const wheel = tw_wheel_new(now);

    for (size_t i = 0; i < MILLION; i++)
        tw_wheel_start(wheel, &entries[i], crowd_deadline(now + ahead, spread, i));
    return wheel;
}

static void extend_crowd(tw_wheel *wheel, uint64_t first)
{
    for (size_t i = 0; i < MILLION; i++)
        tw_wheel_extend(wheel, &entries[i], crowd_deadline(first, SPREAD, i));
}

static const uint64_t distances[] = {20000, 300000, (1 << 25) - SPREAD / 2, UINT64_C(1) << 32};

static void million_close_deadlines_never_stall_a_tick(void **state)
{
    for (size_t i = 0; i < ARRAY_LENGTH(distances); i++)
        run_to_the_end(start_crowd(i * 12345, distances[i], SPREAD), TICK_BUDGET);
}

static void million_extended_deadlines_never_stall_a_tick(void **state)
{
    for (size_t i = 0; i < ARRAY_LENGTH(distances); i++) {
        tw_wheel *const wheel = start_crowd(0, 10000, 1);

        extend_crowd(wheel, distances[i]);
        run_to_the_end(wheel, TICK_BUDGET);
    }
}

/* Most of the crowd has reached level 0 by then, where a lazy extend would pile them up. */
static void extending_at_the_last_moment_never_stalls_a_tick(void **state)
{
    tw_wheel *const wheel = start_crowd(0, 20000, 1);

    run_until(wheel, 19900, TICK_BUDGET);
    extend_crowd(wheel, 50000);
    run_to_the_end(wheel, TICK_BUDGET);
}

static void cancelled_entries_do_not_hurry_the_rest(void **state)
{
    enum { KEPT = 200000 };
    tw_wheel *const wheel = tw_wheel_new(0);

    /* One slot's count says five times what it holds. */
    for (size_t i = 0; i < MILLION; i++)
        tw_wheel_start(wheel, &entries[i], 10240 + i % 256);
    for (size_t i = KEPT; i < MILLION; i++)
        tw_wheel_cancel(wheel, &entries[i]);
    run_to_the_end(wheel, KEPT / 250);
}

static void batch_cut_short_is_not_owed_by_the_next_slot(void **state)
{
    tw_wheel *const wheel = start_crowd(0, 10240, 256);

    assert_false(tw_wheel_advance(wheel, tw_wheel_next_wake(wheel), 1, expect_on_time, wheel));
    for (size_t i = 0; i < 5000; i++)
        tw_wheel_start(wheel, &entries[i], 20480 + i % 256);
    for (size_t i = 5000; i < MILLION; i++)
        tw_wheel_cancel(wheel, &entries[i]);
    run_to_the_end(wheel, 256);
}

static void expect_next_entry(tw_entry *entry, void *context)
{
    tw_entry **const next = context;

    if (entry != (*next)++)
        fail_msg("an entry was out of turn");
}

/* The older half drains from level 2 for as long as it may, and must not overtake the newer. */
static void crowd_on_two_levels_keeps_its_order(void **state)
{
    const uint64_t level_2_slot = 65536;
    tw_wheel *const wheel = tw_wheel_new(0);
    tw_entry *next = entries;

    for (size_t i = 0; i < MILLION; i++) {
        if (i == MILLION / 2)
            run_until(wheel, level_2_slot, 0);
        tw_wheel_start(wheel, &entries[i], 2 * level_2_slot);
    }
    tw_wheel_advance(wheel, 2 * level_2_slot, 0, expect_next_entry, &next);
    assert_ptr_equal(next, entries + MILLION);
    tw_wheel_free(wheel);
}

static void lone_entry_is_reached_within_12_wakeups(void **state)
{
    uint64_t random = 1;

    for (unsigned bits = 1; bits <= 63; bits++) {
        const uint64_t now = random_next(&random) >> (1 + random_below(&random, 63));
        const uint64_t deadline = now + (random_next(&random) >> (64 - bits));
        tw_wheel *const wheel = tw_wheel_new(now);

        /* Neither what was cancelled nor where the entry was first filed may add to it. */
        for (unsigned i = 1; i < 1000; i++)
            tw_wheel_start(wheel, &entries[i], now + (random_next(&random) >> (1 + i % 63)));
        tw_wheel_start(wheel, &entries[0], now + (deadline - now) / 3);
        tw_wheel_extend(wheel, &entries[0], deadline);
        for (unsigned i = 1; i < 1000; i++)
            tw_wheel_cancel(wheel, &entries[i]);

        assert_in_range(run_to_the_end(wheel, 0), 1, 12);
    }
}

static void small_crowd_costs_few_wakeups(void **state)
{
    tw_wheel *const wheel = tw_wheel_new(0);

    /* Two batches on each of two levels, and the expiry. */
    for (size_t i = 0; i < 500; i++)
        tw_wheel_start(wheel, &entries[i], 3600000);
    assert_int_equal(run_to_the_end(wheel, 0), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(million_close_deadlines_never_stall_a_tick),
        cmocka_unit_test(million_extended_deadlines_never_stall_a_tick),
        cmocka_unit_test(extending_at_the_last_moment_never_stalls_a_tick),
        cmocka_unit_test(cancelled_entries_do_not_hurry_the_rest),
        cmocka_unit_test(batch_cut_short_is_not_owed_by_the_next_slot),
        cmocka_unit_test(crowd_on_two_levels_keeps_its_order),
        cmocka_unit_test(lone_entry_is_reached_within_12_wakeups),
        cmocka_unit_test(small_crowd_costs_few_wakeups),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
