/* A process whose memory is limited. A sanitizer's own allocator dies at such limits. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "runner.h"

static size_t address_space_in_use(void)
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

TAGGED_TEST(a_batch_that_does_not_fit_leaves_the_programs_memory_as_it_was, THREADED | POLLED)
{
    enum { ROOM = 16 << 20, TASKS = 500000 };
    static tw_task tasks[TASKS];
    tw_stats stats;

    skip_if(UNDER_A_SANITIZER);
    for (size_t i = 0; i < TASKS; i++)
        tasks[i] = (tw_task){.delay = AN_HOUR, .fn = count_call};
    make_manager();

    const rlim_t limit = address_space_in_use() + ROOM;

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

TEST(many_workers_and_threads_fit_in_a_gigabyte_of_address_space)
{
    const uv_thread_options_t small = {.flags = UV_THREAD_HAS_STACK_SIZE, .stack_size = 256 << 10};
    const rlim_t limit = (rlim_t)1000000 << 10;
    uv_thread_t threads[64];
    uv_barrier_t barrier;

    skip_if(UNDER_A_SANITIZER);
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}), 0);
    uv_barrier_init(&barrier, ARRAY_LENGTH(threads));
    assert_int_equal(try_manager((tw_manager_options){.workers = 16}), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
        assert_int_equal(uv_thread_create_ex(&threads[i], &small, start_16_timers, &barrier), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
        uv_thread_join(&threads[i]);
    free_manager();
    assert_int_equal(releases, 16 * ARRAY_LENGTH(threads));
}

TEST(a_small_stack_fits_in_the_memory_that_a_user_may_lock)
{
    const rlim_t limit = 4 << 20;
    const uid_t nobody = 65534;

    /* A machine that allows less than this cannot run the case. Root would have no limit. */
    skip_if(UNDER_A_SANITIZER);
    skip_if(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit, limit}) != 0);
    skip_if(geteuid() == 0 && setuid(nobody) != 0);
    assert_int_equal(mlockall(MCL_FUTURE), 0);

    assert_int_equal(try_manager((tw_manager_options){.workers = 1}), -EAGAIN);
    assert_int_equal(try_manager((tw_manager_options){.workers = 1, .stack_size = 256 << 10}), 0);
    start_task(0, count_call);
    await_count(&expiries, 1);
    free_manager();
}
