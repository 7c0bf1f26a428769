/* Forking a process that has a manager. */
#include <dlfcn.h>

#include "runner.h"

static tw_id distant_id;

/* One timer is due soon, so that the parent's alarm is set when it forks. */
static void start_with_timers(void)
{
    expiries = 0;
    make_manager();
    distant_id = start_task(AN_HOUR, count_call);
    drive_once();
    start_task(A_WHILE, count_call);
}

static void assert_parent_goes_on(void)
{
    drive_until(&expiries, 1);
    assert_int_equal(tw_manager_reset(manager, distant_id, TW_MS(1)), 0);
    drive_until(&expiries, 2);
    end_manager();
    assert_int_equal(stops, worker_count());
}

static void refuse_to_be_shown(tw_id id, const tw_task *task, void *context)
{
    fail_msg("an inherited manager showed a timer");
}

static void be_refused_and_free(void)
{
    const tw_task tasks[2] = {{.fn = count_call}, {.fn = count_call}};
    const unsigned calls = expiries + releases;
    tw_ns left = 0;
    tw_stats stats;

    assert_int_equal(tw_manager_schedule(manager, 0, 0, count_call, NULL, NULL), -ECHILD);
    assert_int_equal(tw_manager_submit(manager, tasks, 2, NULL), -ECHILD);
    assert_int_equal(tw_manager_reset(manager, distant_id, 0), -ECHILD);
    assert_int_equal(tw_manager_set_period(manager, distant_id, 1), -ECHILD);
    assert_int_equal(tw_manager_remaining(manager, distant_id, &left), -ECHILD);
    assert_int_equal(tw_manager_cancel(manager, distant_id), -ECHILD);
    assert_int_equal(tw_manager_cancel_wait(manager, distant_id), -ECHILD);
    assert_int_equal(tw_manager_advance(manager, 1), -ECHILD);
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER), -ECHILD);
    if (driver == POLLED) {
        assert_int_equal(tw_manager_fd(manager), -ECHILD);
        assert_int_equal(tw_manager_timeout_ms(manager), -ECHILD);
        assert_int_equal(tw_manager_run(manager), -ECHILD);
    }

    /* These cannot fail. */
    assert_int_equal(tw_manager_each(manager, refuse_to_be_shown, NULL), 0);
    assert_at_least(tw_manager_now(manager), 1);
    tw_manager_on_slow(manager, 0, NULL, NULL);
    tw_manager_stats(manager, &stats);
    assert_at_least(stats.started, 1);
    free_manager();
    assert_int_equal(expiries + releases, calls);
    assert_int_equal(cancellations + stops, 0);
}

static void assert_parent_survives(void (*child)(void))
{
    start_with_timers();
    in_child(child);
    assert_parent_goes_on();
}

TAGGED_TEST(a_child_is_refused_and_its_parent_goes_on, ANY_DRIVER)
{
    assert_parent_survives(be_refused_and_free);
}

static atomic_bool churning = true;

/* Keeps taking a shard's lock and waking a worker: each reset is to an earlier time. */
static void *churn(void *unused)
{
    for (tw_ns delay = 10000 * AN_HOUR; churning; delay -= TW_MS(10))
        assert_int_equal(tw_manager_reset(manager, distant_id, delay), 0);
    return NULL;
}

TAGGED_TEST(a_child_waits_for_no_lock_that_the_fork_caught_held, ANY_DRIVER)
{
    make_manager();
    distant_id = start_task(TW_NEVER, count_call);

    const pthread_t thread = start_thread(churn, NULL);

    for (int i = 0; i < 30; i++) {
        drive_once();
        in_child(be_refused_and_free);
    }
    churning = false;
    pthread_join(thread, NULL);
    start_task(0, count_call);
    assert_parent_goes_on();
}

#ifndef HAS_TIMERFD
static bool forks_in_next_write;

/* uv_async_send() calls this when it is halfway, and a close of its handle would wait for it. */
ssize_t write(int fd, const void *buf, size_t n)
{
    ssize_t (*real)(int, const void *, size_t) = NULL;

    if (driver == ATTACHED && forks_in_next_write) {
        forks_in_next_write = false;
        in_child(be_refused_and_free);
    }
    *(void **)&real = dlsym(RTLD_NEXT, "write");
    return real(fd, buf, n);
}

TAGGED_TEST(nor_for_a_wake_up_that_the_fork_caught_halfway, ATTACHED)
{
    start_with_timers();
    drive_until(&expiries, 1);
    iterate();
    forks_in_next_write = true;
    start_task(0, count_call);
    assert_false(forks_in_next_write);
}
#endif

static unsigned fork_in_callback(const tw_event *event, void *data)
{
    in_child(be_refused_and_free);
    return count_call(event, data);
}

TAGGED_TEST(a_child_forked_in_a_callback_is_refused, ANY_DRIVER)
{
    make_manager();
    distant_id = start_task(AN_HOUR, count_call);
    start_task(0, fork_in_callback);
    assert_parent_goes_on();
}

static void assert_timer_is_pending(void)
{
    tw_ns left = 0;

    assert_int_equal(tw_manager_remaining(manager, distant_id, &left), 0);
}

static void do_nothing(void)
{
}

/* A child's handler that was registered before the library's also runs before it. */
TAGGED_TEST(fork_handlers_may_use_the_manager_only_in_the_parent, THREADED | POLLED)
{
    pthread_atfork(assert_timer_is_pending, assert_timer_is_pending, be_refused_and_free);
    assert_parent_survives(do_nothing);
}

static void replace_manager(void)
{
    if (driver == ATTACHED)
        assert_int_equal(uv_loop_fork(&loop), 0);
    free_manager();
    start_with_timers();
}

static void use_own_manager(void)
{
    replace_manager();
    in_child(be_refused_and_free);
    assert_parent_goes_on();
}

TAGGED_TEST(a_child_may_make_a_manager_of_its_own, ANY_DRIVER)
{
    /* ThreadSanitizer lets the child of a process with threads start none. */
    skip_if(UNDER_TSAN && driver == THREADED);
    assert_parent_survives(use_own_manager);
}

TAGGED_TEST(so_may_a_fork_handler, THREADED | POLLED)
{
    skip_if(UNDER_TSAN && driver == THREADED);
    assert_int_equal(pthread_atfork(NULL, NULL, replace_manager), 0);
    assert_parent_survives(assert_parent_goes_on);
}

static void close_inherited_loop(void)
{
    assert_int_equal(uv_loop_fork(&loop), 0);
    finish_loop();
    assert_int_equal(expiries + cancellations + releases + stops, 0);
}

static void free_and_close_inherited_loop(void)
{
    be_refused_and_free();
    close_inherited_loop();
}

static void run_inherited_loop_before_freeing(void)
{
    sleep_for(2 * A_WHILE);
    close_inherited_loop();
    be_refused_and_free();
}

TAGGED_TEST(a_childs_loop_calls_none_of_its_parents_timers, ATTACHED)
{
    start_with_timers();
    in_child(free_and_close_inherited_loop);
    in_child(run_inherited_loop_before_freeing);
    assert_parent_goes_on();
}

TAGGED_TEST(a_child_leaves_the_last_calls_of_a_freed_manager_to_its_parent, ATTACHED)
{
    start_with_timers();
    free_manager();
    in_child(close_inherited_loop);
    finish_loop();
    assert_int_equal(cancellations, 2);
    assert_int_equal(releases, 2);
}
