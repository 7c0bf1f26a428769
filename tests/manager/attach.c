/* What only an attached manager does. The test's thread runs its loop. tests/uv has the teardown.
 */
#include <tickwheel/uv.h>

#include "support/sockets.h"
#include "users_loop.h"

static struct user_state {
    uv_loop_t loop;
    socket_pair sockets;
    uv_poll_t poll;
    uv_prepare_t prepare;
    atomic_uint bytes_read;
    int shutdown_answer;
    unsigned iterations;
} user;

static int attach(tw_manager **made, const tw_manager_options *options)
{
    return tw_manager_attach(made, &user.loop, options);
}

static void close_if_the_users(uv_handle_t *handle, void *unused)
{
    if (!tw_uv_owns(handle) && !uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void free_and_run(tw_manager *made)
{
    tw_manager_free(made);
    uv_walk(&user.loop, close_if_the_users, NULL);
    uv_run(&user.loop, UV_RUN_DEFAULT);
}

static const manager_driver on_this_thread = {"attached", true, attach, free_and_run};

const manager_driver *driver = &on_this_thread;

static int set_up(void **state)
{
    user = (struct user_state){0};
    return open_sockets(&user.sockets) ? uv_loop_init(&user.loop) : -1;
}

static int tear_down(void **state)
{
    const int result = finish_test(state);

    free_and_run(NULL);
    close_sockets(&user.sockets);
    return result == 0 ? uv_loop_close(&user.loop) : result;
}

TEST_FIXTURE(set_up, tear_down)

bool run_loop_once(void)
{
    return uv_run(&user.loop, UV_RUN_NOWAIT) != 0;
}

static void count_handle(uv_handle_t *handle, void *count)
{
    ++*(unsigned *)count;
}

static unsigned handles_on_the_loop(void)
{
    unsigned count = 0;

    uv_walk(&user.loop, count_handle, &count);
    return count;
}

static void read_a_byte(uv_poll_t *poll, int status, int events)
{
    user.bytes_read += receive_one_byte(&user.sockets);
}

static void watch_socket(uv_poll_cb on_readable)
{
    assert_int_equal(uv_poll_init_socket(&user.loop, &user.poll, user.sockets.reader), 0);
    assert_int_equal(uv_poll_start(&user.poll, UV_READABLE, on_readable), 0);
}

static void release_after_io(void *data)
{
    expect(user.bytes_read == 1, "a call or a release came before the I/O");
    counted.releases++;
}

static unsigned call_after_io(const tw_event *event, void *data)
{
    expect(event->loop == &user.loop, "an event named the wrong loop");
    release_after_io(NULL);
    return TW_TASK_CONTINUE;
}

/* The byte comes last, so the kernel reports it after the manager's own wake-up. */
TEST(calls_and_releases_come_after_the_io_of_their_iteration)
{
    start_real(1);
    watch_socket(read_a_byte);
    run_loop_once();
    start_copies((tw_task){.fn = call_after_io}, 1, NULL);
    assert_int_equal(start_and_cancel(release_after_io, 0), 0);
    sleep_for(A_WHILE);
    assert_true(send_one_byte(&user.sockets));
    sleep_for(A_WHILE);
    assert_eventually(run_loop_once() && counted.releases == 2);
}

static void count_iteration(uv_prepare_t *prepare)
{
    user.iterations++;
}

static int join_after_a_while(void *unused)
{
    sleep_for(3 * A_WHILE);
    return tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, PATIENCE);
}

TEST(the_loop_lives_with_no_timer_until_a_shutdown_has_ended)
{
    start_manager((tw_manager_options){.on_worker_stop = count_stop});
    assert_true(run_loop_once());
    start(0, 0);
    uv_prepare_init(&user.loop, &user.prepare);
    uv_prepare_start(&user.prepare, count_iteration);
    uv_unref((uv_handle_t *)&user.prepare);

    side_call *const closer = call_aside(join_after_a_while, NULL);

    /* It sleeps meanwhile. */
    assert_int_equal(uv_run(&user.loop, UV_RUN_DEFAULT), 0);
    assert_int_equal(counted.stop_hooks, 1);
    assert_int_equal(result_of(closer), 0);
    assert_in_range(user.iterations, 1, 12);
    assert_int_equal(handles_on_the_loop(), 1);
}

TEST(no_shutdown_waits_for_the_users_handles_or_closes_them)
{
    watch_socket(read_a_byte);
    user.loop.data = &user;
    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_ABORT; mode++) {
        counted.stop_hooks = user.bytes_read = 0;
        start_manager((tw_manager_options){.on_worker_stop = count_stop});
        begin_shutdown(mode);
        run_until(&counted.stop_hooks);
        finish_shutdown(mode);
        tw_manager_free(manager);
        manager = NULL;

        assert_int_equal(handles_on_the_loop(), 1);
        assert_true(send_one_byte(&user.sockets));
        run_until(&user.bytes_read);
    }
    assert_ptr_equal(user.loop.data, &user);
}

static void shut_down_on_input(uv_poll_t *poll, int status, int events)
{
    user.shutdown_answer = tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, PATIENCE / 2);
    uv_close((uv_handle_t *)poll, NULL);
}

static int run_the_loop(void *unused)
{
    return uv_run(&user.loop, UV_RUN_DEFAULT);
}

TEST(on_another_thread_than_attached_it_an_io_callback_is_on_the_worker_before_any_timer)
{
    start_real(1);
    watch_socket(shut_down_on_input);
    assert_true(send_one_byte(&user.sockets));
    assert_int_equal(on_new_thread(run_the_loop, NULL), 0);
    assert_int_equal(user.shutdown_answer, -EDEADLK);
}

TEST(two_managers_may_share_a_loop)
{
    tw_manager *other;

    assert_int_equal(attach(&other, NULL), 0);
    start_real(1);

    const probe *const timer = start(TW_MS(5), 0);

    tw_manager_free(other);
    run_until(&timer->releases);
    assert_ends_with(timer, 1, 0);
}
