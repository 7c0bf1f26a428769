/*
 * cmocka, the assertions that it lacks, and cases that register themselves:
 *
 *     TEST(sum_of_nothing_is_zero)
 *     {
 *         assert_int_equal(sum(NULL, 0), 0);
 *     }
 *
 * A program that has no main() gets the one in main.c. `TEST_CASE=name` in the environment runs
 * only that case.
 */
#ifndef TICKWHEEL_TESTS_TEST_H
#define TICKWHEEL_TESTS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <cmocka.h>

/* Builds that are emulated or instrumented play fewer seeds, and race for less long. */
#ifndef SHORTEN_BY
#define SHORTEN_BY 1
#endif

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* For unsigned values; a failure prints both. */
#define assert_at_least(value, least) assert_in_range(value, least, UINT64_MAX)
#define assert_at_most(value, most) assert_in_range(value, 0, most)

/* Defines a case, whose body has cmocka's `void **state`. Cases run in the order of the source. */
#define TEST(name) TAGGED_TEST(name, 0)

/* The same, with a constant that means something to the harness. See run_cases(). */
#define TAGGED_TEST(name, tag)                                                \
    static void name(void **state);                                           \
    __attribute__((constructor)) static void register_##name(void)            \
    {                                                                         \
        static test_case test = {#name, name, tag, __FILE__, __LINE__, NULL}; \
        register_test(&test);                                                 \
    }                                                                         \
    static void name(void **state)

/* Gives every case of the program a cmocka setup and teardown. Either may be NULL. */
#define TEST_FIXTURE(setup, teardown)                              \
    __attribute__((constructor)) static void set_the_fixture(void) \
    {                                                              \
        register_fixture(setup, teardown);                         \
    }

typedef struct test_case {
    const char *name;
    CMUnitTestFunction run;
    int tag;
    const char *file;
    int line;
    struct test_case *next;
} test_case;

/* May change how cmocka runs a case, such as its `initial_state`. False leaves the case out. */
typedef bool test_adapter(const test_case *test, struct CMUnitTest *unit);

/*
 * For a harness with a main() of its own: runs the cases, and returns an exit status. `adapt` may
 * be NULL.
 */
int run_cases(const char *group, test_adapter *adapt);

void register_test(test_case *test);
void register_fixture(CMFixtureFunction setup, CMFixtureFunction teardown);

#ifdef __cplusplus
}
#endif

#endif
