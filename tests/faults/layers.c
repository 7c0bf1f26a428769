/* The wheel, the queue and the libuv adapter, when their requests for resources fail. */
#include "inject.h"

static int new_wheel(void)
{
    tw_wheel *const wheel = tw_wheel_new(0);
    const int result = wheel != NULL ? 0 : -ENOMEM;

    tw_wheel_free(wheel);
    return result;
}

TEST(a_wheel_that_cannot_be_made_is_null)
{
    assert_int_equal(fail_each_request(new_wheel, assert_nothing_leaked), FAULT_MEMORY);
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

TEST(a_queue_that_cannot_be_made_leaves_nothing)
{
    assert_int_equal(fail_each_request(new_queue, assert_no_queue), FAULT_MEMORY);
    free_queue();
}

static int use_many_timers(void)
{
    static tw_timer many[10000];

    for (size_t i = 0; i < ARRAY_LENGTH(many); i++) {
        tw_timer_init(&many[i], count_timer_call, NULL);
        tw_timer_start(queue, &many[i], TW_MS(i * i), 0);
        tw_timer_extend(queue, &many[i], TW_MS(i * i + 1));
    }
    return tw_queue_advance(queue, TW_SEC(1000000));
}

TEST(timers_need_no_resources_once_the_queue_is_made)
{
    make_queue(&(tw_queue_options){.clock = TW_CLOCK_MANUAL});
    assert_int_equal(fail_each_request(use_many_timers, NULL), 0);
    assert_int_equal(timer_calls, 10000);
    free_queue();
}

static void make_queue_with_a_timer(void)
{
    make_queue(NULL);
    tw_timer_start(queue, &timers[0], 0, 0);
}

static int try_attach(void)
{
    return tw_uv_attach(&adapter, &loop, queue);
}

static void assert_attaching_again_works(void)
{
    assert_int_equal(count_handles(), 0);
    attach();
    run_until_done();
    assert_int_equal(timer_calls, 1);
    free_queue();
    assert_nothing_leaked();
    make_queue_with_a_timer();
}

TEST(a_failed_attach_leaves_the_loop_and_the_queue_usable)
{
    make_queue_with_a_timer();
    assert_int_equal(fail_each_request(try_attach, assert_attaching_again_works),
                     FAULT_MEMORY | FAULTS_OF_AN_ALARM);
    free_queue();
}
