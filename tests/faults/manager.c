/* The manager, when its requests for resources fail. */
#include <signal.h>
#include <stdatomic.h>

#include <tickwheel/manager.h>

#include "inject.h"

/* A large batch on one worker makes its slab grow more than once. */
enum { WORKERS = 3, SMALL_BATCH = 100, LARGE_BATCH = 17000 };

static tw_manager *manager;
static tw_manager_options options;
static tw_task tasks[LARGE_BATCH];
static tw_id ids[LARGE_BATCH];
static size_t batch_size;
static atomic_uint hooks;
static atomic_uint calls;
static atomic_uint releases;

static void count_hook(unsigned worker, struct uv_loop_s *loop, void *data)
{
    hooks++;
}

static unsigned count_call(const tw_event *event, void *data)
{
    calls++;
    return TW_TASK_DONE;
}

static void count_release(void *data)
{
    releases++;
}

static void prepare(tw_clock clock, size_t size)
{
    options = (tw_manager_options){.workers = WORKERS,
                                   .clock = clock,
                                   .max_pending = size,
                                   .on_worker_start = count_hook,
                                   .on_worker_stop = count_hook};
    manager = NULL;
    batch_size = size;
    hooks = calls = releases = 0;
    for (size_t i = 0; i < size; i++)
        tasks[i] =
            (tw_task){.fn = count_call, .release = count_release, .key = size == LARGE_BATCH};
    ids[0] = 0;
}

static int new_manager(void)
{
    return tw_manager_new(&manager, &options);
}

static int submit(void)
{
    return tw_manager_submit(manager, tasks, batch_size, ids);
}

static int schedule(void)
{
    return tw_manager_schedule(manager, 0, 0, count_call, NULL, &ids[0]);
}

static void join_and_free(void)
{
    if (options.clock == TW_CLOCK_MANUAL)
        assert_int_equal(tw_manager_advance(manager, 0), 0);
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_SEC(20)), 0);
    tw_manager_free(manager);
    assert_int_equal(calls, batch_size);
}

static void assert_no_trace_of_a_manager(void)
{
    sigset_t blocked;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    assert_false(sigismember(&blocked, SIGALRM));
    assert_null(manager);
    assert_int_equal(hooks, 0);
    assert_nothing_leaked();
}

static void a_worker_that_cannot_start_undoes_the_others(void **state)
{
    for (tw_clock clock = TW_CLOCK_MONOTONIC; clock <= TW_CLOCK_MANUAL; clock++) {
        prepare(clock, WORKERS);
        assert_int_equal(fail_each_request(new_manager, assert_no_trace_of_a_manager),
                         FAULT_MEMORY | FAULT_THREAD | FAULT_TIMERFD | FAULT_EVENTFD | FAULT_LOOP |
                             FAULT_POLL);
        assert_int_equal(submit(), 0);
        join_and_free();
        assert_int_equal(hooks, 2 * WORKERS);
    }
}

/*
 * The limit is exactly the batch, so trying again also shows that no place was kept. A slab keeps
 * what it has grown, so only a new manager makes the same requests again.
 */
static void assert_nothing_started_and_a_retry_works(void)
{
    tw_stats stats;

    assert_int_equal(tw_manager_advance(manager, 0), 0);
    tw_manager_stats(manager, &stats);
    assert_int_equal(stats.refused, batch_size);
    assert_int_equal(stats.started + calls + releases + ids[0], 0);

    assert_int_equal(submit(), 0);
    join_and_free();
    assert_int_equal(releases, batch_size);
    assert_nothing_leaked();

    prepare(TW_CLOCK_MANUAL, batch_size);
    assert_int_equal(new_manager(), 0);
}

static void assert_survives_each_failure(int (*start)(void), size_t size)
{
    prepare(TW_CLOCK_MANUAL, size);
    assert_int_equal(new_manager(), 0);
    assert_int_equal(fail_each_request(start, assert_nothing_started_and_a_retry_works),
                     FAULT_MEMORY);
    join_and_free();
}

static void a_timer_without_memory_is_refused_and_the_next_is_not(void **state)
{
    assert_survives_each_failure(schedule, 1);
}

static void a_batch_without_memory_on_any_worker_starts_nothing(void **state)
{
    assert_survives_each_failure(submit, SMALL_BATCH);
}

static void a_batch_with_memory_for_only_a_part_starts_nothing(void **state)
{
    assert_survives_each_failure(submit, LARGE_BATCH);
}

static int end_every_timer(void)
{
    for (size_t i = 0; i < batch_size; i += 2) {
        assert_int_equal(tw_manager_reset(manager, ids[i], TW_SEC(1)), 0);
        assert_int_equal(tw_manager_cancel(manager, ids[i]), TW_CANCEL_OK);
    }
    return tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, TW_SEC(20));
}

static void reset_cancel_and_shutdown_ask_for_no_resources(void **state)
{
    prepare(TW_CLOCK_MANUAL, SMALL_BATCH);
    assert_int_equal(new_manager(), 0);
    assert_int_equal(submit(), 0);
    assert_int_equal(fail_each_request(end_every_timer, NULL), 0);
    assert_int_equal(releases, SMALL_BATCH);
    tw_manager_free(manager);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fault_test(a_worker_that_cannot_start_undoes_the_others),
        fault_test(a_timer_without_memory_is_refused_and_the_next_is_not),
        fault_test(a_batch_without_memory_on_any_worker_starts_nothing),
        fault_test(a_batch_with_memory_for_only_a_part_starts_nothing),
        fault_test(reset_cancel_and_shutdown_ask_for_no_resources),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
