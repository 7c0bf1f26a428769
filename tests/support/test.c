#include "test.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_CASES = 256 };

static test_case *first_case;
static CMFixtureFunction fixture_setup;
static CMFixtureFunction fixture_teardown;

static bool is_above(const test_case *a, const test_case *b)
{
    const int file_order = strcmp(a->file, b->file);

    return file_order != 0 ? file_order < 0 : a->line <= b->line;
}

/* The list is sorted, because toolchains differ in the order in which they run constructors. */
void register_test(test_case *test)
{
    test_case **link = &first_case;

    while (*link != NULL && is_above(*link, test))
        link = &(*link)->next;
    test->next = *link;
    *link = test;
}

void register_fixture(CMFixtureFunction setup, CMFixtureFunction teardown)
{
    fixture_setup = setup;
    fixture_teardown = teardown;
}

int run_cases(const char *group, test_adapter *adapt)
{
    /* Not on the heap, where a leak checker would find it in each child that a case forks. */
    static struct CMUnitTest units[MOST_CASES];
    const char *const only = getenv("TEST_CASE");
    size_t count = 0;

    for (const test_case *test = first_case; test != NULL; test = test->next) {
        if (only != NULL && strcmp(test->name, only) != 0)
            continue;
        if (count == MOST_CASES) {
            print_error("A program can have at most %d cases.\n", MOST_CASES);
            return EXIT_FAILURE;
        }
        units[count] = (struct CMUnitTest){.name = test->name,
                                           .test_func = test->run,
                                           .setup_func = fixture_setup,
                                           .teardown_func = fixture_teardown};
        if (adapt == NULL || adapt(test, &units[count]))
            count++;
    }
    if (count == 0) {
        print_error("There is no case %s to run.\n", only != NULL ? only : "at all");
        return EXIT_FAILURE;
    }
    if (_cmocka_run_group_tests(group, units, count, NULL, NULL) != 0)
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
