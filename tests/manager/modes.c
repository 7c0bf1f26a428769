/* What each shutdown mode does to running and background timers. The model has all the others. */
#include "harness.h"

static probe *start_background(tw_ns delay, tw_ns period)
{
    return start_like((tw_task){.delay = delay, .period = period, .flags = TW_FLAG_BACKGROUND});
}

static unsigned begin_abort(probe *self, const tw_event *event)
{
    tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, 0);
    return TW_TASK_CONTINUE;
}

TEST(an_abort_in_a_callback_ends_the_rest_of_its_pass_but_not_the_advance)
{
    start_manual(1);

    const probe *const one_shot = start_acting(begin_abort, TW_MS(1), 0);
    const probe *const next = start(TW_MS(1), 0);

    advance(TW_SEC(1));
    finish_shutdown(TW_SHUTDOWN_JOIN);
    assert_ends_with(one_shot, 1, 0);
    assert_ends_with(next, 0, 1);
    advance(TW_SEC(1));
    assert_int_equal(tw_manager_now(manager), TW_SEC(2));
}

TEST(under_stop_a_timer_in_its_first_call_has_begun_only_if_it_is_periodic)
{
    for (tw_ns period = 0; period <= AN_HOUR; period += AN_HOUR) {
        start_real(1);

        probe *const running = start_held(period);

        running->stop_after = 2;
        assert_int_equal(reset(running, 0), 0);
        begin_shutdown(TW_SHUTDOWN_STOP);
        open_gate();
        assert_ends_with(running, period != 0 ? 2 : 1, period == 0);
        finish_round();
    }
}

TEST(a_change_is_refused_only_for_a_timer_that_the_shutdown_is_ending_and_a_cancel_never)
{
    start_real(1);

    const probe *const periodic = start_held(AN_HOUR);
    const probe *const waiting = start(AN_HOUR, 0);

    begin_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(reset(waiting, AN_HOUR), 0);
    begin_shutdown(TW_SHUTDOWN_STOP);
    assert_int_equal(reset(waiting, 0), -ESHUTDOWN);
    assert_int_equal(tw_manager_set_period(manager, waiting->id, 1), -ESHUTDOWN);
    assert_int_equal(reset(periodic, AN_HOUR), 0);

    /* A milder mode undoes nothing. */
    begin_shutdown(TW_SHUTDOWN_ABORT);
    begin_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(reset(periodic, 0), -ESHUTDOWN);
    assert_int_equal(cancel(waiting), TW_CANCEL_OK);
    open_gate();
    assert_ends_with(waiting, 0, 0);
}

static unsigned start_another(probe *self, const tw_event *event)
{
    tw_task task = probe_task(TW_MS(5), 0);

    task.flags = TW_FLAG_ON_WORKER;
    task.key = (event->worker + 1) % worker_count;
    self->other = task.data;
    self->answers[0] = try_submit(task);
    return TW_TASK_CONTINUE;
}

TEST(under_join_the_last_callback_may_start_a_timer_on_an_idle_worker)
{
    start_manual(2);

    const probe *const last = start_acting(start_another, TW_MS(1), 0);

    begin_shutdown(TW_SHUTDOWN_JOIN);
    sleep_for(A_WHILE);
    advance(TW_MS(6));
    assert_int_equal(last->answers[0], 0);
    assert_ends_with(last->other, 1, 0);
    finish_shutdown(TW_SHUTDOWN_JOIN);
}

TEST(under_stop_a_callback_may_not_start_a_timer)
{
    start_manual(1);

    const probe *const timer = start_acting(start_another, TW_MS(1), TW_MS(1));

    advance(TW_MS(1));
    begin_shutdown(TW_SHUTDOWN_STOP);
    advance(TW_MS(1));
    assert_int_equal(timer->answers[0], -ESHUTDOWN);
}

static unsigned try_to_go_on(const tw_event *event, void *data)
{
    expect(tw_manager_reset(manager, event->id, 0) == -ESHUTDOWN, "a last call could reset");
    expect(try_submit(probe_task(0, 0)) == -ESHUTDOWN, "a last call could start a timer");
    expect(tw_manager_cancel(manager, event->id) == TW_CANCEL_RUNNING, "a last call was not seen");
    return count_call(event, data);
}

TEST(background_timers_alone_do_not_hold_up_a_shutdown_and_their_last_calls_cannot_prolong_it)
{
    const tw_task stubborn = {
        .delay = AN_HOUR, .period = AN_HOUR, .fn = try_to_go_on, .flags = TW_FLAG_BACKGROUND};

    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_ABORT; mode++) {
        start_manual(2);
        start_copies(stubborn, 1, NULL);

        const probe *const begun = start_background(0, AN_HOUR);

        advance(0);
        finish_shutdown(mode);
        assert_ends_with(begun, 1, 1);
        assert_int_equal(counted.calls, 1);
        finish_round();
    }
}

TEST(background_timers_that_a_mode_spares_go_on_while_any_worker_has_another_timer)
{
    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_STOP; mode++) {
        start_manual(2);

        const probe *const begun = start_background(0, TW_MS(10));

        start(0, TW_MS(35))->stop_after = 2;

        const probe *const not_begun = start_background(TW_MS(10), 0);

        advance(0);
        begin_shutdown(mode);
        advance(TW_SEC(1));
        finish_shutdown(mode);
        assert_ends_with(begun, 4, 1);
        assert_ends_with(not_begun, mode == TW_SHUTDOWN_JOIN, mode == TW_SHUTDOWN_STOP);
        finish_round();
    }
}

TEST(workers_sleep_while_a_shutdown_waits_and_cancelling_the_last_timer_completes_it)
{
    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_STOP; mode++) {
        start_real(4);

        const probe *const last = start(0, AN_HOUR);
        const probe *const background = start_background(0, AN_HOUR);

        await_count(&last->returns, 1);
        await_count(&background->returns, 1);
        assert_int_equal(tw_manager_shutdown(manager, mode, 2 * A_WHILE), -ETIMEDOUT);
        assert_at_most(current_stats().wakeups, 20);
        assert_int_equal(background->cancellations, 0);
        assert_in_range(cancel(last), TW_CANCEL_OK, TW_CANCEL_RUNNING);
        assert_ends_with(background, 1, 1);
        finish_shutdown(mode);
        finish_round();
    }
}

static unsigned say_goodbye_slowly(const tw_event *event, void *data)
{
    probe *const heartbeat = data;

    sleep_for(TW_MS(2));
    heartbeat->answers[0] = (int)heartbeat->expiries;
    counted.calls++;
    return TW_TASK_SLOW;
}

TEST(slow_calls_of_a_stop_do_not_starve_the_timers_that_it_spares)
{
    start_real(1);

    probe *const heartbeat = start_held(TW_MS(1));

    start_copies((tw_task){.delay = AN_HOUR, .fn = say_goodbye_slowly, .data = heartbeat}, 20,
                 NULL);
    begin_shutdown(TW_SHUTDOWN_STOP);
    open_gate();
    await_count(&counted.calls, 20);
    assert_at_least(heartbeat->answers[0], 10);
}
