/*
 * Finding the soonest at full size. The model checks the order in every state. Here, a search that
 * met the same obstacles again each time would take minutes, and run into the test's time limit.
 */
#include "fixture.h"

enum { ENTRIES = 300000, HOUR = 3600000, LEVEL_2_SLOT = 65536 };

static bool accept_any(tw_entry *entry, void *context)
{
    return true;
}

/* Evicts every entry. None may come `width` or more ticks ahead of a sooner one. */
static void evict_all(fixture *f, uint64_t width)
{
    uint64_t latest = 0;

    for (size_t left = tw_wheel_count(f->wheel); left > 0; left--) {
        tw_entry *const entry = tw_wheel_find(f->wheel, accept_any, NULL);

        assert_non_null(entry);
        if (tw_entry_deadline(entry) > latest)
            latest = tw_entry_deadline(entry);
        assert_at_most(latest - tw_entry_deadline(entry), width - 1);
        assert_true(tw_wheel_cancel(f->wheel, entry));
    }
    assert_null(tw_wheel_find(f->wheel, accept_any, NULL));
}

static void start_at_random(fixture *f, uint64_t first, uint64_t spread)
{
    uint64_t random = 1;

    renew_wheel(f, 0);
    add_entries(f, ENTRIES);
    for (size_t i = 0; i < ENTRIES; i++)
        tw_wheel_start(f->wheel, &f->entries[i], first + random_below(&random, spread));
}

TEST(entries_are_evicted_to_within_a_slot)
{
    fixture *const f = *state;

    start_at_random(f, 1, 256);
    evict_all(f, 1);
    start_at_random(f, 1, LEVEL_2_SLOT);
    evict_all(f, 256);
    start_at_random(f, 1, HOUR);
    evict_all(f, LEVEL_2_SLOT);
    start_at_random(f, TW_NEVER, 1);
    evict_all(f, 1);
}

TEST(extended_entries_are_passed_only_once)
{
    fixture *const f = *state;

    /* The entries that stay are at the end of the list, behind all that were extended. */
    start_at_random(f, 1000, 1);
    for (size_t i = 0; i < ENTRIES / 2; i++)
        tw_wheel_extend(f->wheel, &f->entries[i], 60000 - i % 50000);
    evict_all(f, 256);
}

TEST(entries_are_evicted_in_the_middle_of_a_bounded_advance)
{
    fixture *const f = *state;

    start_at_random(f, 1000, 1000);
    assert_false(tw_wheel_advance(f->wheel, 1500, ENTRIES / 7, count_entry, &(size_t){0}));
    evict_all(f, 256);
}

typedef struct {
    tw_wheel *wheel;
    size_t shown;
} walk;

static bool count_and_reject(tw_entry *entry, void *context)
{
    ((walk *)context)->shown++;
    return false;
}

static void count_and_search_again(tw_entry *entry, void *context)
{
    walk *const outer = context;
    walk inner = {.wheel = outer->wheel};

    outer->shown++;
    assert_null(tw_wheel_find(inner.wheel, count_and_reject, &inner));
    assert_int_equal(inner.shown, tw_wheel_count(inner.wheel));
}

/* The inner search moves extended entries out of the list that the outer walk is in. */
TEST(search_inside_a_walk_disturbs_neither)
{
    enum { ENTRIES = 30 };
    fixture *const f = *state;
    walk outer = {.wheel = f->wheel};

    add_entries(f, ENTRIES);
    for (size_t i = 0; i < ENTRIES; i++) {
        tw_wheel_start(f->wheel, &f->entries[i], 1000);
        tw_wheel_extend(f->wheel, &f->entries[i], 1000 + i % 3 * 100000);
    }
    tw_wheel_each(f->wheel, count_and_search_again, &outer);
    assert_int_equal(outer.shown, ENTRIES);
}
