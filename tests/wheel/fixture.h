/* A wheel and entries of its own for each test, so that one failure cannot cause the next. */
#ifndef TICKWHEEL_TESTS_WHEEL_FIXTURE_H
#define TICKWHEEL_TESTS_WHEEL_FIXTURE_H

#include <stdlib.h>

#include <tickwheel/wheel.h>

#include "support/test.h"

typedef struct {
    tw_wheel *wheel; /* its time starts at 0 */
    tw_entry single;
    tw_entry *entries;
    unsigned char memory[TW_WHEEL_MAX_SIZE];
} fixture;

#define wheel_test(test) cmocka_unit_test_setup_teardown(test, make_fixture, free_fixture)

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

#endif
