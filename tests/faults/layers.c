/* The wheel, the queue and the libuv adapter, when their requests for resources fail. */
#include <poll.h>

#include <uv.h>

#include <tickwheel/uv.h>

#include "inject.h"

static tw_wheel *wheel;
static tw_queue *queue;
static tw_uv *adapter;
static uv_loop_t loop;
static tw_timer timer;
static unsigned calls;

static void count_call(tw_queue *owner, tw_timer *fired)
{
    calls++;
}

static void make_queue_with_a_timer(void)
{
    assert_int_equal(tw_queue_new(&queue, NULL), 0);
    tw_timer_init(&timer, count_call, NULL);
    tw_timer_start(queue, &timer, 0, 0);
    calls = 0;
}

static int new_wheel(void)
{
    wheel = tw_wheel_new(0);
    return wheel != NULL ? 0 : -ENOMEM;
}

static void a_wheel_that_cannot_be_made_is_null(void **state)
{
    assert_int_equal(fail_each_request(new_wheel, assert_nothing_leaked), FAULT_MEMORY);
    tw_wheel_free(wheel);
}

static int new_queue(void)
{
    return tw_queue_new(&queue, NULL);
}

static void assert_no_queue(void)
{
    assert_null(queue);
    assert_nothing_leaked();
}

static void a_queue_that_cannot_be_made_leaves_nothing(void **state)
{
    queue = NULL;
    assert_int_equal(fail_each_request(new_queue, assert_no_queue), FAULT_MEMORY);
    tw_queue_free(queue);
}

static int use_many_timers(void)
{
    static tw_timer timers[10000];

    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++) {
        tw_timer_init(&timers[i], count_call, NULL);
        tw_timer_start(queue, &timers[i], TW_MS(i * i), 0);
        tw_timer_extend(queue, &timers[i], TW_MS(i * i + 1));
    }
    return tw_queue_advance(queue, TW_SEC(1000000));
}

static void timers_need_no_resources_once_the_queue_is_made(void **state)
{
    calls = 0;
    assert_int_equal(tw_queue_new(&queue, &(tw_queue_options){.clock = TW_CLOCK_MANUAL}), 0);
    assert_int_equal(fail_each_request(use_many_timers, NULL), 0);
    assert_int_equal(calls, 10000);
    tw_queue_free(queue);
}

#ifdef HAS_TIMERFD
static int open_descriptor(void)
{
    const int fd = tw_queue_fd(queue);

    return fd < 0 ? fd : 0;
}

static void assert_queue_runs_by_hand(void)
{
    assert_int_equal(tw_queue_timeout_ms(queue), 0);
    assert_int_equal(tw_queue_run(queue), 1);
    tw_timer_start(queue, &timer, 0, 0);
}

static void a_queue_works_without_its_descriptor_and_gets_one_later(void **state)
{
    make_queue_with_a_timer();
    assert_int_equal(fail_each_request(open_descriptor, assert_queue_runs_by_hand), FAULT_TIMERFD);
    assert_int_equal(poll(&(struct pollfd){.fd = tw_queue_fd(queue), .events = POLLIN}, 1, 20000),
                     1);
    assert_int_equal(tw_queue_run(queue), 1);
    tw_queue_free(queue);
}
#endif

static int attach(void)
{
    return tw_uv_attach(&adapter, &loop, queue);
}

static void free_queue_and_loop(void)
{
    tw_queue_free(queue);
    assert_int_equal(uv_loop_close(&loop), 0);
}

static void assert_attaching_again_works(void)
{
    assert_false(uv_loop_alive(&loop));
    assert_int_equal(attach(), 0);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(calls, 1);
    tw_uv_detach(adapter);
    uv_run(&loop, UV_RUN_DEFAULT);
    free_queue_and_loop();
    assert_nothing_leaked();

    /* A queue keeps its descriptor, so only a new one makes the same requests again. */
    assert_int_equal(uv_loop_init(&loop), 0);
    make_queue_with_a_timer();
}

static void a_failed_attach_leaves_the_loop_and_the_queue_usable(void **state)
{
    assert_int_equal(uv_loop_init(&loop), 0);
    make_queue_with_a_timer();
    assert_int_equal(fail_each_request(attach, assert_attaching_again_works),
                     FAULT_MEMORY | FAULTS_OF_AN_ALARM);
    tw_uv_detach(adapter);
    uv_run(&loop, UV_RUN_DEFAULT);
    free_queue_and_loop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fault_test(a_wheel_that_cannot_be_made_is_null),
        fault_test(a_queue_that_cannot_be_made_leaves_nothing),
        fault_test(timers_need_no_resources_once_the_queue_is_made),
#ifdef HAS_TIMERFD
        fault_test(a_queue_works_without_its_descriptor_and_gets_one_later),
#endif
        fault_test(a_failed_attach_leaves_the_loop_and_the_queue_usable),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
