/*
 * The part of cmocka that the wheel's and the queue's tests use, for machines that it is not
 * packaged for. The first failure ends the program.
 */
#ifndef TICKWHEEL_TESTS_MACHINES_CMOCKA_H
#define TICKWHEEL_TESTS_MACHINES_CMOCKA_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CMUnitTest {
    const char *name;
    void (*test)(void **state);
    int (*setup)(void **state);
    int (*teardown)(void **state);
};

static inline void check_that(bool holds, const char *claim, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, claim);
    exit(EXIT_FAILURE);
}

static inline bool is_in_range(uintmax_t value, uintmax_t least, uintmax_t most)
{
    return least <= value && value <= most;
}

/* Like cmocka, these compare integers as the widest unsigned type. */
#define assert_true(claim) check_that(claim, #claim, __FILE__, __LINE__)
#define assert_false(claim) assert_true(!(claim))
#define assert_int_equal(a, b) assert_true((uintmax_t)(a) == (uintmax_t)(b))
#define assert_int_not_equal(a, b) assert_true((uintmax_t)(a) != (uintmax_t)(b))
#define assert_in_range(value, least, most) assert_true(is_in_range(value, least, most))
#define assert_ptr_equal(a, b) assert_true((const void *)(a) == (const void *)(b))
#define assert_null(pointer) assert_true((pointer) == NULL)
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_string_equal(a, b) assert_true(strcmp(a, b) == 0)
#define assert_memory_equal(a, b, size) assert_true(memcmp(a, b, size) == 0)
#define fail_msg(...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), assert_true(false))

static inline int run_each_test(const struct CMUnitTest *tests, size_t count)
{
    for (const struct CMUnitTest *each = tests; each < tests + count; each++) {
        void *state = NULL;

        fprintf(stderr, "%s\n", each->name);
        assert_true(each->setup == NULL || each->setup(&state) == 0);
        each->test(&state);
        assert_true(each->teardown == NULL || each->teardown(&state) == 0);
    }
    return 0;
}

#define cmocka_unit_test(test) cmocka_unit_test_setup_teardown(test, NULL, NULL)
#define cmocka_unit_test_setup_teardown(test, setup, teardown) \
    ((struct CMUnitTest){#test, test, setup, teardown})

/* Fixtures for a whole group are not supported. */
#define cmocka_run_group_tests(tests, setup, teardown) \
    (assert_null(setup), assert_null(teardown),        \
     run_each_test(tests, sizeof(tests) / sizeof((tests)[0])))

#endif
