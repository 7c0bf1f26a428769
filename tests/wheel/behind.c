/* A wheel that is behind, after a jump or a spent budget: what goes first, and what stays owed. */
#include "fixture.h"

enum { BUDGET = 1024, PERIOD = 10 };

/* Returns how many calls it takes to have no work left at `now`. Nothing may expire. */
static unsigned calls_to_catch_up(tw_wheel *wheel, uint64_t now, size_t budget)
{
    size_t expiries = 0;
    unsigned calls = 1;

    for (; !tw_wheel_advance(wheel, now, budget, count_entry, &expiries); calls++)
        assert_at_most(tw_wheel_next_wake(wheel), now);
    assert_true(tw_wheel_next_wake(wheel) > now);
    assert_int_equal(expiries, 0);
    return calls;
}

/* The jumps end during a drain, when it should be over, and just before its slot is due. */
TEST(due_entry_goes_before_the_moves_that_a_jump_skipped)
{
    static const struct {
        uint64_t due, from, to;
    } jumps[] = {
        {1000, 500, 550},        {1000, 500, 767},        {1000, 512, 999},
        {190000, 60000, 100000}, {190000, 70000, 189000}, {3 << 24, 0, (3 << 24) - 1},
    };
    fixture *const f = *state;

    for (size_t i = 0; i < ARRAY_LENGTH(jumps); i++) {
        size_t expiries = 0;

        start_together(f, MILLION, jumps[i].due);
        calls_to_catch_up(f->wheel, jumps[i].from, 0);

        tw_wheel_start(f->wheel, &f->single, jumps[i].to);
        assert_false(tw_wheel_advance(f->wheel, jumps[i].to, BUDGET, count_entry, &expiries));
        assert_int_equal(expiries, 1);
        assert_false(tw_entry_pending(&f->single));
    }
}

static void beat_on_time(tw_entry *entry, void *context)
{
    fixture *const f = context;

    assert_ptr_equal(entry, &f->single);
    assert_int_equal(tw_entry_deadline(entry), tw_wheel_now(f->wheel));
    tw_wheel_start(f->wheel, entry, tw_wheel_now(f->wheel) + PERIOD);
}

/* The budget is a quarter of what the drain needs, so the wheel falls ever further behind. */
TEST(heartbeat_keeps_time_until_a_million_are_due)
{
    fixture *const f = *state;

    start_together(f, MILLION, 1000);
    tw_wheel_start(f->wheel, &f->single, PERIOD);
    for (uint64_t now = 1; now < 1000; now++)
        tw_wheel_advance(f->wheel, now, BUDGET, beat_on_time, f);
    assert_int_equal(tw_entry_deadline(&f->single), 1000);
    assert_at_most(tw_wheel_next_wake(f->wheel), 767);
}

TEST(skipped_moves_are_still_owed_and_do_not_pile_up)
{
    /* The slot drains from tick 512 to 766, and the jump skips 100 of those ticks. */
    enum { MOVES_PER_TICK = MILLION / 255 + 1, OWED_CALLS = 100 * MOVES_PER_TICK / BUDGET };
    fixture *const f = *state;
    size_t expiries = 0;

    start_together(f, MILLION, 1000);
    tw_wheel_start(f->wheel, &f->single, 1);
    assert_false(tw_wheel_advance(f->wheel, 611, 1, count_entry, &expiries));
    assert_int_equal(expiries, 1);

    assert_in_range(calls_to_catch_up(f->wheel, 611, BUDGET), OWED_CALLS, OWED_CALLS + 1);
    for (uint64_t now = 612; now < 1000; now++)
        assert_int_equal(calls_to_catch_up(f->wheel, now, MOVES_PER_TICK), 1);
    assert_true(tw_wheel_advance(f->wheel, 1000, MILLION, count_entry, &expiries));
    assert_int_equal(expiries, 1 + MILLION);
}

/* Each part is started nearer, and so lower, while the older parts are still owed. */
TEST(late_drains_keep_the_order_of_equal_deadlines)
{
    enum { PART = 2000, DUE = (3 << 24) + 70000 };
    static const uint64_t ahead[] = {DUE, 1 << 24, 100000, 60000, 4000, 400, 200, 100, 1};
    fixture *const f = *state;

    add_entries(f, ARRAY_LENGTH(ahead) * PART);

    tw_entry *next = f->entries;

    for (size_t part = 0; part < ARRAY_LENGTH(ahead); part++) {
        tw_wheel_advance(f->wheel, DUE - ahead[part], PART / 2, expect_next_entry, &next);
        for (size_t i = 0; i < PART; i++)
            tw_wheel_start(f->wheel, &f->entries[part * PART + i], DUE);
    }
    assert_true(tw_wheel_advance(f->wheel, DUE, 0, expect_next_entry, &next));
    assert_ptr_equal(next, f->entries + ARRAY_LENGTH(ahead) * PART);
}
