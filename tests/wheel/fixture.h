/* A wheel and entries of its own for each test, so that one failure cannot cause the next. */
#ifndef TICKWHEEL_TESTS_WHEEL_FIXTURE_H
#define TICKWHEEL_TESTS_WHEEL_FIXTURE_H

#include <stdlib.h>

#include <tickwheel/wheel.h>

#include "support/random.h"
#include "support/test.h"

enum { MILLION = 1000000 };

typedef struct {
    tw_wheel *wheel; /* its time starts at 0 */
    tw_entry single;
    tw_entry *entries;
    unsigned char memory[TW_WHEEL_MAX_SIZE];
} fixture;

/* Replaces the wheel by an empty one, and drops the entries. */
static inline void renew_wheel(fixture *f, uint64_t now)
{
    free(f->entries);
    f->entries = NULL;
    f->single = (tw_entry){0};
    f->wheel = tw_wheel_init(f->memory, sizeof f->memory, now);
    assert_non_null(f->wheel);
}

/* Gives the fixture its idle entries, once for each wheel. */
static inline void add_entries(fixture *f, size_t count)
{
    assert_null(f->entries);
    f->entries = calloc(count, sizeof *f->entries);
    assert_non_null(f->entries);
}

/* Replaces the wheel by one with `count` entries, which are all due on one tick. */
static inline void start_together(fixture *f, size_t count, uint64_t deadline)
{
    renew_wheel(f, 0);
    add_entries(f, count);
    for (size_t i = 0; i < count; i++)
        tw_wheel_start(f->wheel, &f->entries[i], deadline);
}

static inline int make_fixture(void **state)
{
    fixture *const f = calloc(1, sizeof *f);

    if (f == NULL)
        return -1;
    *state = f;
    renew_wheel(f, 0);
    return 0;
}

static inline int free_fixture(void **state)
{
    fixture *const f = *state;

    free(f->entries);
    free(f);
    return 0;
}

TEST_FIXTURE(make_fixture, free_fixture)

static inline void count_entry(tw_entry *entry, void *count)
{
    ++*(size_t *)count;
}

static inline void expect_next_entry(tw_entry *entry, void *context)
{
    tw_entry **const next = context;

    if (entry != (*next)++)
        fail_msg("an entry was out of turn");
}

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
