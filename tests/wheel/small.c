/* The bounds that wheel.h states for TW_SMALL_WHEEL. The model checks its range and order. */
#include "fixture.h"

enum { MOST_MOVES = 20, SMALLEST_BATCH = 8 };

TEST(small_wheel_fits_in_8_kib_with_32_bit_pointers)
{
    assert_at_most(tw_wheel_size(), TW_WHEEL_MAX_SIZE);
    assert_at_most(TW_WHEEL_MAX_SIZE, sizeof(void *) == 4 ? 8 * 1024 : 11 * 1024);
}

/* With a budget of 1, each wake-up but the last is one move. */
static unsigned moves_of_a_lone_entry(fixture *f, uint64_t now, uint64_t delay)
{
    renew_wheel(f, now);
    tw_wheel_start(f->wheel, &f->single, now + delay);
    return run_to_the_end(f->wheel, 1) - 1;
}

TEST(lone_entry_moves_once_for_each_factor_of_8_in_its_delay)
{
    fixture *const f = *state;
    uint64_t random = 1;

    for (unsigned moves = 0; moves <= MOST_MOVES; moves++) {
        const uint64_t longest_delay = UINT64_C(8) << 3 * moves;

        for (unsigned i = 0; i < 20; i++)
            assert_at_most(moves_of_a_lone_entry(f, random_next(&random) / 2, longest_delay),
                           moves);
    }
    assert_int_equal(moves_of_a_lone_entry(f, 0, TW_NEVER - 1), MOST_MOVES);
}

TEST(no_tick_moves_more_than_a_seventh_of_the_entries)
{
    enum { ENTRIES = 7000 };
    static const uint64_t distances[] = {16, 100, 5000, 1 << 21, UINT64_C(1) << 40};
    fixture *const f = *state;

    for (size_t i = 0; i < ARRAY_LENGTH(distances); i++) {
        start_together(f, ENTRIES, distances[i]);
        run_until(f->wheel, distances[i] - 1, ENTRIES / 7 + SMALLEST_BATCH);
        assert_int_equal(run_to_the_end(f->wheel, ENTRIES), 1);
    }
}
