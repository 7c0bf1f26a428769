/* Making a manager: its options, its workers and their hooks. */
#include "harness.h"

enum { WORKERS = 3 };

typedef struct {
    atomic_uint starts;
    atomic_uint stops;
    const void *thread;
    struct uv_loop_s *loop;
    const probe *watched;
} hook_record;

static hook_record records[WORKERS];

static void record_start(unsigned worker, struct uv_loop_s *loop, void *data)
{
    hook_record *const record = (hook_record *)data + worker;

    /* This is long enough to show it, if making the manager did not wait. */
    sleep_for(TW_MS(2));
    record->thread = this_thread();
    record->loop = loop;
    record->starts++;
}

static void record_stop(unsigned worker, struct uv_loop_s *loop, void *data)
{
    hook_record *const record = (hook_record *)data + worker;

    expect(record->thread == this_thread() && record->loop == loop, "a stop hook ran elsewhere");
    expect(record->watched->releases == 1, "a stop hook came before a release");
    record->stops++;
}

TEST(each_worker_runs_its_start_hook_then_its_timers_and_then_its_stop_hook)
{
    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_ABORT; mode++) {
        for (size_t i = 0; i < WORKERS; i++)
            records[i] = (hook_record){0};
        start_manager((tw_manager_options){.workers = WORKERS,
                                           .on_worker_start = record_start,
                                           .on_worker_stop = record_stop,
                                           .data = records});
        for (unsigned i = 0; i < worker_count; i++) {
            assert_int_equal(records[i].starts, 1);
            assert_ptr_not_equal(records[i].thread, this_thread());
            assert_ptr_not_equal(records[i].thread, records[(i + 1) % WORKERS].thread);
            records[i].watched =
                start_like((tw_task){.delay = TW_MS(10), .key = i, .flags = TW_FLAG_ON_WORKER});
        }
        finish_shutdown(mode);
        for (unsigned i = 0; i < worker_count; i++) {
            assert_int_equal(records[i].stops, 1);
            assert_int_equal(records[i].watched->log[0].event.worker, i);
            assert_ptr_equal(records[i].watched->log[0].event.loop, records[i].loop);
            assert_ptr_equal(records[i].watched->thread, records[i].thread);
        }
        finish_round();
    }
}

/* The start hook's timer is accepted, and the stop hook's is refused. */
static void start_and_wait_from_hook(unsigned worker, struct uv_loop_s *loop, void *data)
{
    tw_manager_schedule(manager, 0, 0, count_call, NULL, NULL);
    expect(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER) == -EDEADLK,
           "a hook could wait for a shutdown");
    expect(tw_manager_advance(manager, 1) == -EDEADLK, "a hook could advance the clock");
}

TEST(hooks_count_as_workers_and_may_use_the_manager)
{
    start_manager((tw_manager_options){.clock = TW_CLOCK_MANUAL,
                                       .on_worker_start = start_and_wait_from_hook,
                                       .on_worker_stop = start_and_wait_from_hook});
    advance(0);
    finish_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(counted.calls, 1);
    assert_int_equal(current_stats().refused, 1);
}

static void assert_refused(tw_manager_options options)
{
    assert_int_equal(try_start_manager(&options), -EINVAL);
    assert_null(manager);
}

TEST(bad_options_are_refused)
{
    const tw_manager_options zero = {0};

    assert_refused((tw_manager_options){.workers = driver->is_users_loop ? 2 : TW_MAX_WORKERS + 1});
    assert_refused((tw_manager_options){.tick = TW_US(1) - 1});
    assert_refused((tw_manager_options){.tick = AN_HOUR + 1});
    assert_refused((tw_manager_options){.clock = (tw_clock)(TW_CLOCK_WALL + 1)});
    for (size_t i = 0; i < ARRAY_LENGTH(zero.reserved); i++) {
        tw_manager_options options = zero;

        options.reserved[i] = 1;
        assert_refused(options);
    }
    assert_int_equal(tw_manager_new(NULL, NULL), -EINVAL);
    assert_int_equal(tw_manager_attach(&manager, NULL, NULL), -EINVAL);
    tw_manager_free(NULL);
}

TAGGED_TEST(only_a_polled_manager_has_a_wake_hook_a_descriptor_a_timeout_and_a_run, NEEDS_LIBUV)
{
    assert_refused((tw_manager_options){.wake = count_release});
    start_real(1);
    assert_int_equal(tw_manager_fd(manager), -EINVAL);
    assert_int_equal(tw_manager_timeout_ms(manager), -EINVAL);
    assert_int_equal(tw_manager_run(manager), -EINVAL);
}

TEST(idle_workers_sleep)
{
    start_real(4);
    start(AN_HOUR, 0);
    sleep_for(A_WHILE);

    const uint64_t wakeups = current_stats().wakeups;
    const tw_ns cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID);

    sleep_for(TW_MS(300));
    assert_at_most(read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu, TW_MS(20));
    assert_at_most(current_stats().wakeups - wakeups, 8);
}

#ifdef __linux__

#include <pthread.h>
#include <sys/resource.h>

TAGGED_TEST(every_one_of_the_most_workers_can_be_named_by_an_id, NEEDS_THREADS)
{
    const probe *timers[TW_MAX_WORKERS];
    struct rlimit limit;

    /* Each worker takes about six descriptors, and the usual soft limit is 1024. */
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    if (limit.rlim_max < (rlim_t)8 * TW_MAX_WORKERS)
        skip();
    limit.rlim_cur = limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);

    start_real(TW_MAX_WORKERS);
    for (size_t i = 0; i < TW_MAX_WORKERS; i++)
        timers[i] = start(AN_HOUR, 0);
    for (size_t i = 0; i < TW_MAX_WORKERS; i++)
        assert_int_equal(reset(timers[i], 0), 0);
    for (size_t i = 0; i < TW_MAX_WORKERS; i++) {
        assert_ends_with(timers[i], 1, 0);
        assert_int_equal(timers[i]->log[0].event.worker, i);
    }
}

static pthread_key_t worker_key;

static void abort_from_destructor(void *unused)
{
    sleep_for(A_WHILE);
    counted.calls += tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, 0) == 0;
}

static void set_thread_local(unsigned worker, struct uv_loop_s *loop, void *data)
{
    pthread_setspecific(worker_key, loop);
}

TAGGED_TEST(a_workers_thread_local_destructor_may_call_the_manager, NEEDS_THREADS)
{
    assert_int_equal(pthread_key_create(&worker_key, abort_from_destructor), 0);
    start_manager((tw_manager_options){.workers = 2, .on_worker_start = set_thread_local});
    finish_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(counted.calls, 2);
}

#endif

TEST(null_options_give_one_worker_on_a_real_clock)
{
    assert_int_equal(try_start_manager(NULL), 0);
    for (int i = 0; i < 3; i++) {
        const probe *const timer = start(TW_MS(1), 0);

        assert_ends_with(timer, 1, 0);
        assert_int_equal(timer->log[0].event.worker, 0);
    }
}
