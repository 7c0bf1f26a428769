/* The loop is alive exactly while a timer that is not background is pending. */
#include "neighbours.h"

TEST(the_loop_lives_from_the_first_start_to_the_last_cancel)
{
    assert_false(uv_loop_alive(&loop));
    tw_timer_start(queue, &timers[0], AN_HOUR, 0);
    assert_true(uv_loop_alive(&loop));
    tw_timer_start(queue, &timers[1], TW_NEVER, 0);
    tw_timer_cancel(queue, &timers[0]);
    assert_true(uv_run(&loop, UV_RUN_NOWAIT));
    tw_timer_cancel(queue, &timers[1]);
    assert_false(uv_loop_alive(&loop));
}

TEST(the_loop_sleeps_between_calls_and_ends_in_the_iteration_of_the_last)
{
    unsigned iterations = 0;

    /* An earlier start must shorten the sleep. */
    tw_timer_start(queue, &timers[1], AN_HOUR, 0);
    iterate();
    tw_timer_start(queue, &timers[0], 0, 0);
    tw_timer_start(queue, &timers[1], TW_MS(100), 0);
    for (; uv_run(&loop, UV_RUN_ONCE); iterations++)
        assert_at_most(timer_calls, 1);
    assert_int_equal(timer_calls, 2);
    assert_at_most(iterations, 12);
}

static void wait_for_a_call(uv_work_t *work)
{
    await_count(&timer_calls, 2);
}

TEST(a_background_timer_fires_only_while_something_else_keeps_the_loop_alive)
{
    static connection peer;
    static uv_work_t work;

    tw_timer_start(queue, &timers[0], 0, 0);
    tw_timer_set_background(queue, &timers[0], true);
    sleep_for(TW_MS(2));
    run_until_done();
    assert_int_equal(timer_calls, 0);

    open_connection(&peer);
    run_until(&timer_calls, 1);
    close_connection(&peer);

    assert_int_equal(uv_queue_work(&loop, &work, wait_for_a_call, NULL), 0);
    tw_timer_start(queue, &timers[0], TW_MS(2), 0);
    run_until_done();
    assert_int_equal(timer_calls, 2);
}

TEST(a_background_interval_does_not_hold_the_loop_until_its_next_call)
{
    tw_timer_set_background(queue, &timers[0], true);
    tw_timer_start(queue, &timers[0], TW_MS(1), AN_HOUR);
    tw_timer_start(queue, &timers[1], TW_MS(5), 0);
    run_until_done();
    assert_int_equal(timer_calls, 2);
    assert_true(tw_timer_pending(&timers[0]));
}

TEST(timers_that_were_started_before_the_attach_count_in_the_same_way)
{
    free_queue();
    run_until_done();
    make_queue(NULL);
    tw_timer_set_background(queue, &timers[0], true);
    tw_timer_start(queue, &timers[0], AN_HOUR, 0);
    attach();
    assert_false(uv_loop_alive(&loop));

    detach();
    tw_timer_start(queue, &timers[1], 0, 0);
    tw_timer_start(queue, &timers[2], TW_MS(5), 0);
    run_until_done();
    assert_int_equal(timer_calls, 0);
    attach();
    run_until_done();
    assert_int_equal(timer_calls, 2);
}
