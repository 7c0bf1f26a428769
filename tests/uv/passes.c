/* When the adapter runs the queue: never early, after I/O, and without starving the loop. */
#include "fixture.h"

static void restart_at_once(tw_queue *queue, tw_timer *timer)
{
    count_call(queue, timer);
    tw_timer_start(queue, timer, 0, 0);
}

static void a_timer_that_restarts_with_no_delay_does_not_starve_io(void **state)
{
    fixture *const f = *state;

    open_connection(f);
    tw_timer_set_callback(&f->timers[0], restart_at_once);
    tw_timer_start(f->queue, &f->timers[0], 0, 0);
    for (unsigned iteration = 1; iteration <= 100; iteration++) {
        write_byte(f);
        await_work(f);
        assert_true(uv_run(&f->loop, UV_RUN_ONCE));
        assert_int_equal(f->calls, iteration);
        assert_int_equal(f->bytes_read, iteration);
    }
}

static void restart_and_stop_at_ten(tw_queue *queue, tw_timer *timer)
{
    fixture *const f = timer->data;

    restart_at_once(queue, timer);
    if (f->calls == 10)
        uv_stop(&f->loop);
}

static void uv_stop_ends_a_run_in_which_a_timer_restarts_for_ever(void **state)
{
    fixture *const f = *state;

    tw_timer_set_callback(&f->timers[0], restart_and_stop_at_ten);
    tw_timer_start(f->queue, &f->timers[0], 0, 0);
    assert_true(uv_run(&f->loop, UV_RUN_DEFAULT));
    assert_int_equal(f->calls, 10);
}

static void catching_up_after_a_stall_does_not_starve_io(void **state)
{
    fixture *const f = *state;

    open_connection(f);
    tw_timer_set_missed_policy(&f->timers[0], TW_MISSED_BURST);
    tw_timer_start(f->queue, &f->timers[0], 0, TW_MS(1));
    sleep_for(TW_MS(20));
    for (unsigned iteration = 1; iteration <= 10; iteration++) {
        write_byte(f);
        await_work(f);
        uv_run(&f->loop, UV_RUN_ONCE);
        assert_int_equal(f->calls, iteration);
        assert_int_equal(f->bytes_read, iteration);
    }
}

static void io_is_served_between_budgeted_passes(void **state)
{
    fixture *const f = *state;

    open_connection(f);
    for (size_t i = 0; i < ARRAY_LENGTH(f->timers); i++)
        tw_timer_start(f->queue, &f->timers[i], 0, 0);
    for (unsigned iteration = 1; uv_loop_alive(&f->loop); iteration++) {
        const unsigned before = f->calls;

        write_byte(f);
        uv_run(&f->loop, UV_RUN_ONCE);
        assert_int_equal(f->bytes_read, iteration);
        assert_at_most(f->calls - before, BUDGET);
    }
    assert_int_equal(f->calls, ARRAY_LENGTH(f->timers));
}

static void count_and_break(tw_queue *queue, tw_timer *timer)
{
    count_call(queue, timer);
    tw_queue_break(queue);
}

static void the_rest_of_a_broken_pass_runs_in_the_next_iteration(void **state)
{
    fixture *const f = *state;

    tw_timer_set_callback(&f->timers[0], count_and_break);
    tw_timer_start(f->queue, &f->timers[0], 0, 0);
    tw_timer_start(f->queue, &f->timers[1], 0, 0);
    for (unsigned iteration = 1; iteration <= 2; iteration++) {
        await_work(f);
        uv_run(&f->loop, UV_RUN_NOWAIT);
        assert_int_equal(f->calls, iteration);
    }
}

static void timers_run_after_the_io_of_their_iteration(void **state)
{
    fixture *const f = *state;

    open_connection(f);

    /* epoll reports descriptors in the order in which they became ready, so try both orders. */
    for (unsigned round = 0; round < 6; round++) {
        const bool byte_first = round >= 3;

        if (byte_first)
            write_byte(f);
        tw_timer_start(f->queue, &f->timers[0], 0, 0);
        await_work(f);
        if (!byte_first)
            write_byte(f);
        uv_run(&f->loop, UV_RUN_ONCE);
        assert_int_equal(f->bytes_read, round + 1);
        assert_int_equal(f->calls_at_last_read, round);
        assert_int_equal(f->calls, round + 1);
    }
}

static void extend_on_io(uv_poll_t *poll, int status, int events)
{
    fixture *const f = poll->data;

    tw_timer_extend(f->queue, &f->timers[0], HOUR);
}

static void io_can_still_extend_a_timer_that_is_due_in_the_same_iteration(void **state)
{
    fixture *const f = *state;

    open_connection(f);
    uv_poll_start(&f->reader_poll, UV_READABLE, extend_on_io);
    tw_timer_start(f->queue, &f->timers[0], 0, 0);
    await_work(f);
    write_byte(f);
    assert_true(uv_run(&f->loop, UV_RUN_ONCE));
    assert_int_equal(f->calls, 0);
}

static void timers_are_not_early_when_the_loops_cached_time_is_stale(void **state)
{
    fixture *const f = *state;

    for (unsigned round = 1; round <= 50; round++) {
        sleep_for(TW_US(1500));

        const tw_ns began = real_now();

        tw_timer_start(f->queue, &f->timers[0], TW_MS(2), 0);
        run_until_done(f);
        assert_at_least(real_now() - began, TW_MS(2));
        assert_int_equal(f->calls, round);
    }
}

static void an_earlier_start_shortens_the_sleep(void **state)
{
    fixture *const f = *state;

    tw_timer_start(f->queue, &f->timers[0], HOUR, 0);
    uv_run(&f->loop, UV_RUN_NOWAIT);
    tw_timer_start(f->queue, &f->timers[1], TW_MS(2), 0);
    while (f->calls == 0)
        uv_run(&f->loop, UV_RUN_ONCE);
    assert_false(tw_timer_pending(&f->timers[1]));
    assert_true(tw_timer_pending(&f->timers[0]));
}

static void the_loop_sleeps_while_it_waits(void **state)
{
    fixture *const f = *state;
    unsigned iterations = 1;

    tw_timer_start(f->queue, &f->timers[0], 0, 0);
    tw_timer_start(f->queue, &f->timers[1], TW_MS(100), 0);
    while (uv_run(&f->loop, UV_RUN_ONCE))
        iterations++;
    assert_int_equal(f->calls, 2);
    assert_at_most(iterations, 1 + 12);
}

static void io_alone_does_not_run_the_queue(void **state)
{
    fixture *const f = *state;
    tw_stats stats;

    open_connection(f);
    uv_ref((uv_handle_t *)&f->reader_poll);
    tw_timer_start(f->queue, &f->timers[0], 0, 0);
    await_work(f);
    for (int i = 0; i < 20; i++) {
        write_byte(f);
        uv_run(&f->loop, UV_RUN_ONCE);
    }
    tw_queue_stats(f->queue, &stats);
    assert_int_equal(f->bytes_read, 20);
    assert_int_equal(stats.wakeups, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        loop_test(a_timer_that_restarts_with_no_delay_does_not_starve_io),
        loop_test(uv_stop_ends_a_run_in_which_a_timer_restarts_for_ever),
        loop_test(catching_up_after_a_stall_does_not_starve_io),
        loop_test(io_is_served_between_budgeted_passes),
        loop_test(the_rest_of_a_broken_pass_runs_in_the_next_iteration),
        loop_test(timers_run_after_the_io_of_their_iteration),
        loop_test(io_can_still_extend_a_timer_that_is_due_in_the_same_iteration),
        loop_test(timers_are_not_early_when_the_loops_cached_time_is_stale),
        loop_test(an_earlier_start_shortens_the_sleep),
        loop_test(the_loop_sleeps_while_it_waits),
        loop_test(io_alone_does_not_run_the_queue),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
