/* What each shutdown mode does to each kind of timer. */
#include "harness.h"

/* A manual clock at 1 ms, with a timer of each kind due at 11 ms. */
typedef struct {
    probe *one_shot;
    probe *rearmed;
    probe *not_begun;
    probe *begun;
} timer_kinds;

static unsigned rearm_once(probe *self, const tw_event *event)
{
    if (self->expiries == 1)
        self->answers[0] = tw_manager_reset(event->manager, event->id, TW_MS(10));
    return TW_TASK_CONTINUE;
}

static timer_kinds shut_down_each_kind(tw_shutdown mode)
{
    timer_kinds timers;

    start_manual(3);
    timers.one_shot = start(TW_MS(11), 0);
    timers.rearmed = start_acting(rearm_once, TW_MS(1), 0);
    timers.not_begun = start(TW_MS(11), TW_MS(10));
    timers.begun = start(TW_MS(1), TW_MS(10));
    timers.not_begun->stop_after = timers.begun->stop_after = 3;
    advance(TW_MS(1));
    begin_shutdown(mode);
    return timers;
}

static void join_lets_every_timer_run_its_course(void **state)
{
    const timer_kinds timers = shut_down_each_kind(TW_SHUTDOWN_JOIN);

    advance(TW_SEC(1));
    finish_shutdown(TW_SHUTDOWN_JOIN);
    assert_ends_with(timers.one_shot, 1, 0);
    assert_ends_with(timers.rearmed, 2, 0);
    assert_ends_with(timers.not_begun, 3, 0);
    assert_ends_with(timers.begun, 3, 0);
    assert_int_equal(timers.one_shot->log[0].time, TW_MS(11));
}

static void stop_spares_only_periodic_timers_that_have_begun(void **state)
{
    const timer_kinds timers = shut_down_each_kind(TW_SHUTDOWN_STOP);

    assert_ends_with(timers.one_shot, 0, 1);
    assert_ends_with(timers.rearmed, 1, 1);
    assert_ends_with(timers.not_begun, 0, 1);
    advance(TW_SEC(1));
    finish_shutdown(TW_SHUTDOWN_STOP);
    assert_ends_with(timers.begun, 3, 0);
    assert_int_equal(timers.begun->log[2].time, TW_MS(21));
}

static void abort_spares_nothing(void **state)
{
    const timer_kinds timers = shut_down_each_kind(TW_SHUTDOWN_ABORT);

    assert_ends_with(timers.one_shot, 0, 1);
    assert_ends_with(timers.rearmed, 1, 1);
    assert_ends_with(timers.not_begun, 0, 1);
    assert_ends_with(timers.begun, 1, 1);
}

static void each_harsher_mode_ends_more(void **state)
{
    const timer_kinds timers = shut_down_each_kind(TW_SHUTDOWN_JOIN);

    begin_shutdown(TW_SHUTDOWN_STOP);
    assert_ends_with(timers.one_shot, 0, 1);
    advance(TW_MS(10));
    finish_shutdown(TW_SHUTDOWN_ABORT);
    assert_ends_with(timers.begun, 2, 1);
}

static void a_milder_mode_undoes_nothing(void **state)
{
    start_real(1);

    const probe *const running = start_held(TW_MS(1));
    const probe *const waiting = start(0, 0);

    begin_shutdown(TW_SHUTDOWN_ABORT);
    begin_shutdown(TW_SHUTDOWN_JOIN);
    open_gate();
    assert_ends_with(running, 1, 1);
    assert_ends_with(waiting, 0, 1);
}

static unsigned begin_abort(probe *self, const tw_event *event)
{
    tw_manager_shutdown(event->manager, TW_SHUTDOWN_ABORT, 0);
    return TW_TASK_CONTINUE;
}

static void a_timer_due_in_the_same_pass_as_an_abort_does_not_expire(void **state)
{
    start_manual(1);
    start_acting(begin_abort, TW_MS(1), 0);

    const probe *const next = start(TW_MS(1), 0);

    advance(TW_MS(1));
    assert_ends_with(next, 0, 1);
}

static void a_one_shot_that_is_running_gets_no_further_call(void **state)
{
    start_real(1);

    const probe *const running = start_held(0);

    begin_shutdown(TW_SHUTDOWN_ABORT);
    open_gate();
    assert_ends_with(running, 1, 0);
}

static void under_stop_a_periodic_timer_has_begun_in_its_first_call(void **state)
{
    start_real(1);

    const probe *const running = start_held(TW_MS(1));

    begin_shutdown(TW_SHUTDOWN_STOP);
    open_gate();
    await_count(&running->expiries, 3);
    assert_in_range(tw_manager_cancel(manager, running->id), TW_CANCEL_OK, TW_CANCEL_RUNNING);
    finish_shutdown(TW_SHUTDOWN_STOP);
    assert_int_equal(running->cancellations, 0);
}

static void under_stop_a_running_one_shot_that_was_reset_counts_as_not_fired(void **state)
{
    start_real(1);

    const probe *const running = start_held(0);

    assert_int_equal(tw_manager_reset(manager, running->id, AN_HOUR), 0);
    begin_shutdown(TW_SHUTDOWN_STOP);
    open_gate();
    assert_ends_with(running, 1, 1);
}

static void reset_is_refused_only_for_a_timer_that_shutdown_is_ending(void **state)
{
    start_real(2);

    const probe *const periodic = start_held(AN_HOUR);
    const probe *const one_shot = start_held(0);
    const probe *const waiting = start(AN_HOUR, 0);

    begin_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(tw_manager_reset(manager, waiting->id, AN_HOUR), 0);
    begin_shutdown(TW_SHUTDOWN_STOP);
    assert_int_equal(tw_manager_reset(manager, waiting->id, 0), -ESHUTDOWN);
    assert_int_equal(tw_manager_reset(manager, one_shot->id, 0), -ESHUTDOWN);
    assert_int_equal(tw_manager_reset(manager, periodic->id, AN_HOUR), 0);
    begin_shutdown(TW_SHUTDOWN_ABORT);
    assert_int_equal(tw_manager_reset(manager, periodic->id, 0), -ESHUTDOWN);
}

static void a_cancel_that_beats_the_shutdowns_call_prevents_it(void **state)
{
    start_real(1);
    start_held(0);

    const probe *const waiting = start(AN_HOUR, 0);

    begin_shutdown(TW_SHUTDOWN_ABORT);
    assert_int_equal(tw_manager_cancel(manager, waiting->id), TW_CANCEL_OK);
    open_gate();
    assert_ends_with(waiting, 0, 0);
}

static unsigned start_another(probe *self, const tw_event *event)
{
    const tw_task task = probe_task(TW_MS(5), 0);

    self->other = task.data;
    self->answers[0] = try_submit(task);
    return TW_TASK_CONTINUE;
}

static void under_join_the_last_callback_may_start_a_timer_on_an_idle_worker(void **state)
{
    start_manual(2);

    const probe *const last = start_acting(start_another, TW_MS(1), 0);

    begin_shutdown(TW_SHUTDOWN_JOIN);
    sleep_for(A_WHILE);
    advance(TW_MS(6));
    assert_int_equal(last->answers[0], 0);
    assert_ends_with(last->other, 1, 0);
    assert_int_equal(last->other->log[0].event.worker,
                     (last->log[0].event.worker + 1) % worker_count);
    finish_shutdown(TW_SHUTDOWN_JOIN);
}

static void under_stop_a_callback_may_not_start_a_timer(void **state)
{
    start_manual(1);

    const probe *const timer = start_acting(start_another, TW_MS(1), TW_MS(1));

    advance(TW_MS(1));
    begin_shutdown(TW_SHUTDOWN_STOP);
    advance(TW_MS(1));
    assert_int_equal(timer->answers[0], -ESHUTDOWN);
}

static void background_timers_alone_do_not_hold_up_a_shutdown(void **state)
{
    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_ABORT; mode++) {
        start_manual(2);

        const probe *const one_shot = start_background(AN_HOUR, 0);
        const probe *const begun = start_background(0, AN_HOUR);

        advance(0);
        finish_shutdown(mode);
        assert_ends_with(one_shot, 0, 1);
        assert_ends_with(begun, 1, 1);
        assert_int_equal(finish_test(state), 0);
    }
}

static void background_timers_go_on_while_any_worker_has_another_timer(void **state)
{
    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_STOP; mode++) {
        start_manual(2);

        const probe *const background = start_background(0, TW_MS(10));

        start(0, TW_MS(35))->stop_after = 2;
        advance(0);
        begin_shutdown(mode);
        advance(TW_SEC(1));
        finish_shutdown(mode);
        assert_ends_with(background, 4, 1);
        assert_int_equal(finish_test(state), 0);
    }
}

static void stop_ends_a_background_timer_that_has_not_fired_at_once(void **state)
{
    start_manual(1);
    start(0, AN_HOUR);

    const probe *const background = start_background(AN_HOUR, 0);

    advance(0);
    begin_shutdown(TW_SHUTDOWN_STOP);
    assert_ends_with(background, 0, 1);
}

static void cancelling_the_last_timer_completes_a_join(void **state)
{
    start_real(2);

    const probe *const last = start(TW_NEVER, 0);
    const probe *const background = start_background(AN_HOUR, 0);

    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, A_WHILE), -ETIMEDOUT);
    assert_int_equal(background->cancellations, 0);
    assert_int_equal(tw_manager_cancel(manager, last->id), TW_CANCEL_OK);
    assert_ends_with(background, 0, 1);
    finish_shutdown(TW_SHUTDOWN_JOIN);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(join_lets_every_timer_run_its_course),
        manager_test(stop_spares_only_periodic_timers_that_have_begun),
        manager_test(abort_spares_nothing),
        manager_test(each_harsher_mode_ends_more),
        manager_test(a_milder_mode_undoes_nothing),
        manager_test(a_timer_due_in_the_same_pass_as_an_abort_does_not_expire),
        manager_test(a_one_shot_that_is_running_gets_no_further_call),
        manager_test(under_stop_a_periodic_timer_has_begun_in_its_first_call),
        manager_test(under_stop_a_running_one_shot_that_was_reset_counts_as_not_fired),
        own_threads_test(reset_is_refused_only_for_a_timer_that_shutdown_is_ending),
        manager_test(a_cancel_that_beats_the_shutdowns_call_prevents_it),
        manager_test(under_join_the_last_callback_may_start_a_timer_on_an_idle_worker),
        manager_test(under_stop_a_callback_may_not_start_a_timer),
        manager_test(background_timers_alone_do_not_hold_up_a_shutdown),
        manager_test(background_timers_go_on_while_any_worker_has_another_timer),
        manager_test(stop_ends_a_background_timer_that_has_not_fired_at_once),
        manager_test(cancelling_the_last_timer_completes_a_join),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
