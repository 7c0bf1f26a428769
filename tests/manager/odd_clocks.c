/* Hosts whose monotonic clock slips back, is shifted, is coarse, or whose timerfds misbehave. */

#include "mocked.h"

static unsigned slip_back(probe *self, const tw_event *event)
{
    mock_clock_shift(TW_CLOCK_MONOTONIC, -(int64_t)TW_US(100));
    return TW_TASK_CONTINUE;
}

static void time_stands_still_when_the_clock_slips_back_during_a_pass(void **state)
{
    start_frozen((tw_manager_options){0}, MOCK_YEAR_2030);
    start_acting(slip_back, TW_MS(1), 0);

    const probe *const next = start(TW_MS(1), TW_MS(1));

    mock_clock_advance(TW_MS(1));
    await_count(&next->returns, 1);
    assert_int_equal(next->log[0].time, MONOTONIC_START + TW_MS(1));
    mock_clock_advance(TW_US(1100));
    await_count(&next->returns, 2);
    assert_int_equal(current_stats().lateness_max, 0);
    assert_at_most(current_stats().slowest_pass, TW_MS(2));
}

static void timers_fire_on_a_clock_that_is_a_day_off_the_kernels(void **state)
{
    for (int64_t days = -1; days <= 1; days += 2) {
        mock_clock_reset();
        mock_clock_freeze(48 * AN_HOUR, MOCK_YEAR_2030);
        mock_clock_shift(TW_CLOCK_MONOTONIC, days * (int64_t)(24 * AN_HOUR));
        start_real(1);

        const probe *const timer = start(TW_MS(5), 0);

        sleep_for(A_WHILE);
        assert_at_most(current_stats().wakeups, 4);
        mock_clock_advance(TW_MS(5));
        assert_ends_with(timer, 1, 0);
        assert_int_equal(finish_test(state), 0);
    }
}

static void a_wake_up_that_comes_too_soon_loses_no_timer(void **state)
{
    mock_clock_reset();
    start_frozen((tw_manager_options){0}, MOCK_YEAR_2030);

    const probe *const timer = start(TW_MS(5), 0);

    mock_clock_wake_early();
    sleep_for(A_WHILE);
    assert_at_most(current_stats().wakeups, 4);
    mock_clock_advance(TW_MS(5));
    assert_ends_with(timer, 1, 0);
}

static void a_manager_that_could_never_wake_is_refused(void **state)
{
    mock_clock_refuse_settime(EPERM);

    const int error = try_start_manager(NULL);

    mock_clock_reset();
    assert_int_equal(error, -EPERM);
}

static void a_sandbox_that_is_entered_later_loses_no_timer_and_spins_no_worker(void **state)
{
    mock_clock_reset();
    start_frozen((tw_manager_options){0}, MOCK_YEAR_2030);

    const probe *const before = start(TW_MS(5), 0);

    sleep_for(A_WHILE);
    mock_clock_refuse_settime(EPERM);

    const probe *const sooner = start(TW_MS(2), 0);

    mock_clock_advance(TW_MS(2));
    assert_ends_with(sooner, 1, 0);
    mock_clock_advance(TW_MS(3));
    assert_ends_with(before, 1, 0);
    sleep_for(A_WHILE);
    assert_at_most(current_stats().wakeups, 10);
}

static void use_coarse_clock(tw_ns step, tw_ns read_cost)
{
    mock_clock_reset();
    mock_clock_freeze(MONOTONIC_START, MOCK_YEAR_2030);
    mock_clock_set_resolution(step);
    mock_clock_set_read_cost(read_cost);
}

static int submit_aside(void *task)
{
    return try_submit(*(const tw_task *)task);
}

static unsigned note_place(probe *self, const tw_event *event)
{
    self->answers[0] = (int)self->other->expiries;
    return TW_TASK_CONTINUE;
}

/* Each thread has a shard of its own, and several starts would fit in one step of this clock. */
static void starts_keep_their_order_on_a_clock_with_steps(void **state)
{
    const probe *timers[40];

    use_coarse_clock(40, 8);
    start_real(1);
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++) {
        tw_task task = probe_task(MONOTONIC_START + TW_SEC(1), 0);
        probe *const timer = task.data;

        task.flags |= TW_FLAG_ABSOLUTE;
        timer->action = note_place;
        timer->other = i > 0 ? (probe *)timers[i - 1] : timer;
        timers[i] = timer;
        assert_int_equal(i % 2 == 0 ? try_submit(task) : result_of(call_aside(submit_aside, &task)),
                         0);
    }
    mock_clock_advance(TW_SEC(1));
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++) {
        assert_ends_with(timers[i], 1, 0);
        assert_int_equal(timers[i]->answers[0], 1);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(time_stands_still_when_the_clock_slips_back_during_a_pass),
        manager_test(timers_fire_on_a_clock_that_is_a_day_off_the_kernels),
        manager_test(a_wake_up_that_comes_too_soon_loses_no_timer),
        manager_test(a_manager_that_could_never_wake_is_refused),
        manager_test(a_sandbox_that_is_entered_later_loses_no_timer_and_spins_no_worker),
        manager_test(starts_keep_their_order_on_a_clock_with_steps),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
