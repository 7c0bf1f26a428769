/* cmocka, the headers that it needs first, and the assertions that it lacks. */
#ifndef TICKWHEEL_TESTS_TEST_H
#define TICKWHEEL_TESTS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Builds that are emulated or instrumented play fewer seeds, and race for less long. */
#ifndef SHORTEN_BY
#define SHORTEN_BY 1
#endif

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* For unsigned values; a failure prints both. */
#define assert_at_least(value, least) assert_in_range(value, least, UINT64_MAX)
#define assert_at_most(value, most) assert_in_range(value, 0, most)

#endif
