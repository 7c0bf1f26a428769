/* Moving a timer's next call, asking when that is, and what the stats make of it all. */
#include "harness.h"

static int reset(const probe *timer, tw_ns delay)
{
    return tw_manager_reset(manager, timer->id, delay);
}

static void reset_moves_a_call_later_or_earlier(void **state)
{
    start_manual(1);

    const probe *const later = start(TW_MS(10), 0);
    const probe *const earlier = start(AN_HOUR, 0);

    advance(TW_MS(9));
    assert_int_equal(reset(later, TW_SEC(100)), 0);
    assert_int_equal(reset(earlier, TW_MS(2)), 0);
    advance(2 * AN_HOUR);
    assert_ends_with(later, 1, 0);
    assert_ends_with(earlier, 1, 0);
    assert_int_equal(later->log[0].time, TW_SEC(100) + TW_MS(9));
    assert_int_equal(earlier->log[0].time, TW_MS(11));
}

static void reset_wakes_a_sleeping_worker_and_counts_from_now(void **state)
{
    start_real(1);

    const probe *const timer = start(TW_NEVER, 0);

    sleep_for(A_WHILE);

    const tw_ns before = real_now();

    assert_int_equal(reset(timer, TW_MS(5)), 0);
    assert_ends_with(timer, 1, 0);
    assert_at_least(timer->log[0].time, before + TW_MS(5));
}

static void reset_keeps_the_period(void **state)
{
    start_manual(1);

    const probe *const timer = start(TW_MS(10), TW_MS(10));

    advance(TW_MS(15));
    assert_int_equal(reset(timer, TW_MS(2)), 0);
    advance(TW_MS(12));
    assert_int_equal(timer->expiries, 3);
    assert_int_equal(timer->log[1].time, TW_MS(17));
    assert_int_equal(timer->log[2].time, TW_MS(27));
}

static void reset_of_an_absolute_timer_takes_a_delay(void **state)
{
    tw_task task = probe_task(AN_HOUR, 0);

    task.flags |= TW_FLAG_ABSOLUTE;
    start_manual(1);
    advance(TW_MS(50));
    assert_int_equal(reset(submit(task), TW_MS(60)), 0);
    assert_int_equal(remaining_of(task.data), TW_MS(60));
}

static unsigned rearm_twice(probe *self, const tw_event *event)
{
    if (self->expiries <= 2) {
        reset(self, AN_HOUR);
        reset(self, TW_MS(5));
    }
    return TW_TASK_CONTINUE;
}

static void resets_in_a_callback_arm_one_more_call(void **state)
{
    start_manual(1);

    const probe *const timer = start_acting(rearm_twice, TW_MS(1), 0);

    advance(2 * AN_HOUR);
    assert_ends_with(timer, 3, 0);
    assert_int_equal(timer->log[2].time, TW_MS(11));
}

static void done_overrules_a_reset(void **state)
{
    start_manual(1);

    probe *const timer = start_acting(rearm_twice, TW_MS(1), 0);

    timer->stop_after = 1;
    advance(TW_SEC(1));
    assert_ends_with(timer, 1, 0);
}

static void a_reset_from_outside_a_running_callback_arms_one_more_call(void **state)
{
    start_real(1);

    const probe *const timer = start_held(0);

    assert_int_equal(reset(timer, 0), 0);
    open_gate();
    assert_ends_with(timer, 2, 0);
}

static void cancel_overrules_resets_before_and_after_it(void **state)
{
    start_real(1);

    const probe *const timer = start_held(0);

    assert_int_equal(reset(timer, 0), 0);
    assert_int_equal(tw_manager_cancel(manager, timer->id), TW_CANCEL_RUNNING);
    assert_int_equal(reset(timer, 0), -ENOENT);
    open_gate();
    assert_ends_with(timer, 1, 0);
}

static void remaining_counts_down_unrounded_and_is_zero_when_due(void **state)
{
    start_manual(1);

    const probe *const timer = start(TW_US(2500), 0);

    assert_int_equal(remaining_of(timer), TW_US(2500));
    advance(TW_US(2499));
    assert_int_equal(remaining_of(timer), TW_US(1));
    advance(TW_US(300));
    assert_int_equal(remaining_of(timer), 0);
}

static void remaining_reads_the_real_clock_afresh(void **state)
{
    start_real(1);

    const tw_ns before = real_now();
    const probe *const timer = start(AN_HOUR, 0);

    sleep_for(A_WHILE);

    const tw_ns remaining = remaining_of(timer);

    assert_in_range(remaining, AN_HOUR - (real_now() - before), AN_HOUR - A_WHILE);
}

static void remaining_is_zero_during_the_last_call_only(void **state)
{
    start_real(1);
    assert_int_equal(remaining_of(start_held(0)), 0);
    assert_int_equal(finish_test(state), 0);
    start_real(1);
    assert_in_range(remaining_of(start_held(AN_HOUR)), AN_HOUR - PATIENCE, AN_HOUR);
}

static void remaining_needs_somewhere_to_put_its_answer(void **state)
{
    start_manual(1);
    assert_int_equal(tw_manager_remaining(manager, start(AN_HOUR, 0)->id, NULL), -EINVAL);
}

static void stats_are_merged_over_all_workers(void **state)
{
    const probe *timers[12];

    start_manual(3);
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++)
        timers[i] = start(i < 5 ? TW_US(1000 - 100 * i) : AN_HOUR, 0);
    for (size_t i = 5; i < 8; i++)
        assert_int_equal(tw_manager_cancel(manager, timers[i]->id), TW_CANCEL_OK);
    for (size_t i = 8; i < 10; i++)
        assert_int_equal(reset(timers[i], 2 * AN_HOUR), 0);
    advance(TW_MS(1));

    const tw_stats stats = current_stats();

    assert_int_equal(stats.started, 12);
    assert_int_equal(stats.fired, 5);
    assert_int_equal(stats.cancelled, 3);
    assert_int_equal(stats.moved, 2);
    assert_int_equal(stats.pending, 4);
    assert_int_equal(stats.refused, 0);
    assert_at_least(stats.wakeups, worker_count);
    assert_int_equal(stats.lateness_sum, TW_US(1000));
    assert_int_equal(stats.lateness_max, TW_US(400));
    assert_in_range(tw_stats_lateness(&stats, 0.5), TW_US(200), TW_US(226));
}

static void stats_outlast_a_shutdown_and_count_what_it_ended(void **state)
{
    start_manual(2);
    for (int i = 0; i < 5; i++)
        start(AN_HOUR, 0);
    finish_shutdown(TW_SHUTDOWN_ABORT);
    assert_int_equal(try_submit(probe_task(0, 0)), -ESHUTDOWN);

    const tw_stats stats = current_stats();

    assert_int_equal(stats.started, 5);
    assert_int_equal(stats.cancelled, 5);
    assert_int_equal(stats.fired, 0);
    assert_int_equal(stats.pending, 0);
    assert_int_equal(stats.refused, 1);
}

static void reset_at_takes_a_time_even_one_that_has_passed(void **state)
{
    start_manual(1);
    advance(TW_SEC(5));

    const probe *const timer = start(AN_HOUR, 0);

    assert_int_equal(tw_manager_reset_at(manager, timer->id, TW_SEC(7)), 0);
    assert_int_equal(remaining_of(timer), TW_SEC(2));
    assert_int_equal(tw_manager_reset_at(manager, timer->id, TW_SEC(1)), 0);
    advance(0);
    assert_ends_with(timer, 1, 0);
    assert_int_equal(timer->log[0].event.deadline, TW_SEC(1));
    assert_int_equal(tw_manager_reset_at(manager, timer->id, 0), -ENOENT);
}

static void a_new_period_begins_after_the_planned_call_and_0_makes_that_the_last(void **state)
{
    start_manual(1);

    const probe *const timer = start(TW_SEC(10), 0);

    assert_int_equal(tw_manager_set_period(manager, timer->id, TW_SEC(3)), 0);
    advance(TW_SEC(14));
    assert_int_equal(tw_manager_set_period(manager, timer->id, 0), 0);

    /* A stop spares that call too. */
    begin_shutdown(TW_SHUTDOWN_STOP);
    advance(AN_HOUR);
    assert_ends_with(timer, 3, 0);
    assert_int_equal(timer->log[1].time, TW_SEC(13));
    assert_int_equal(timer->log[2].time, TW_SEC(16));
    assert_int_equal(tw_manager_set_period(manager, timer->id, 1), -ENOENT);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(reset_moves_a_call_later_or_earlier),
        manager_test(reset_wakes_a_sleeping_worker_and_counts_from_now),
        manager_test(reset_keeps_the_period),
        manager_test(reset_of_an_absolute_timer_takes_a_delay),
        manager_test(resets_in_a_callback_arm_one_more_call),
        manager_test(done_overrules_a_reset),
        manager_test(a_reset_from_outside_a_running_callback_arms_one_more_call),
        manager_test(cancel_overrules_resets_before_and_after_it),
        manager_test(remaining_counts_down_unrounded_and_is_zero_when_due),
        manager_test(remaining_reads_the_real_clock_afresh),
        manager_test(remaining_is_zero_during_the_last_call_only),
        manager_test(remaining_needs_somewhere_to_put_its_answer),
        manager_test(stats_are_merged_over_all_workers),
        manager_test(stats_outlast_a_shutdown_and_count_what_it_ended),
        manager_test(reset_at_takes_a_time_even_one_that_has_passed),
        manager_test(a_new_period_begins_after_the_planned_call_and_0_makes_that_the_last),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
