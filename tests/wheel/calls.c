/* What the model cannot show, and the edges at which other wheels have failed. */
#include <string.h>

#include "fixture.h"

/* Advances with no budget, and returns how many entries expired. */
static size_t expire_until(tw_wheel *wheel, uint64_t now)
{
    size_t expiries = 0;

    assert_true(tw_wheel_advance(wheel, now, 0, count_entry, &expiries));
    return expiries;
}

static void start_each(fixture *f, const uint64_t *deadlines, size_t count)
{
    add_entries(f, count);
    for (size_t i = count; i-- > 0;)
        tw_wheel_start(f->wheel, &f->entries[i], deadlines[i]);
}

TEST(crossing_any_power_of_two_fires_on_time)
{
    fixture *const f = *state;

    for (uint64_t edge = 2; edge != 0; edge *= 2) {
        renew_wheel(f, edge - 1);
        tw_wheel_start(f->wheel, &f->single, edge);
        assert_int_equal(expire_until(f->wheel, edge - 1), 0);
        assert_int_equal(expire_until(f->wheel, edge), 1);
    }
}

TEST(one_jump_fires_everything_in_order)
{
    fixture *const f = *state;

    start_each(f, (uint64_t[]){5, 300, 70000, UINT64_C(1) << 40}, 4);

    tw_entry *next = f->entries;

    assert_true(tw_wheel_advance(f->wheel, UINT64_C(1) << 50, 0, expect_next_entry, &next));
    assert_ptr_equal(next, f->entries + 4);
}

static void restart_now(tw_entry *entry, void *wheel)
{
    tw_wheel_start(wheel, entry, 0);
}

TEST(entry_started_by_a_callback_waits_for_the_next_advance)
{
    fixture *const f = *state;

    tw_wheel_start(f->wheel, &f->single, 5);
    assert_true(tw_wheel_advance(f->wheel, 100, 2, restart_now, f->wheel));
    assert_int_equal(tw_wheel_next_wake(f->wheel), 100);
    assert_int_equal(expire_until(f->wheel, 100), 1);
}

TEST(entry_restarted_during_clear_stays_pending)
{
    fixture *const f = *state;

    tw_wheel_start(f->wheel, &f->single, 100000);
    tw_wheel_clear(f->wheel, restart_now, f->wheel);
    assert_int_equal(expire_until(f->wheel, 0), 1);
}

static void extend_the_other(tw_entry *entry, void *context)
{
    fixture *const f = context;

    assert_int_not_equal(tw_entry_deadline(entry), 9000);
    tw_wheel_extend(f->wheel, &f->entries[entry == f->entries], 9000);
}

TEST(entry_extended_during_clear_stays_pending_on_any_level)
{
    fixture *const f = *state;

    for (uint64_t deadline = 20; deadline <= 2000; deadline *= 100) {
        start_together(f, 2, deadline);
        tw_wheel_clear(f->wheel, extend_the_other, f);
        assert_int_equal(expire_until(f->wheel, 8999), 0);
        assert_int_equal(expire_until(f->wheel, 9000), 1);
    }
}

TEST(budget_counts_moves_as_well_as_expiries)
{
    fixture *const f = *state;
    size_t expiries = 0;
    unsigned calls = 1;

    /* Each of these moves down one level, and then expires. */
    start_together(f, 3, 1000);
    while (!tw_wheel_advance(f->wheel, 1000, 1, count_entry, &expiries))
        calls++;
    assert_int_equal(calls, 6);
    assert_int_equal(expiries, 3);
}

static size_t preview(tw_wheel *wheel, uint64_t now, size_t limit)
{
    return tw_wheel_preview(wheel, now, limit, count_entry, &(size_t){0});
}

TEST(preview_shows_a_whole_tick_within_its_limit)
{
    fixture *const f = *state;

    assert_int_equal(preview(f->wheel, TW_NEVER, 8), 0);
    for (size_t started = 1; started <= 7; started++) {
        start_together(f, started, 5);
        assert_int_equal(preview(f->wheel, 4, 8), 0);
        for (size_t limit = 0; limit <= 8; limit++)
            assert_int_equal(preview(f->wheel, 5, limit), limit < started ? limit : started);
    }
}

TEST(cancelled_entries_hide_nothing_from_a_preview)
{
    fixture *const f = *state;

    /* The last has a move to make on tick 256, before the other two are due. */
    start_each(f, (uint64_t[]){304, 305, 600}, 3);
    tw_wheel_cancel(f->wheel, &f->entries[0]);
    assert_int_equal(preview(f->wheel, 305, 8), 1);
}

static void expect_wake_at_9(tw_entry *entry, void *wheel)
{
    assert_int_equal(tw_wheel_next_wake(wheel), 9);
}

TEST(wheel_never_wakes_for_an_empty_slot)
{
    fixture *const f = *state;

    start_each(f, (uint64_t[]){3, 5, 7, 9, 1000, 100000}, 6);
    for (size_t i = 0; i < 6; i += 2)
        tw_wheel_cancel(f->wheel, &f->entries[i]);
    assert_int_equal(tw_wheel_next_wake(f->wheel), 5);

    tw_wheel_advance(f->wheel, 5, 0, expect_wake_at_9, f->wheel);
    tw_wheel_cancel(f->wheel, &f->entries[3]);
    assert_in_range(tw_wheel_next_wake(f->wheel), 100000 - 512, 100000);
    tw_wheel_cancel(f->wheel, &f->entries[5]);
    assert_int_equal(tw_wheel_next_wake(f->wheel), TW_NEVER);
}

static void free_entry(tw_entry *entry, void *count)
{
    count_entry(entry, count);
    free(entry);
}

TEST(callback_may_free_its_entry)
{
    tw_wheel *const wheel = tw_wheel_new(0);
    size_t freed = 0;

    for (uint64_t i = 0; i < 100; i++)
        tw_wheel_start(wheel, calloc(1, sizeof(tw_entry)), i / 2 * 1000);
    tw_wheel_advance(wheel, 24000, 0, free_entry, &freed);
    assert_int_equal(freed, 50);
    tw_wheel_clear(wheel, free_entry, &freed);
    assert_int_equal(freed, 100);
    tw_wheel_free(wheel);
    tw_wheel_free(NULL);
}

TEST(wheel_fits_dirty_memory_of_any_alignment)
{
    static unsigned char memory[TW_WHEEL_MAX_SIZE + 8];
    const size_t size = tw_wheel_size();

    assert_null(tw_wheel_init(memory, size - 1, 0));
    assert_null(tw_wheel_init(NULL, size, 0));
    for (size_t offset = 0; offset < 8; offset++) {
        memset(memory, 0xa5, sizeof memory);

        tw_wheel *const wheel = tw_wheel_init(memory + offset, size, 7);

        tw_wheel_start(wheel, &(tw_entry){0}, TW_NEVER - 1);
        assert_int_equal(expire_until(wheel, TW_NEVER), 1);
        assert_int_equal((uintptr_t)wheel % _Alignof(uint64_t), 0);
        assert_int_equal(memory[offset + size], 0xa5);
    }
}

TEST(wheel_with_one_entry_writes_to_few_pages)
{
    enum { PAGE = 4096, DIRT = 0xa5 };
    static unsigned char dirty_page[PAGE];
    fixture *const f = *state;

    memset(dirty_page, DIRT, PAGE);
    for (unsigned bits = 0; bits < 64; bits++) {
        unsigned written = 0;

        memset(f->memory, DIRT, sizeof f->memory);
        renew_wheel(f, 12345);
        tw_wheel_start(f->wheel, &f->single, 12345 + (UINT64_C(1) << bits));
        assert_int_equal(tw_wheel_each(f->wheel, count_entry, &(size_t){0}), 1);
        tw_wheel_clear(f->wheel, NULL, NULL);
        for (size_t page = 0; page < sizeof f->memory; page += PAGE)
            written += memcmp(&f->memory[page], dirty_page, PAGE) != 0;
        assert_in_range(written, 1, 5);
    }
}
