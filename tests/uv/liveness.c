/* The loop is alive exactly while a timer that is not background is pending. */
#include "fixture.h"

static void an_empty_queue_does_not_keep_the_loop_alive(void **state)
{
    fixture *const f = *state;

    assert_false(uv_loop_alive(&f->loop));
    run_until_done(f);
}

static void the_loop_lives_from_the_first_start_to_the_last_cancel(void **state)
{
    fixture *const f = *state;

    tw_timer_start(f->queue, &f->timers[0], HOUR, 0);
    assert_true(uv_loop_alive(&f->loop));
    tw_timer_start(f->queue, &f->timers[1], HOUR, 0);
    tw_timer_cancel(f->queue, &f->timers[0]);
    tw_timer_cancel(f->queue, &f->timers[0]);
    assert_true(uv_loop_alive(&f->loop));
    tw_timer_cancel(f->queue, &f->timers[1]);
    assert_false(uv_loop_alive(&f->loop));
}

static void a_timer_counts_once_however_often_it_is_moved(void **state)
{
    fixture *const f = *state;

    tw_timer_extend(f->queue, &f->timers[0], HOUR);
    assert_true(uv_loop_alive(&f->loop));
    tw_timer_start(f->queue, &f->timers[0], HOUR, 0);
    tw_timer_extend(f->queue, &f->timers[0], 2 * HOUR);
    tw_timer_cancel(f->queue, &f->timers[0]);
    assert_false(uv_loop_alive(&f->loop));
}

static void a_timer_that_is_never_due_keeps_the_loop_alive(void **state)
{
    fixture *const f = *state;

    tw_timer_start(f->queue, &f->timers[0], TW_NEVER, 0);
    assert_true(uv_run(&f->loop, UV_RUN_NOWAIT));
    assert_int_equal(f->calls, 0);
}

static void the_loop_ends_in_the_iteration_of_the_last_call(void **state)
{
    fixture *const f = *state;

    tw_timer_start(f->queue, &f->timers[0], TW_MS(1), 0);
    tw_timer_start(f->queue, &f->timers[1], TW_MS(10), 0);
    while (uv_run(&f->loop, UV_RUN_ONCE))
        assert_at_most(f->calls, 1);
    assert_int_equal(f->calls, 2);
}

static void stop_after_three(tw_queue *queue, tw_timer *timer)
{
    fixture *const f = timer->data;

    assert_true(uv_loop_alive(&f->loop));
    if (++f->calls == 3)
        tw_timer_cancel(queue, timer);
}

static void a_periodic_timer_keeps_the_loop_alive_until_it_stops(void **state)
{
    fixture *const f = *state;

    tw_timer_set_callback(&f->timers[0], stop_after_three);
    tw_timer_start(f->queue, &f->timers[0], 0, TW_MS(2));
    run_until_done(f);
    assert_int_equal(f->calls, 3);
}

static void clear_lets_the_loop_end(void **state)
{
    fixture *const f = *state;

    tw_timer_set_background(f->queue, &f->timers[0], true);
    for (size_t i = 0; i < 3; i++)
        tw_timer_start(f->queue, &f->timers[i], HOUR, 0);
    tw_queue_clear(f->queue, NULL);
    assert_false(uv_loop_alive(&f->loop));
    tw_timer_start(f->queue, &f->timers[1], HOUR, 0);
    assert_true(uv_loop_alive(&f->loop));
}

static void set_background_takes_effect_on_a_pending_timer(void **state)
{
    fixture *const f = *state;

    tw_timer_start(f->queue, &f->timers[0], HOUR, 0);
    tw_timer_set_background(f->queue, &f->timers[0], true);
    assert_false(uv_loop_alive(&f->loop));
    tw_timer_set_background(f->queue, &f->timers[0], true);
    tw_timer_set_background(f->queue, &f->timers[0], false);
    assert_true(uv_loop_alive(&f->loop));
}

static void set_background_on_an_idle_timer_leaves_the_loop_alone(void **state)
{
    fixture *const f = *state;

    tw_timer_start(f->queue, &f->timers[0], HOUR, 0);
    tw_timer_set_background(f->queue, &f->timers[1], true);
    assert_true(uv_loop_alive(&f->loop));
    tw_timer_cancel(f->queue, &f->timers[0]);
    tw_timer_set_background(f->queue, &f->timers[1], false);
    assert_false(uv_loop_alive(&f->loop));
}

static void a_due_background_timer_does_not_run_the_loop(void **state)
{
    fixture *const f = *state;

    tw_timer_set_background(f->queue, &f->timers[0], true);
    tw_timer_start(f->queue, &f->timers[0], 0, 0);
    await_work(f);
    run_until_done(f);
    assert_int_equal(f->calls, 0);
}

static void a_background_timer_fires_while_another_handle_keeps_the_loop_alive(void **state)
{
    fixture *const f = *state;

    open_connection(f);
    uv_ref((uv_handle_t *)&f->reader_poll);
    tw_timer_set_background(f->queue, &f->timers[0], true);
    tw_timer_start(f->queue, &f->timers[0], TW_MS(2), 0);
    while (f->calls == 0)
        assert_true(uv_run(&f->loop, UV_RUN_ONCE));
}

static void note_time(tw_queue *queue, tw_timer *timer)
{
    *(tw_ns *)timer->data = real_now();
}

static void a_background_interval_does_not_hold_the_loop_until_its_next_call(void **state)
{
    fixture *const f = *state;
    const tw_ns began = tw_queue_now(f->queue);
    tw_ns fired = 0;

    tw_timer_set_background(f->queue, &f->timers[0], true);
    tw_timer_start_at(f->queue, &f->timers[0], began + TW_MS(300), TW_MS(300));
    tw_timer_init(&f->timers[1], note_time, &fired);
    tw_timer_start_at(f->queue, &f->timers[1], began + TW_MS(350), 0);
    run_until_done(f);

    assert_at_least(fired, began + TW_MS(350));
    assert_true(tw_timer_pending(&f->timers[0]));

    /* Only a machine that held the one-shot back to 600 ms may have made a second call. */
    assert_in_range(f->calls, 1, (fired - began) / TW_MS(300));
}

static void timers_pending_before_attach_keep_the_loop_alive_and_fire(void **state)
{
    fixture *const f = *state;

    /* A new queue, so that the attach is also what makes its descriptor. */
    detach(f);
    tw_queue_free(f->queue);
    assert_int_equal(tw_queue_new(&f->queue, NULL), 0);
    tw_timer_start(f->queue, &f->timers[0], 0, 0);
    tw_timer_start(f->queue, &f->timers[1], TW_MS(5), 0);
    run_until_done(f);
    assert_int_equal(f->calls, 0);

    attach(f);
    assert_true(uv_loop_alive(&f->loop));
    run_until_done(f);
    assert_int_equal(f->calls, 2);
}

static void background_timers_pending_before_attach_do_not(void **state)
{
    fixture *const f = *state;

    detach(f);
    run_until_done(f);
    tw_timer_set_background(f->queue, &f->timers[0], true);
    tw_timer_start(f->queue, &f->timers[0], HOUR, 0);
    attach(f);
    assert_false(uv_loop_alive(&f->loop));
}

static void clear_queue(uv_prepare_t *prepare)
{
    const fixture *const f = prepare->loop->data;

    tw_queue_clear(f->queue, NULL);
}

static void a_cancel_just_before_the_loop_sleeps_lets_it_end(void **state)
{
    fixture *const f = *state;
    uv_prepare_t prepare;

    uv_prepare_init(&f->loop, &prepare);
    uv_prepare_start(&prepare, clear_queue);
    uv_unref((uv_handle_t *)&prepare);
    tw_timer_start(f->queue, &f->timers[0], HOUR, 0);
    run_until_done(f);
    assert_false(tw_timer_pending(&f->timers[0]));

    uv_close((uv_handle_t *)&prepare, NULL);
    run_until_done(f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        loop_test(an_empty_queue_does_not_keep_the_loop_alive),
        loop_test(the_loop_lives_from_the_first_start_to_the_last_cancel),
        loop_test(a_timer_counts_once_however_often_it_is_moved),
        loop_test(a_timer_that_is_never_due_keeps_the_loop_alive),
        loop_test(the_loop_ends_in_the_iteration_of_the_last_call),
        loop_test(a_periodic_timer_keeps_the_loop_alive_until_it_stops),
        loop_test(clear_lets_the_loop_end),
        loop_test(set_background_takes_effect_on_a_pending_timer),
        loop_test(set_background_on_an_idle_timer_leaves_the_loop_alone),
        loop_test(a_due_background_timer_does_not_run_the_loop),
        loop_test(a_background_timer_fires_while_another_handle_keeps_the_loop_alive),
        loop_test(a_background_interval_does_not_hold_the_loop_until_its_next_call),
        loop_test(timers_pending_before_attach_keep_the_loop_alive_and_fire),
        loop_test(background_timers_pending_before_attach_do_not),
        loop_test(a_cancel_just_before_the_loop_sleeps_lets_it_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
