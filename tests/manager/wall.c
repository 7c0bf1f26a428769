/* A manager on the wall clock, which the mock clock steps. */
#include "mocked.h"

#define A_MINUTE TW_SEC(60)
#define NOON (MOCK_YEAR_2030 + 12 * AN_HOUR)

static void start_at_noon(void)
{
    start_frozen((tw_manager_options){.clock = TW_CLOCK_WALL}, NOON);
}

static const probe *start_each_minute(tw_ns first, tw_missed policy)
{
    tw_task task = probe_task(first, A_MINUTE);

    task.flags |= TW_FLAG_ABSOLUTE;
    task.missed = policy;
    return submit(task);
}

/* Lets time run on to a timer's next call. Nothing but that time may wake the worker for it. */
static void assert_next_call_at(const probe *timer, tw_ns time)
{
    const unsigned calls = timer->expiries;

    mock_clock_advance(time - 1 - tw_manager_now(manager));
    catch_up();
    assert_int_equal(timer->expiries, calls);
    mock_clock_advance(1);
    await_count(&timer->returns, calls + 1);
}

static void a_step_forward_wakes_the_worker_for_what_it_passed(void **state)
{
    start_at_noon();

    const probe *const passed = start(A_MINUTE, 0);
    const probe *const beyond = start(2 * AN_HOUR, 0);

    mock_clock_set_wall(NOON + AN_HOUR);
    assert_ends_with(passed, 1, 0);
    assert_int_equal(passed->log[0].event.deadline, NOON + A_MINUTE);
    assert_next_call_at(beyond, NOON + 2 * AN_HOUR);
}

static void a_step_forward_is_a_stall_under_each_policy(void **state)
{
    const tw_ns stepped_to = NOON + TW_SEC(330);

    start_at_noon();

    const probe *const skip = start_each_minute(NOON + A_MINUTE, TW_MISSED_SKIP);
    const probe *const burst = start_each_minute(NOON + A_MINUTE, TW_MISSED_BURST);
    const probe *const delay = start_each_minute(NOON + A_MINUTE, TW_MISSED_DELAY);

    mock_clock_set_wall(stepped_to);
    await_count(&burst->returns, 5);
    catch_up();
    assert_int_equal(skip->expiries, 1);
    assert_int_equal(skip->log[0].event.missed, 4);
    assert_int_equal(burst->expiries, 5);
    assert_int_equal(delay->expiries, 1);
    assert_int_equal(remaining_of(burst), TW_SEC(30));
    assert_next_call_at(skip, NOON + 6 * A_MINUTE);
    assert_next_call_at(delay, stepped_to + A_MINUTE);
}

static void a_deadline_that_was_made_from_a_delay_is_a_wall_time_too(void **state)
{
    start_at_noon();

    const probe *const timer = start(A_MINUTE, 0);

    mock_clock_set_wall(NOON - AN_HOUR);
    assert_next_call_at(timer, NOON + A_MINUTE);
}

static const probe *call_twice_and_step_back(tw_missed policy, tw_ns ran_on_for, tw_ns step)
{
    start_at_noon();

    const probe *const timer = start_each_minute(NOON + A_MINUTE, policy);

    assert_next_call_at(timer, NOON + A_MINUTE);
    assert_next_call_at(timer, NOON + 2 * A_MINUTE);
    mock_clock_advance(ran_on_for);
    mock_clock_set_wall(tw_manager_now(manager) - step);
    return timer;
}

static void a_step_back_of_less_than_a_period_repeats_nothing(void **state)
{
    for (tw_missed policy = TW_MISSED_SKIP; policy <= TW_MISSED_DELAY; policy++) {
        const probe *const timer = call_twice_and_step_back(policy, TW_SEC(10), A_MINUTE - 1);

        assert_next_call_at(timer, NOON + 3 * A_MINUTE);
        assert_int_equal(timer->log[2].event.missed, 0);
        assert_int_equal(finish_test(state), 0);
    }
}

/* The clock has run on unread, so the step is larger than it looks from the last call. */
static void a_step_back_of_a_period_plans_a_series_again_unless_it_bursts(void **state)
{
    const tw_ns stepped_to = NOON + TW_SEC(110);
    const tw_ns next_call[] = {[TW_MISSED_SKIP] = NOON + 2 * A_MINUTE,
                               [TW_MISSED_BURST] = NOON + 3 * A_MINUTE,
                               [TW_MISSED_DELAY] = stepped_to + A_MINUTE};

    for (tw_missed policy = TW_MISSED_SKIP; policy <= TW_MISSED_DELAY; policy++) {
        const probe *const timer = call_twice_and_step_back(policy, TW_SEC(50), A_MINUTE);

        assert_int_equal(remaining_of(timer), next_call[policy] - stepped_to);
        assert_next_call_at(timer, next_call[policy]);
        assert_int_equal(finish_test(state), 0);
    }
}

/* No call on the manager follows the step, so the worker has to notice it. */
static void a_clock_that_was_a_day_ahead_does_not_silence_a_series(void **state)
{
    start_at_noon();

    const probe *const timer = start_each_minute(NOON + A_MINUTE, TW_MISSED_SKIP);

    mock_clock_set_wall(NOON + 24 * AN_HOUR);
    await_count(&timer->returns, 1);
    mock_clock_set_wall(NOON + TW_SEC(1));
    for (tw_ns limit = real_now() + PATIENCE; timer->returns < 4 && real_now() < limit;) {
        sleep_for(TW_MS(1));
        mock_clock_advance(tw_manager_now(manager) < NOON + AN_HOUR ? TW_SEC(10) : 0);
    }
    assert_at_least(timer->returns, 4);
    assert_int_equal(timer->log[1].event.deadline % A_MINUTE, 0);
}

static void hold_in_release(void *held)
{
    ++*(atomic_uint *)held;
    wait_at_gate();
}

/* A cancelled timer's release runs outside any pass. */
static void hold_worker_between_passes(void)
{
    static atomic_uint held;
    const tw_task task = {.delay = AN_HOUR,
                          .fn = do_nothing,
                          .data = &held,
                          .release = hold_in_release,
                          .flags = TW_FLAG_RELEASE_ON_WORKER};
    tw_id id;

    held = 0;
    assert_int_equal(tw_manager_submit(manager, &task, 1, &id), 0);
    assert_int_equal(tw_manager_cancel(manager, id), TW_CANCEL_OK);
    mock_clock_advance(TW_SEC(1));
    await_count(&held, 1);
}

static void timers_started_or_reset_after_a_step_back_are_on_time(void **state)
{
    enum { ASLEEP, BETWEEN_PASSES, IN_A_PASS };
    const tw_ns stepped_to = NOON - AN_HOUR;

    for (int worker = ASLEEP; worker <= IN_A_PASS; worker++) {
        start_at_noon();

        const probe *const moved = start(AN_HOUR, 0);

        if (worker == BETWEEN_PASSES)
            hold_worker_between_passes();
        if (worker == IN_A_PASS)
            start_held(0);
        mock_clock_set_wall(stepped_to);

        const probe *const second = start(TW_MS(20), 0);

        assert_int_equal(tw_manager_reset(manager, moved->id, TW_MS(30)), 0);

        const probe *const first = start(TW_MS(10), 0);

        open_gate();
        assert_next_call_at(first, stepped_to + TW_MS(10));
        assert_next_call_at(second, stepped_to + TW_MS(20));
        assert_next_call_at(moved, stepped_to + TW_MS(30));
        assert_int_equal(finish_test(state), 0);
    }
}

static void a_timer_that_was_due_but_not_yet_called_waits_out_a_step_back(void **state)
{
    start_at_noon();
    start_held(0);

    const probe *const timer = start(0, 0);

    mock_clock_set_wall(NOON - AN_HOUR);
    open_gate();
    assert_next_call_at(timer, NOON);
}

static unsigned step_back_an_hour(probe *self, const tw_event *event)
{
    mock_clock_set_wall(tw_manager_now(manager) - AN_HOUR);
    return TW_TASK_CONTINUE;
}

static void a_step_back_during_a_pass_holds_the_rest_of_it_back(void **state)
{
    start_at_noon();

    const probe *const stepper = start_acting(step_back_an_hour, A_MINUTE, 0);
    const probe *const next = start(A_MINUTE, 0);

    mock_clock_advance(A_MINUTE);
    assert_ends_with(stepper, 1, 0);
    assert_next_call_at(next, NOON + A_MINUTE);
}

static unsigned count_call(const tw_event *event, void *calls)
{
    ++*(atomic_uint *)calls;
    return TW_TASK_CONTINUE;
}

/* These are no probes: the step may come between the manager's look at the clock and theirs. */
static void a_step_back_after_any_clock_read_loses_and_repeats_nothing(void **state)
{
    enum { TIMERS = 3, READS = 30 };
    static atomic_uint calls;

    for (unsigned read = 1; read <= READS; read++) {
        calls = 0;
        start_at_noon();
        mock_clock_set_wall_after(read, NOON - AN_HOUR);
        for (tw_ns i = 0; i < TIMERS; i++)
            assert_int_equal(tw_manager_schedule(manager, i, 0, count_call, &calls, NULL), 0);
        mock_clock_advance(TW_MS(1));
        sleep_for(TW_MS(2));

        /* This also calls off a step that the reads did not get to. */
        mock_clock_set_wall_after(0, NOON + AN_HOUR);
        await_count(&calls, TIMERS);
        finish_shutdown(TW_SHUTDOWN_JOIN);
        assert_int_equal(calls, TIMERS);
        assert_int_equal(finish_test(state), 0);
    }
}

static void a_release_does_not_wait_out_a_step_back(void **state)
{
    start_at_noon();

    const probe *const timer = start(AN_HOUR, 0);

    assert_int_equal(tw_manager_cancel(manager, timer->id), TW_CANCEL_OK);
    mock_clock_set_wall(NOON - AN_HOUR);
    mock_clock_advance(TW_MS(10));
    assert_ends_with(timer, 0, 0);
}

static void a_worker_goes_back_to_sleep_after_a_step(void **state)
{
    start_at_noon();
    start(2 * AN_HOUR, 0);
    mock_clock_set_wall(NOON + AN_HOUR);
    sleep_for(A_WHILE);
    mock_clock_set_wall(NOON - AN_HOUR);
    sleep_for(A_WHILE);
    assert_at_most(current_stats().wakeups, 8);
}

static unsigned step_on_an_hour(probe *self, const tw_event *event)
{
    mock_clock_set_wall(tw_manager_now(manager) + AN_HOUR);
    return TW_TASK_CONTINUE;
}

static unsigned take_a_millisecond(probe *self, const tw_event *event)
{
    mock_clock_advance(TW_MS(1));
    return TW_TASK_CONTINUE;
}

static void note_slow_call(const tw_slow_call *call, void *context)
{
    ((probe *)call->data)->answers[0] = (int)call->took;
}

static void a_step_is_no_slow_callback_or_pass(void **state)
{
    start_at_noon();
    tw_manager_on_slow(manager, TW_MS(1), note_slow_call, NULL);

    const probe *const stepper = start_acting(step_on_an_hour, 0, 0);

    assert_ends_with(stepper, 1, 0);

    const probe *const slow = start_acting(take_a_millisecond, 0, 0);

    finish_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(stepper->answers[0], 0);
    assert_int_equal(slow->answers[0], TW_MS(1));
    assert_int_equal(current_stats().slowest_pass, TW_MS(1));
}

static void a_suspend_wakes_the_worker_for_what_it_passed(void **state)
{
    start_at_noon();

    const probe *const timer = start(A_MINUTE, 0);

    mock_clock_suspend(AN_HOUR);
    assert_ends_with(timer, 1, 0);
}

static void steps_do_not_move_the_timers_of_the_monotonic_clock(void **state)
{
    start_frozen((tw_manager_options){0}, NOON);

    const probe *const timer = start(A_MINUTE, 0);

    mock_clock_set_wall(NOON + AN_HOUR);
    catch_up();
    mock_clock_set_wall(NOON - AN_HOUR);
    assert_next_call_at(timer, MONOTONIC_START + A_MINUTE);
    assert_int_equal(timer->log[0].time, MONOTONIC_START + A_MINUTE);
}

/* Where time_t has 32 bits there is no 2040, and 2030 has to do. */
static void a_minute_stays_on_the_minute_in_2040(void **state)
{
    const tw_ns new_year = sizeof(time_t) < sizeof(int64_t) ? MOCK_YEAR_2030 : MOCK_YEAR_2040;

    start_frozen((tw_manager_options){.clock = TW_CLOCK_WALL}, new_year - TW_US(7654321));
    assert_int_equal(tw_manager_now(manager), new_year - TW_US(7654321));

    const probe *const timer = start_each_minute(new_year, TW_MISSED_SKIP);

    for (tw_ns minute = 0; minute < LOGGED_CALLS; minute++) {
        assert_next_call_at(timer, new_year + minute * A_MINUTE);
        assert_int_equal(timer->log[minute].time, new_year + minute * A_MINUTE);
        mock_clock_set_wall(tw_manager_now(manager) + TW_US(1234567) - minute % 2 * TW_SEC(50));
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(a_step_forward_wakes_the_worker_for_what_it_passed),
        manager_test(a_step_forward_is_a_stall_under_each_policy),
        manager_test(a_deadline_that_was_made_from_a_delay_is_a_wall_time_too),
        manager_test(a_step_back_of_less_than_a_period_repeats_nothing),
        manager_test(a_step_back_of_a_period_plans_a_series_again_unless_it_bursts),
        manager_test(a_clock_that_was_a_day_ahead_does_not_silence_a_series),
        manager_test(timers_started_or_reset_after_a_step_back_are_on_time),
        manager_test(a_timer_that_was_due_but_not_yet_called_waits_out_a_step_back),
        manager_test(a_step_back_during_a_pass_holds_the_rest_of_it_back),
        manager_test(a_step_back_after_any_clock_read_loses_and_repeats_nothing),
        manager_test(a_release_does_not_wait_out_a_step_back),
        manager_test(a_worker_goes_back_to_sleep_after_a_step),
        manager_test(a_step_is_no_slow_callback_or_pass),
        manager_test(a_suspend_wakes_the_worker_for_what_it_passed),
        manager_test(steps_do_not_move_the_timers_of_the_monotonic_clock),
        manager_test(a_minute_stays_on_the_minute_in_2040),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
