/* What only a manager on the user's own loop does. Here the test's thread runs that loop. */
#include <tickwheel/uv.h>

#include "harness.h"
#include "support/sockets.h"

static struct user_state {
    uv_loop_t loop;
    socket_pair sockets;
    uv_poll_t poll;
    uv_prepare_t prepare;
    uv_work_t work;
    unsigned bytes_read;
    unsigned bytes_read_at_release;
    unsigned iterations;
    unsigned handles;
    unsigned start_hooks;
    unsigned stop_hooks;
} user;

static void count_start(unsigned worker, uv_loop_t *loop, void *data)
{
    user.start_hooks += loop == &user.loop;
}

static void count_stop(unsigned worker, uv_loop_t *loop, void *data)
{
    user.stop_hooks += loop == &user.loop;
}

static void attach(tw_clock clock)
{
    const tw_manager_options options = {
        .workers = 1, .clock = clock, .on_worker_start = count_start, .on_worker_stop = count_stop};

    assert_int_equal(tw_manager_attach(&manager, &user.loop, &options), 0);
}

static void run_until(const atomic_uint *count)
{
    while (*count == 0)
        assert_int_not_equal(uv_run(&user.loop, UV_RUN_ONCE), 0);
}

static void run_to_the_end(void)
{
    assert_int_equal(uv_run(&user.loop, UV_RUN_DEFAULT), 0);
}

/* The probes know the manager by its address until their last call. */
static void finish_after_free(void)
{
    run_to_the_end();
    manager = NULL;
}

static void count_handle(uv_handle_t *handle, void *unused)
{
    user.handles++;
}

static unsigned handles_on_the_loop(void)
{
    user.handles = 0;
    uv_walk(&user.loop, count_handle, NULL);
    return user.handles;
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    user.bytes_read += receive_one_byte(&user.sockets);
}

static void watch_socket(void)
{
    assert_int_equal(uv_poll_init_socket(&user.loop, &user.poll, user.sockets.reader), 0);
    assert_int_equal(uv_poll_start(&user.poll, UV_READABLE, on_readable), 0);
}

static void a_refusal_leaves_nothing_on_the_loop(void **state)
{
    assert_int_equal(tw_manager_attach(&manager, &user.loop, &(tw_manager_options){.workers = 2}),
                     -EINVAL);
    assert_int_equal(tw_manager_attach(&manager, NULL, NULL), -EINVAL);
    assert_int_equal(tw_manager_attach(NULL, &user.loop, NULL), -EINVAL);
    assert_null(manager);
    assert_int_equal(handles_on_the_loop(), 0);
}

static void the_start_hook_has_run_when_attach_returns(void **state)
{
    attach(TW_CLOCK_MONOTONIC);
    assert_int_equal(user.start_hooks, 1);
    assert_int_equal(user.stop_hooks, 0);
}

static void calls_and_releases_wait_for_the_loop_and_run_on_its_thread(void **state)
{
    attach(TW_CLOCK_MONOTONIC);

    const probe *const due = start(0, 0);
    const probe *const cancelled = start(AN_HOUR, 0);

    assert_int_equal(tw_manager_cancel(manager, cancelled->id), TW_CANCEL_OK);
    sleep_for(A_WHILE);
    assert_int_equal(due->expiries + cancelled->releases, 0);

    run_until(&due->releases);
    run_until(&cancelled->releases);
    assert_true(same_thread(due->thread, uv_thread_self()));
    assert_true(same_thread(cancelled->thread, uv_thread_self()));
    assert_ptr_equal(due->log[0].event.loop, &user.loop);
    assert_int_equal(due->log[0].event.worker, 0);
}

static void start_two_and_cancel_one(uv_work_t *work)
{
    const tw_task *const tasks = work->data;
    probe *const cancelled = tasks[1].data;

    try_submit(tasks[0]);
    try_submit(tasks[1]);
    cancelled->answers[0] = tw_manager_cancel_wait(manager, cancelled->id);
}

static void a_pool_job_may_start_and_cancel_timers(void **state)
{
    static tw_task tasks[2];

    tasks[0] = probe_task(TW_MS(1), 0);
    tasks[1] = probe_task(AN_HOUR, 0);
    attach(TW_CLOCK_MONOTONIC);
    user.work.data = tasks;
    assert_int_equal(uv_queue_work(&user.loop, &user.work, start_two_and_cancel_one, NULL), 0);

    const probe *const kept = tasks[0].data;
    const probe *const cancelled = tasks[1].data;

    run_until(&kept->releases);
    run_until(&cancelled->releases);
    begin_shutdown(TW_SHUTDOWN_JOIN);
    run_to_the_end();
    assert_ends_with(kept, 1, 0);
    assert_ends_with(cancelled, 0, 0);
    assert_true(same_thread(kept->thread, uv_thread_self()));
}

static unsigned note_bytes_read(probe *self, const tw_event *event)
{
    self->answers[0] = (int)user.bytes_read;
    return TW_TASK_CONTINUE;
}

static void note_bytes_read_at_release(void *data)
{
    user.bytes_read_at_release = user.bytes_read;
}

/* The byte comes last, so the kernel reports it after the manager's own wake-up. */
static void calls_and_releases_come_after_the_io_of_their_iteration(void **state)
{
    const tw_task task = {
        .delay = AN_HOUR, .fn = do_nothing, .release = note_bytes_read_at_release};
    tw_id id;

    attach(TW_CLOCK_MONOTONIC);
    watch_socket();
    uv_run(&user.loop, UV_RUN_NOWAIT);

    const probe *const timer = start_acting(note_bytes_read, 0, 0);

    assert_int_equal(tw_manager_submit(manager, &task, 1, &id), 0);
    assert_int_equal(tw_manager_cancel(manager, id), TW_CANCEL_OK);
    sleep_for(A_WHILE);
    assert_true(send_one_byte(&user.sockets));
    sleep_for(A_WHILE);

    begin_shutdown(TW_SHUTDOWN_JOIN);
    while (user.stop_hooks == 0)
        uv_run(&user.loop, UV_RUN_ONCE);
    assert_int_equal(timer->answers[0], 1);
    assert_int_equal(user.bytes_read_at_release, 1);
}

static void on_the_loops_thread_no_call_waits_even_outside_a_callback(void **state)
{
    attach(TW_CLOCK_MANUAL);

    const probe *const timer = start(AN_HOUR, 0);

    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, TW_NEVER), -EDEADLK);

    /* The shutdown goes on, and once it has ended there is nothing to wait for. */
    run_to_the_end();
    assert_ends_with(timer, 0, 1);
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, TW_NEVER), 0);
}

static void the_loop_lives_with_no_timer_until_a_shutdown_has_ended(void **state)
{
    attach(TW_CLOCK_MONOTONIC);
    assert_int_not_equal(uv_run(&user.loop, UV_RUN_NOWAIT), 0);
    run_until(&start(0, 0)->releases);
    assert_int_not_equal(uv_run(&user.loop, UV_RUN_NOWAIT), 0);

    const probe *const last = start(TW_MS(5), 0);

    begin_shutdown(TW_SHUTDOWN_JOIN);
    run_to_the_end();
    assert_ends_with(last, 1, 0);
    assert_int_equal(user.stop_hooks, 1);
    assert_int_equal(handles_on_the_loop(), 0);
}

static void count_iteration(uv_prepare_t *prepare)
{
    user.iterations++;
}

static int join_after_a_while(void *unused)
{
    sleep_for(5 * A_WHILE);
    return tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, PATIENCE);
}

static void the_loop_sleeps_until_another_thread_shuts_the_manager_down(void **state)
{
    attach(TW_CLOCK_MONOTONIC);
    start_background(AN_HOUR, 0);
    start(0, 0);
    uv_prepare_init(&user.loop, &user.prepare);
    uv_prepare_start(&user.prepare, count_iteration);
    uv_unref((uv_handle_t *)&user.prepare);

    side_call *const closer = call_aside(join_after_a_while, NULL);

    run_to_the_end();
    assert_int_equal(result_of(closer), 0);
    assert_in_range(user.iterations, 1, 12);
}

static void no_shutdown_waits_for_the_users_handles_or_closes_them(void **state)
{
    watch_socket();
    user.loop.data = &user;
    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_ABORT; mode++) {
        user.stop_hooks = user.bytes_read = 0;
        attach(TW_CLOCK_MONOTONIC);
        begin_shutdown(mode);
        while (user.stop_hooks == 0)
            uv_run(&user.loop, UV_RUN_NOWAIT);
        finish_shutdown(mode);
        free_manager();

        assert_int_equal(handles_on_the_loop(), 1);
        assert_true(send_one_byte(&user.sockets));
        while (user.bytes_read == 0)
            assert_int_not_equal(uv_run(&user.loop, UV_RUN_ONCE), 0);
    }
    assert_ptr_equal(user.loop.data, &user);
}

static void assert_is_the_librarys(uv_handle_t *handle, void *unused)
{
    assert_true(tw_uv_owns(handle));
    assert_null(handle->data);
}

static void a_walker_can_tell_the_managers_handles(void **state)
{
    attach(TW_CLOCK_MONOTONIC);
    assert_at_least(handles_on_the_loop(), 1);
    uv_walk(&user.loop, assert_is_the_librarys, NULL);
}

static void free_calls_nothing_and_the_loop_finishes_what_is_left(void **state)
{
    static const probe *timers[3000];

    attach(TW_CLOCK_MONOTONIC);
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++)
        timers[i] = start(i % 2 * AN_HOUR, 0);
    tw_manager_free(manager);
    assert_int_equal(timers[0]->returns + timers[0]->releases + user.stop_hooks, 0);

    finish_after_free();
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++)
        assert_ends_with(timers[i], 0, 1);
    assert_int_equal(user.stop_hooks, 1);
    assert_int_equal(handles_on_the_loop(), 0);
}

static unsigned free_own_manager(probe *self, const tw_event *event)
{
    tw_manager_free(event->manager);
    return TW_TASK_CONTINUE;
}

static void a_callback_may_free_the_manager(void **state)
{
    attach(TW_CLOCK_MONOTONIC);

    const probe *const bystander = start(AN_HOUR, 0);
    const probe *const caller = start_acting(free_own_manager, 0, AN_HOUR);

    finish_after_free();
    assert_ends_with(caller, 1, 1);
    assert_ends_with(bystander, 0, 1);
    assert_int_equal(user.stop_hooks, 1);
}

static void close_any(uv_handle_t *handle, void *unused)
{
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void closing_every_handle_by_a_walk_is_safe_before_or_after_free(void **state)
{
    enum { FREE_THEN_WALK, WALK_THEN_FREE, WALK_RUN_THEN_FREE };

    for (int order = FREE_THEN_WALK; order <= WALK_RUN_THEN_FREE; order++) {
        attach(TW_CLOCK_MONOTONIC);

        const probe *const timer = start(AN_HOUR, 0);

        if (order != FREE_THEN_WALK)
            uv_walk(&user.loop, close_any, NULL);
        if (order == WALK_RUN_THEN_FREE)
            run_to_the_end();
        tw_manager_free(manager);
        if (order == FREE_THEN_WALK)
            uv_walk(&user.loop, close_any, NULL);
        finish_after_free();
        assert_ends_with(timer, 0, 1);
        assert_int_equal(user.stop_hooks, order + 1);
    }
}

static void two_managers_may_share_a_loop(void **state)
{
    tw_manager *other;

    assert_int_equal(tw_manager_attach(&other, &user.loop, NULL), 0);
    attach(TW_CLOCK_MONOTONIC);

    const probe *const timer = start(TW_MS(5), 0);

    tw_manager_free(other);
    run_until(&timer->releases);
    assert_ends_with(timer, 1, 0);
}

static unsigned try_to_wait_for_an_abort(probe *self, const tw_event *event)
{
    self->answers[0] = tw_manager_shutdown(event->manager, TW_SHUTDOWN_ABORT, PATIENCE);
    return TW_TASK_CONTINUE;
}

static int run_the_loop(void *unused)
{
    return uv_run(&user.loop, UV_RUN_DEFAULT);
}

static void the_worker_is_whichever_thread_runs_the_loop(void **state)
{
    attach(TW_CLOCK_MONOTONIC);

    const probe *const timer = start_acting(try_to_wait_for_an_abort, 0, 0);

    assert_int_equal(result_of(call_aside(run_the_loop, NULL)), 0);
    assert_int_equal(timer->answers[0], -EDEADLK);
}

static int set_up(void **state)
{
    user = (struct user_state){0};
    return open_sockets(&user.sockets) ? uv_loop_init(&user.loop) : -1;
}

static void close_if_the_users(uv_handle_t *handle, void *unused)
{
    if (!tw_uv_owns(handle))
        close_any(handle, NULL);
}

static int tear_down(void **state)
{
    tw_manager_free(manager);
    uv_walk(&user.loop, close_if_the_users, NULL);
    finish_after_free();
    close_sockets(&user.sockets);
    return finish_test(state) == 0 ? uv_loop_close(&user.loop) : -1;
}

#define attach_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        attach_test(a_refusal_leaves_nothing_on_the_loop),
        attach_test(the_start_hook_has_run_when_attach_returns),
        attach_test(calls_and_releases_wait_for_the_loop_and_run_on_its_thread),
        attach_test(a_pool_job_may_start_and_cancel_timers),
        attach_test(calls_and_releases_come_after_the_io_of_their_iteration),
        attach_test(on_the_loops_thread_no_call_waits_even_outside_a_callback),
        attach_test(the_loop_lives_with_no_timer_until_a_shutdown_has_ended),
        attach_test(the_loop_sleeps_until_another_thread_shuts_the_manager_down),
        attach_test(no_shutdown_waits_for_the_users_handles_or_closes_them),
        attach_test(a_walker_can_tell_the_managers_handles),
        attach_test(free_calls_nothing_and_the_loop_finishes_what_is_left),
        attach_test(a_callback_may_free_the_manager),
        attach_test(closing_every_handle_by_a_walk_is_safe_before_or_after_free),
        attach_test(two_managers_may_share_a_loop),
        attach_test(the_worker_is_whichever_thread_runs_the_loop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
