/* Forking a process that has a manager with threads. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "guests.h"

static tw_id inherited_id;

static void refuse_to_be_shown(tw_id id, const tw_task *task, void *context)
{
    fail_msg("an inherited manager showed a timer");
}

static void assert_every_call_is_refused(void)
{
    const tw_task tasks[2] = {{.fn = count_call}, {.fn = count_call}};
    tw_ns left = 0;
    tw_stats stats;

    assert_int_equal(tw_manager_schedule(manager, 0, 0, count_call, NULL, NULL), -ECHILD);
    assert_int_equal(tw_manager_submit(manager, tasks, 2, NULL), -ECHILD);
    assert_int_equal(tw_manager_reset(manager, inherited_id, 0), -ECHILD);
    assert_int_equal(tw_manager_remaining(manager, inherited_id, &left), -ECHILD);
    assert_int_equal(tw_manager_cancel(manager, inherited_id), -ECHILD);
    assert_int_equal(tw_manager_cancel_wait(manager, inherited_id), -ECHILD);
    assert_int_equal(tw_manager_advance(manager, 1), -ECHILD);
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER), -ECHILD);

    /* These cannot fail. */
    assert_int_equal(tw_manager_each(manager, refuse_to_be_shown, NULL), 0);
    assert_at_least(tw_manager_now(manager), 1);
    tw_manager_on_slow(manager, 0, NULL, NULL);
    tw_manager_stats(manager, &stats);
    assert_at_least(stats.started, 1);
    free_manager();
    assert_int_equal(cancellations, 0);
    assert_int_equal(stops, 0);
}

static void start_with_a_timer(void)
{
    start_workers(2);
    inherited_id = start_task(AN_HOUR, count_call);
}

static void assert_parent_goes_on(void)
{
    const unsigned before = expiries;

    assert_int_equal(tw_manager_reset(manager, inherited_id, TW_MS(1)), 0);
    await_count(&expiries, before + 1);
    free_manager();
}

static void a_child_is_refused_and_its_parent_goes_on(void)
{
    start_with_a_timer();
    in_child(assert_every_call_is_refused);
    assert_parent_goes_on();
}

static void fork_as_a_daemon(void)
{
    assert_int_not_equal(setsid(), -1);
    in_child(assert_every_call_is_refused);
}

static void a_daemon_that_forks_twice_is_refused(void)
{
    start_with_a_timer();
    in_child(fork_as_a_daemon);
    assert_parent_goes_on();
}

static atomic_bool churning;

static unsigned do_nothing(const tw_event *event, void *data)
{
    return TW_TASK_CONTINUE;
}

/* Keeps taking the locks of a shard, a worker and its alarms. It soon needs no more memory. */
static void *churn(void *unused)
{
    while (churning) {
        tw_id id = 0;

        assert_int_equal(tw_manager_schedule(manager, AN_HOUR, 0, do_nothing, NULL, &id), 0);
        tw_manager_reset(manager, id, 0);
        tw_manager_cancel_wait(manager, id);
    }
    return NULL;
}

static void a_child_waits_for_no_lock_that_the_fork_caught_held(void)
{
    pthread_t thread;

    start_with_a_timer();
    churning = true;
    assert_int_equal(pthread_create(&thread, NULL, churn, NULL), 0);
    for (int i = 0; i < 30; i++)
        in_child(assert_every_call_is_refused);
    churning = false;
    pthread_join(thread, NULL);
    assert_parent_goes_on();
}

static unsigned fork_in_callback(const tw_event *event, void *data)
{
    inherited_id = event->id;
    in_child(assert_every_call_is_refused);
    return count_call(event, data);
}

static void a_child_forked_in_a_callback_is_refused(void)
{
    start_workers(2);
    start_task(0, fork_in_callback);
    await_count(&releases, 1);
    free_manager();
    assert_int_equal(expiries, 1);
}

/* A handler that was registered before the library's also runs before it. */
static void a_fork_handler_older_than_the_manager_is_refused(void)
{
    assert_int_equal(pthread_atfork(NULL, NULL, assert_every_call_is_refused), 0);
    start_with_a_timer();
    in_child(free_manager);
    assert_parent_goes_on();
}

static void assert_timer_is_pending(void)
{
    tw_ns left = 0;

    assert_int_equal(tw_manager_remaining(manager, inherited_id, &left), 0);
}

static void the_parents_fork_handlers_may_use_the_manager(void)
{
    assert_int_equal(pthread_atfork(assert_timer_is_pending, assert_timer_is_pending, NULL), 0);
    start_with_a_timer();
    in_child(assert_every_call_is_refused);
    assert_parent_goes_on();
}

static void replace_manager(void)
{
    free_manager();
    start_with_a_timer();
}

static void use_own_manager(void)
{
    replace_manager();
    in_child(assert_every_call_is_refused);
    assert_parent_goes_on();
}

static void a_child_may_make_a_manager_of_its_own(void)
{
    start_with_a_timer();
    in_child(use_own_manager);
    assert_parent_goes_on();
}

static void a_fork_handler_may_make_the_childs_manager(void)
{
    assert_int_equal(pthread_atfork(NULL, NULL, replace_manager), 0);
    start_with_a_timer();
    in_child(assert_parent_goes_on);
    assert_parent_goes_on();
}

static void exit_normally(void)
{
    exit(0);
}

static void a_child_may_exit_through_a_handler_that_frees_the_manager(void)
{
    start_with_a_timer();
    assert_int_equal(atexit(free_manager), 0);
    in_child(exit_normally);
    start_task(0, count_call);
    await_count(&expiries, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        process_test(a_child_is_refused_and_its_parent_goes_on),
        process_test(a_daemon_that_forks_twice_is_refused),
        process_test(a_child_waits_for_no_lock_that_the_fork_caught_held),
        process_test(a_child_forked_in_a_callback_is_refused),
        process_test(a_fork_handler_older_than_the_manager_is_refused),
        process_test(the_parents_fork_handlers_may_use_the_manager),

        /* ThreadSanitizer lets the child of a process with threads start none. */
        process_test_unless(UNDER_TSAN, a_child_may_make_a_manager_of_its_own),
        process_test_unless(UNDER_TSAN, a_fork_handler_may_make_the_childs_manager),

        process_test(a_child_may_exit_through_a_handler_that_frees_the_manager),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
