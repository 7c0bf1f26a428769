/* No stall and few wake-ups. Work is counted through the budget, so no test here reads a clock. */
#include "fixture.h"

enum { SPREAD = 30000, TICK_BUDGET = 16000 };

/* Deadlines rise with the address, which spares the test most of its cache misses. */
static uint64_t nth_deadline(uint64_t first, uint64_t spread, size_t index)
{
    return first + index * spread / MILLION;
}

static void start_million(fixture *f, uint64_t now, uint64_t ahead, uint64_t spread)
{
    renew_wheel(f, now);
    add_entries(f, MILLION);
    for (size_t i = 0; i < MILLION; i++)
        tw_wheel_start(f->wheel, &f->entries[i], nth_deadline(now + ahead, spread, i));
}

static void extend_million(fixture *f, uint64_t first)
{
    for (size_t i = 0; i < MILLION; i++)
        tw_wheel_extend(f->wheel, &f->entries[i], nth_deadline(first, SPREAD, i));
}

static const uint64_t distances[] = {20000, 300000, (1 << 25) - SPREAD / 2, UINT64_C(1) << 32};

TEST(million_close_deadlines_never_stall_a_tick)
{
    fixture *const f = *state;

    for (size_t i = 0; i < ARRAY_LENGTH(distances); i++) {
        start_million(f, i * 12345, distances[i], SPREAD);
        run_to_the_end(f->wheel, TICK_BUDGET);
    }
}

TEST(million_extended_deadlines_never_stall_a_tick)
{
    fixture *const f = *state;

    for (size_t i = 0; i < ARRAY_LENGTH(distances); i++) {
        start_million(f, 0, 10000, 1);
        extend_million(f, distances[i]);
        run_to_the_end(f->wheel, TICK_BUDGET);
    }
}

/* Most entries have reached level 0 by then, where a lazy extend would pile them up. */
TEST(extending_at_the_last_moment_never_stalls_a_tick)
{
    fixture *const f = *state;

    start_million(f, 0, 20000, 1);
    run_until(f->wheel, 19900, TICK_BUDGET);
    extend_million(f, 50000);
    run_to_the_end(f->wheel, TICK_BUDGET);
}

TEST(cancelled_entries_do_not_hurry_the_rest)
{
    enum { KEPT = 200000 };
    fixture *const f = *state;

    add_entries(f, MILLION);

    /* One slot's count says five times what it holds. */
    for (size_t i = 0; i < MILLION; i++)
        tw_wheel_start(f->wheel, &f->entries[i], 10240 + i % 256);
    for (size_t i = KEPT; i < MILLION; i++)
        tw_wheel_cancel(f->wheel, &f->entries[i]);
    run_to_the_end(f->wheel, KEPT / 250);
}

TEST(batch_cut_short_is_not_owed_by_the_next_slot)
{
    fixture *const f = *state;

    start_million(f, 0, 10240, 256);
    assert_false(
        tw_wheel_advance(f->wheel, tw_wheel_next_wake(f->wheel), 1, expect_on_time, f->wheel));
    for (size_t i = 0; i < 5000; i++)
        tw_wheel_start(f->wheel, &f->entries[i], 20480 + i % 256);
    for (size_t i = 5000; i < MILLION; i++)
        tw_wheel_cancel(f->wheel, &f->entries[i]);
    run_to_the_end(f->wheel, 256);
}

/* The older half drains from level 2 for as long as it may, and must not overtake the newer. */
TEST(equal_deadlines_on_two_levels_keep_their_order)
{
    const uint64_t level_2_slot = 65536;
    fixture *const f = *state;

    add_entries(f, MILLION);

    tw_entry *next = f->entries;

    for (size_t i = 0; i < MILLION; i++) {
        if (i == MILLION / 2)
            run_until(f->wheel, level_2_slot, 0);
        tw_wheel_start(f->wheel, &f->entries[i], 2 * level_2_slot);
    }
    tw_wheel_advance(f->wheel, 2 * level_2_slot, 0, expect_next_entry, &next);
    assert_ptr_equal(next, f->entries + MILLION);
}

TEST(lone_entry_is_reached_within_12_wakeups)
{
    uint64_t random = 1;
    fixture *const f = *state;

    for (unsigned bits = 1; bits <= 63; bits++) {
        const uint64_t now = random_next(&random) >> (1 + random_below(&random, 63));
        const uint64_t deadline = now + (random_next(&random) >> (64 - bits));

        renew_wheel(f, now);
        add_entries(f, 1000);

        /* Neither what was cancelled nor where the entry was first put may add to it. */
        for (unsigned i = 1; i < 1000; i++)
            tw_wheel_start(f->wheel, &f->entries[i], now + (random_next(&random) >> (1 + i % 63)));
        tw_wheel_start(f->wheel, &f->entries[0], now + (deadline - now) / 3);
        tw_wheel_extend(f->wheel, &f->entries[0], deadline);
        for (unsigned i = 1; i < 1000; i++)
            tw_wheel_cancel(f->wheel, &f->entries[i]);

        assert_in_range(run_to_the_end(f->wheel, 0), 1, 12);
    }
}

TEST(few_equal_deadlines_cost_few_wakeups)
{
    fixture *const f = *state;

    /* Two batches on each of two levels, and the expiry. */
    start_together(f, 500, 3600000);
    assert_int_equal(run_to_the_end(f->wheel, 0), 5);
}

TEST(large_wheel_moves_a_quarter_as_many_in_one_wakeup)
{
    fixture *const f = *state;

    start_together(f, 32768, TW_NEVER);
    for (size_t i = 0; i < 256; i++)
        tw_wheel_start(f->wheel, &f->entries[i], 10000);
    assert_int_equal(run_until(f->wheel, 9999, 64), 4);
}
