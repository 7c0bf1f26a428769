/* How many descriptors each layer holds, and what is left when address space runs out. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "guests.h"

#ifdef TW_PORTABLE
enum { PER_ALARM = 0 };
#else
enum { PER_ALARM = 1 };
#endif

static void descriptors_are_as_many_as_the_manual_says(void)
{
    /* libuv keeps a pipe from its first loop on. */
    open_loop();
    finish_loop();

    const unsigned at_first = count_descriptors();

    open_loop();

    const unsigned per_loop = count_descriptors() - at_first;

    attach_queue();
    assert_int_equal(count_descriptors() - at_first, per_loop + PER_ALARM);
    free_queue();

    attach_manager();
    assert_int_equal(count_descriptors() - at_first, per_loop + 2 * PER_ALARM);
    free_manager();
    finish_loop();

    start_workers(3);
    assert_int_equal(count_descriptors() - at_first, 3 * (per_loop + 2 * PER_ALARM));
    free_manager();
    assert_int_equal(count_descriptors(), at_first);
}

static size_t address_space(void)
{
    FILE *const statm = fopen("/proc/self/statm", "r");
    char line[128];

    assert_non_null(statm);
    assert_non_null(fgets(line, sizeof line, statm));
    fclose(statm);
    return strtoul(line, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static bool can_allocate(size_t size)
{
    void *volatile block = malloc(size);
    const bool allocated = block != NULL;

    free(block);
    return allocated;
}

static void a_batch_that_does_not_fit_leaves_the_programs_memory_as_it_was(void)
{
    enum { ROOM = 16 << 20, TASKS = 500000 };
    static tw_task tasks[TASKS];
    tw_stats stats;

    for (size_t i = 0; i < TASKS; i++)
        tasks[i] = (tw_task){.delay = AN_HOUR, .fn = count_call};
    start_workers(2);

    const rlim_t limit = address_space() + ROOM;

    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}), 0);
    assert_true(can_allocate(ROOM - ROOM / 8));
    assert_int_equal(tw_manager_submit(manager, tasks, TASKS, NULL), -ENOMEM);
    assert_true(can_allocate(ROOM - ROOM / 8));

    tw_manager_stats(manager, &stats);
    assert_int_equal(stats.started, 0);
    assert_int_equal(tw_manager_submit(manager, tasks, TASKS / 100, NULL), 0);
    free_manager();
    assert_int_equal(cancellations, TASKS / 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        process_test(descriptors_are_as_many_as_the_manual_says),

        /* A sanitizer has an allocator of its own, which dies when address space runs out. */
        process_test_unless(UNDER_ASAN || UNDER_TSAN,
                            a_batch_that_does_not_fit_leaves_the_programs_memory_as_it_was),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
