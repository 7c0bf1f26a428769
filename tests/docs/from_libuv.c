/* What docs/migrating.md says that a libuv loop sees of a queue, and how a uv_timer_t maps to it.
 */
#include "support/test.h"

#include <poll.h>

#include <tickwheel/uv.h>
#include <uv.h>

#define HOUR TW_SEC(3600)

static uv_loop_t loop;
static tw_queue *queue;
static tw_uv *adapter;
static tw_timer timer;

/* Each callback adds its letter. */
static char calls[8];
static size_t call_count;

static void on_timer(tw_queue *unused, tw_timer *self)
{
    calls[call_count++] = 't';
}

static void on_check(uv_check_t *check)
{
    calls[call_count++] = *(const char *)check->data;
    uv_close((uv_handle_t *)check, NULL);
}

static int set_up(void **state)
{
    call_count = 0;
    tw_timer_init(&timer, on_timer, NULL);
    assert_int_equal(uv_loop_init(&loop), 0);
    assert_int_equal(tw_queue_new(&queue, NULL), 0);
    return tw_uv_attach(&adapter, &loop, queue);
}

static int tear_down(void **state)
{
    tw_timer_cancel(queue, &timer);
    uv_run(&loop, UV_RUN_DEFAULT);

    /* With no timer left, the adapter alone is what keeps the loop busy. */
    assert_int_equal(uv_loop_close(&loop), UV_EBUSY);
    tw_uv_detach(adapter);
    tw_queue_free(queue);
    uv_run(&loop, UV_RUN_DEFAULT);
    return uv_loop_close(&loop);
}

TEST_FIXTURE(set_up, tear_down)

TEST(an_extend_by_the_period_restarts_a_stopped_timer_as_again_does)
{
    tw_timer_start(queue, &timer, 0, HOUR);
    tw_timer_cancel(queue, &timer);
    tw_timer_extend(queue, &timer, tw_timer_period(&timer));
    assert_in_range(tw_timer_remaining(queue, &timer), HOUR / 2, HOUR);
    assert_int_equal(tw_timer_period(&timer), HOUR);
}

TEST(one_iteration_may_fire_nothing)
{
    tw_timer_start(queue, &timer, TW_MS(1), 0);
    tw_timer_extend(queue, &timer, HOUR);
    assert_int_not_equal(uv_run(&loop, UV_RUN_ONCE), 0);
    assert_int_equal(call_count, 0);
}

TEST(a_host_learns_of_timers_by_the_backends_descriptor_and_not_its_timeout)
{
    struct pollfd backend = {.fd = uv_backend_fd(&loop), .events = POLLIN};

    tw_timer_start(queue, &timer, HOUR, 0);
    uv_run(&loop, UV_RUN_NOWAIT);
    assert_int_equal(uv_backend_timeout(&loop), -1);
    assert_int_equal(poll(&backend, 1, 0), 0);

    tw_timer_start(queue, &timer, TW_MS(1), 0);
    assert_int_equal(poll(&backend, 1, 20000), 1);
}

static void start_check(uv_check_t *check)
{
    uv_check_init(&loop, check);
    uv_check_start(check, on_check);
}

TEST(timers_run_ahead_of_a_check_that_was_started_before_the_attach)
{
    uv_check_t older = {.data = "o"};
    uv_check_t newer = {.data = "n"};

    tw_uv_detach(adapter);
    start_check(&older);
    assert_int_equal(tw_uv_attach(&adapter, &loop, queue), 0);
    start_check(&newer);
    tw_timer_start(queue, &timer, 0, 0);
    uv_sleep(20); /* for the kernel to make the descriptor readable */
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_memory_equal(calls, "nto", 3);
}
