/* How many descriptors each layer holds, and what is left when address space runs out. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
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
    assert_int_equal(count_descriptors() - at_first, per_loop + PER_ALARM);
    free_manager();
    finish_loop();

    start_workers(3);
    assert_int_equal(count_descriptors() - at_first, 3 * (per_loop + PER_ALARM));
    free_manager();
    assert_int_equal(count_descriptors(), at_first);
}

/* The first two numbers of /proc/self/statm, in bytes. */
typedef enum { ADDRESS_SPACE, RESIDENT } memory_kind;

static size_t memory_in_use(memory_kind kind)
{
    FILE *const statm = fopen("/proc/self/statm", "r");
    char line[128];

    assert_non_null(statm);
    assert_non_null(fgets(line, sizeof line, statm));
    fclose(statm);

    const char *const number = kind == RESIDENT ? strchr(line, ' ') : line;

    return strtoul(number, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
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

    const rlim_t limit = memory_in_use(ADDRESS_SPACE) + ROOM;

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

static void start_16_timers(void *barrier)
{
    for (int i = 0; i < 16; i++)
        start_task(AN_HOUR, count_call);
    uv_barrier_wait(barrier);
}

static void many_workers_and_threads_fit_in_a_gigabyte_of_address_space(void)
{
    const uv_thread_options_t small = {.flags = UV_THREAD_HAS_STACK_SIZE, .stack_size = 256 << 10};
    const rlim_t limit = (rlim_t)1000000 << 10;
    uv_thread_t threads[64];
    uv_barrier_t barrier;

    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}), 0);
    uv_barrier_init(&barrier, ARRAY_LENGTH(threads));
    start_workers(16);
    for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
        assert_int_equal(uv_thread_create_ex(&threads[i], &small, start_16_timers, &barrier), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
        uv_thread_join(&threads[i]);
    assert_at_most(memory_in_use(RESIDENT), 48 << 20);
    free_manager();
}

static void a_small_stack_fits_in_the_memory_that_a_user_may_lock(void)
{
    const rlim_t limit = 4 << 20;
    const uid_t nobody = 65534;

    /* A machine that allows less than this cannot run the case. Root would have no limit. */
    if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit, limit}) != 0 ||
        (geteuid() == 0 && setuid(nobody) != 0))
        return;
    assert_int_equal(mlockall(MCL_FUTURE), 0);
    assert_needs_stack_size(256 << 10, -EAGAIN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        process_test(descriptors_are_as_many_as_the_manual_says),

        /* A sanitizer has an allocator of its own, which dies when address space runs out. */
        process_test_unless(UNDER_ASAN || UNDER_TSAN,
                            a_batch_that_does_not_fit_leaves_the_programs_memory_as_it_was),
        process_test_unless(UNDER_ASAN || UNDER_TSAN,
                            many_workers_and_threads_fit_in_a_gigabyte_of_address_space),
        process_test_unless(UNDER_ASAN || UNDER_TSAN,
                            a_small_stack_fits_in_the_memory_that_a_user_may_lock),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
