/* Making a manager: its options, its workers, their hooks and their signal masks. */
#include <signal.h>
#include <sys/resource.h>

#include <uv.h>

#include "harness.h"

#define WORKERS 3

typedef struct {
    atomic_uint starts;
    atomic_uint stops;
    pthread_t thread;
    uv_loop_t *loop;
    sigset_t blocked;
    const probe *watched;
    unsigned releases_at_stop;
    bool stopped_where_it_started;
} hook_record;

static hook_record records[WORKERS];

static void record_start(unsigned worker, uv_loop_t *loop, void *data)
{
    hook_record *const record = (hook_record *)data + worker;

    /* Long enough to show it, if tw_manager_new() did not wait. */
    sleep_for(TW_MS(2));
    record->thread = pthread_self();
    record->loop = loop;
    pthread_sigmask(SIG_BLOCK, NULL, &record->blocked);
    record->starts++;
}

static void record_stop(unsigned worker, uv_loop_t *loop, void *data)
{
    hook_record *const record = (hook_record *)data + worker;

    record->stopped_where_it_started =
        pthread_equal(record->thread, pthread_self()) && record->loop == loop;
    if (record->watched != NULL)
        record->releases_at_stop = record->watched->releases;
    record->stops++;
}

static void start_recording(void)
{
    for (size_t i = 0; i < WORKERS; i++)
        records[i] = (hook_record){0};
    start_manager((tw_manager_options){.workers = WORKERS,
                                       .on_worker_start = record_start,
                                       .on_worker_stop = record_stop,
                                       .data = records});
}

static void assert_refused(tw_manager_options options)
{
    tw_manager *untouched = NULL;

    assert_int_equal(tw_manager_new(&untouched, &options), -EINVAL);
    assert_null(untouched);
}

static void null_options_give_one_worker_on_the_monotonic_clock(void **state)
{
    assert_int_equal(tw_manager_new(&manager, NULL), 0);

    const tw_ns before = real_now();
    const tw_ns now = tw_manager_now(manager);

    assert_in_range(now, before, real_now());
    for (int i = 0; i < 3; i++) {
        const probe *const timer = start(0, 0);

        assert_ends_with(timer, 1, 0);
        assert_int_equal(timer->log[0].event.worker, 0);
    }
}

static void the_boottime_clock_is_read_and_obeyed(void **state)
{
    start_manager((tw_manager_options){.clock = TW_CLOCK_BOOTTIME});

    const tw_ns before = read_clock(CLOCK_BOOTTIME);
    const probe *const timer = start(TW_MS(5), 0);

    assert_ends_with(timer, 1, 0);
    assert_in_range(timer->log[0].time, before + TW_MS(5), read_clock(CLOCK_BOOTTIME));
}

static void options_out_of_range_are_refused(void **state)
{
    assert_int_equal(tw_manager_new(NULL, NULL), -EINVAL);
    assert_refused((tw_manager_options){.workers = TW_MAX_WORKERS + 1});
    assert_refused((tw_manager_options){.tick = TW_US(1) - 1});
    assert_refused((tw_manager_options){.tick = AN_HOUR + 1});
    assert_refused((tw_manager_options){.clock = (tw_clock)(TW_CLOCK_WALL + 1)});
}

static void each_reserved_word_must_be_zero(void **state)
{
    const tw_manager_options zero = {0};

    for (size_t i = 0; i < ARRAY_LENGTH(zero.reserved); i++) {
        tw_manager_options options = zero;

        options.reserved[i] = 1;
        assert_refused(options);
    }
}

static void deadlines_round_up_to_the_chosen_tick(void **state)
{
    static const tw_ns ticks[] = {0, TW_US(1), TW_MS(7), AN_HOUR};

    for (size_t i = 0; i < ARRAY_LENGTH(ticks); i++) {
        start_manager((tw_manager_options){.tick = ticks[i], .clock = TW_CLOCK_MANUAL});

        const probe *const timer = start(1, 0);

        advance(AN_HOUR);
        assert_int_equal(timer->log[0].time, ticks[i] != 0 ? ticks[i] : TW_MS(1));
        assert_int_equal(finish_test(state), 0);
    }
}

static void every_one_of_the_most_workers_can_be_named_by_an_id(void **state)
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
        assert_int_equal(tw_manager_reset(manager, timers[i]->id, 0), 0);
    for (size_t i = 0; i < TW_MAX_WORKERS; i++) {
        assert_ends_with(timers[i], 1, 0);
        assert_int_equal(timers[i]->log[0].event.worker, i);
    }
}

static void free_accepts_null(void **state)
{
    tw_manager_free(NULL);
}

static void new_returns_once_each_worker_has_run_its_start_hook(void **state)
{
    start_recording();
    for (size_t i = 0; i < WORKERS; i++) {
        const hook_record *const next = &records[(i + 1) % WORKERS];

        assert_int_equal(records[i].starts, 1);
        assert_int_equal(records[i].stops, 0);
        assert_false(pthread_equal(records[i].thread, pthread_self()));
        assert_false(pthread_equal(records[i].thread, next->thread));
        assert_ptr_not_equal(records[i].loop, next->loop);
    }
}

static void an_event_names_the_worker_and_loop_that_it_runs_on(void **state)
{
    start_recording();
    for (size_t i = 0; i < WORKERS; i++) {
        const probe *const timer = start(0, 0);

        assert_ends_with(timer, 1, 0);
        assert_int_equal(timer->log[0].event.worker, i);
        assert_ptr_equal(timer->log[0].event.loop, records[i].loop);
        assert_true(pthread_equal(timer->thread, records[i].thread));
    }
}

static void a_timer_that_never_fired_is_released_on_its_worker(void **state)
{
    start_recording();
    for (size_t i = 0; i < WORKERS; i++) {
        const probe *const timer = start(AN_HOUR, 0);

        assert_int_equal(tw_manager_cancel(manager, timer->id), TW_CANCEL_OK);
        assert_ends_with(timer, 0, 0);
        assert_true(pthread_equal(timer->thread, records[i].thread));
    }
}

static void the_stop_hook_runs_once_after_the_last_release(void **state)
{
    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_ABORT; mode++) {
        start_recording();
        for (size_t i = 0; i < WORKERS; i++)
            records[i].watched = start(TW_MS(10), 0);
        finish_shutdown(mode);
        for (size_t i = 0; i < WORKERS; i++) {
            assert_int_equal(records[i].stops, 1);
            assert_int_equal(records[i].releases_at_stop, 1);
            assert_true(records[i].stopped_where_it_started);
        }
        assert_int_equal(finish_test(state), 0);
    }
}

static void schedule_from_hook(unsigned worker, uv_loop_t *loop, void *data)
{
    const tw_task *const tasks = data;
    probe *const timer = tasks[worker].data;

    timer->answers[0] = try_submit(tasks[worker]);
}

static void a_start_hook_may_use_the_manager(void **state)
{
    static tw_task tasks[WORKERS];

    for (size_t i = 0; i < WORKERS; i++)
        tasks[i] = probe_task(0, 0);
    start_manager((tw_manager_options){
        .workers = WORKERS, .on_worker_start = schedule_from_hook, .data = tasks});
    for (size_t i = 0; i < WORKERS; i++)
        assert_ends_with(tasks[i].data, 1, 0);
}

static void a_stop_hook_is_refused_new_timers(void **state)
{
    static tw_task task;

    task = probe_task(0, 0);
    start_manager((tw_manager_options){.on_worker_stop = schedule_from_hook, .data = &task});
    finish_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(((const probe *)task.data)->answers[0], -ESHUTDOWN);
}

static void workers_block_asynchronous_signals(void **state)
{
    const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1,  SIGUSR2,
                           SIGPIPE, SIGALRM, SIGCHLD, SIGWINCH, SIGRTMIN, SIGRTMAX - 1};

    start_recording();
    for (size_t i = 0; i < WORKERS; i++) {
        for (size_t j = 0; j < ARRAY_LENGTH(signals); j++)
            assert_true(sigismember(&records[i].blocked, signals[j]));
    }
}

/* A fault in a callback would kill the process without running its crash handler. */
static void workers_do_not_block_faults(void **state)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};

    start_recording();
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
        assert_false(sigismember(&records[0].blocked, signals[i]));
}

static void the_creators_signal_mask_is_left_as_it_was(void **state)
{
    sigset_t mask;
    sigset_t original;

    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &mask, &original);
    start_real(2);
    pthread_sigmask(SIG_SETMASK, &original, &mask);
    assert_true(sigismember(&mask, SIGUSR1));
    assert_false(sigismember(&mask, SIGINT));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        manager_test(null_options_give_one_worker_on_the_monotonic_clock),
        manager_test(the_boottime_clock_is_read_and_obeyed),
        manager_test(options_out_of_range_are_refused),
        manager_test(each_reserved_word_must_be_zero),
        manager_test(deadlines_round_up_to_the_chosen_tick),
        manager_test(every_one_of_the_most_workers_can_be_named_by_an_id),
        manager_test(free_accepts_null),
        manager_test(new_returns_once_each_worker_has_run_its_start_hook),
        manager_test(an_event_names_the_worker_and_loop_that_it_runs_on),
        manager_test(a_timer_that_never_fired_is_released_on_its_worker),
        manager_test(the_stop_hook_runs_once_after_the_last_release),
        manager_test(a_start_hook_may_use_the_manager),
        manager_test(a_stop_hook_is_refused_new_timers),
        manager_test(workers_block_asynchronous_signals),
        manager_test(workers_do_not_block_faults),
        manager_test(the_creators_signal_mask_is_left_as_it_was),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
