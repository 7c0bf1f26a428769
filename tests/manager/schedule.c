/* Starting timers: where they go, when they fire, what they are told, and what is refused. */
#include "harness.h"

static void a_one_shot_fires_once_at_its_deadline(void **state)
{
    start_manual(1);

    const probe *const timer = start(TW_US(2500), 0);

    advance(TW_US(2499));
    assert_int_equal(timer->expiries, 0);
    advance(AN_HOUR);
    assert_ends_with(timer, 1, 0);
    assert_int_equal(timer->log[0].event.deadline, TW_US(2500));
    assert_int_equal(timer->log[0].event.missed, 0);
    assert_int_equal(timer->log[0].time, TW_MS(3));
}

static unsigned count_call(const tw_event *event, void *data)
{
    ++*(atomic_uint *)data;
    return TW_TASK_CONTINUE;
}

static void schedule_passes_on_its_delay_period_and_data(void **state)
{
    static atomic_uint calls;

    start_manual(1);
    assert_int_equal(tw_manager_schedule(manager, TW_MS(3), TW_MS(5), count_call, &calls, NULL), 0);
    for (unsigned ms = 1; ms <= 13; ms++) {
        advance(TW_MS(1));
        assert_int_equal(calls, (ms + 2) / 5);
    }
}

static void the_id_and_the_release_are_optional(void **state)
{
    static atomic_uint calls;
    const tw_task task = {.fn = count_call, .data = &calls};

    start_real(2);
    assert_int_equal(tw_manager_schedule(manager, 0, 0, count_call, &calls, NULL), 0);
    assert_int_equal(tw_manager_submit(manager, &task, 1, NULL), 0);
    finish_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(calls, 2);
}

/* Each probe compares its stored id with the event's. */
static void the_id_is_stored_before_the_callback_can_run(void **state)
{
    start_real(2);
    for (int i = 0; i < 5000; i++)
        assert_int_not_equal(start(0, 0)->id, 0);
    finish_shutdown(TW_SHUTDOWN_JOIN);
}

static void no_timer_is_early_by_the_real_clock(void **state)
{
    enum { COUNT = 500 };
    const probe *timers[COUNT];
    tw_ns earliest[COUNT];

    start_real(2);

    /* A worker's last clock read is stale by now. */
    sleep_for(A_WHILE);
    for (size_t i = 0; i < COUNT; i++) {
        const tw_ns delay = i * TW_US(37);

        earliest[i] = real_now() + delay;
        timers[i] = start(delay, 0);
    }
    for (size_t i = 0; i < COUNT; i++) {
        assert_ends_with(timers[i], 1, 0);
        assert_at_least(timers[i]->log[0].event.deadline, earliest[i]);
    }
}

static void an_earlier_timer_wakes_a_sleeping_worker(void **state)
{
    start_real(1);
    start(AN_HOUR, 0);
    sleep_for(A_WHILE);
    assert_ends_with(start(TW_MS(1), 0), 1, 0);
}

static void a_delay_of_zero_does_not_wait_for_a_tick(void **state)
{
    start_manager((tw_manager_options){.tick = AN_HOUR});
    assert_ends_with(start(0, 0), 1, 0);
}

static void timers_without_a_key_go_round_robin(void **state)
{
    const probe *timers[12];

    start_manual(3);
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++)
        timers[i] = start(TW_MS(1), 0);
    advance(TW_MS(1));
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++)
        assert_int_equal(timers[i]->log[0].event.worker, i % 3);
}

static unsigned worker_for_key(uint64_t key)
{
    tw_task task = probe_task(0, 0);

    task.key = key;

    const probe *const timer = submit(task);

    advance(0);
    assert_int_equal(timer->expiries, 1);
    return timer->log[0].event.worker;
}

static void timers_with_one_key_share_a_worker(void **state)
{
    static const uint64_t keys[] = {1, 2, 3, UINT64_C(1) << 32, UINT64_MAX};

    start_manual(3);
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        const unsigned worker = worker_for_key(keys[i]);

        for (int again = 0; again < 4; again++)
            assert_int_equal(worker_for_key(keys[i]), worker);
    }
}

/* Keys are often addresses, whose low bits are all zero. */
static void aligned_keys_reach_every_worker(void **state)
{
    unsigned timers_of[4] = {0};

    start_manual(ARRAY_LENGTH(timers_of));
    for (uint64_t i = 1; i <= 200; i++)
        timers_of[worker_for_key(i * 4096)]++;
    for (size_t i = 0; i < ARRAY_LENGTH(timers_of); i++)
        assert_at_least(timers_of[i], 20);
}

static void an_absolute_timer_is_due_at_that_time(void **state)
{
    tw_task future = probe_task(TW_MS(130), 0);
    tw_task past = probe_task(TW_MS(40), 0);

    future.flags = past.flags = TW_FLAG_ABSOLUTE;
    start_manual(1);
    advance(TW_MS(100));

    const probe *const on_time = submit(future);
    const probe *const overdue = submit(past);

    advance(TW_SEC(1));
    assert_int_equal(on_time->log[0].time, TW_MS(130));
    assert_int_equal(overdue->log[0].time, TW_MS(100));
    assert_int_equal(overdue->log[0].event.deadline, TW_MS(40));
}

static void the_longest_delays_stay_pending_for_ever(void **state)
{
    start_manual(1);
    advance(TW_SEC(5));

    const probe *const timers[] = {start(TW_NEVER, 0), start(TW_NEVER - 1, TW_MS(1))};

    advance(AN_HOUR * 24 * 365 * 100);
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++) {
        assert_int_equal(remaining_of(timers[i]), TW_NEVER);
        assert_int_equal(tw_manager_cancel(manager, timers[i]->id), TW_CANCEL_OK);
        assert_ends_with(timers[i], 0, 0);
    }
}

static void a_period_does_not_drift(void **state)
{
    start_manual(1);

    const probe *const timer = start(TW_US(1500), TW_US(1500));

    advance(TW_SEC(3));
    assert_int_equal(timer->expiries, 2000);
    assert_int_equal(remaining_of(timer), TW_US(1500));
    for (size_t i = 0; i < LOGGED_CALLS; i++)
        assert_int_equal(timer->log[i].event.deadline, (i + 1) * TW_US(1500));
}

static void done_ends_a_periodic_timer(void **state)
{
    start_manual(1);

    probe *const timer = start(TW_MS(1), TW_MS(1));

    timer->stop_after = 3;
    advance(TW_SEC(1));
    assert_ends_with(timer, 3, 0);
    assert_int_equal(current_stats().pending, 0);
}

/* A 100 ms period, first due at 100 ms, that the worker first sees at 550 ms. */
static const probe *stall(tw_missed policy)
{
    tw_task task = probe_task(TW_MS(100), TW_MS(100));

    task.flags |= TW_FLAG_ABSOLUTE;
    task.missed = policy;
    start_manual(1);
    advance(TW_MS(550));
    submit(task);
    advance(0);
    return task.data;
}

static void after_a_stall_skip_calls_once_and_keeps_the_grid(void **state)
{
    const probe *const timer = stall(TW_MISSED_SKIP);

    assert_int_equal(timer->expiries, 1);
    assert_int_equal(timer->log[0].event.missed, 4);
    assert_int_equal(current_stats().missed, 4);
    advance(TW_MS(50));
    assert_int_equal(timer->log[1].event.deadline, TW_MS(600));
    assert_int_equal(timer->log[1].event.missed, 0);
}

static void after_a_stall_burst_makes_up_every_call(void **state)
{
    const probe *const timer = stall(TW_MISSED_BURST);

    assert_int_equal(timer->expiries, 5);
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(timer->log[i].event.deadline, (i + 1) * TW_MS(100));
        assert_int_equal(timer->log[i].event.missed, 0);
    }
    assert_int_equal(remaining_of(timer), TW_MS(50));
}

static void after_a_stall_delay_counts_from_now(void **state)
{
    const probe *const timer = stall(TW_MISSED_DELAY);

    assert_int_equal(timer->expiries, 1);
    assert_int_equal(remaining_of(timer), TW_MS(100));
}

static void the_call_of_a_shutdown_reports_no_missed_periods(void **state)
{
    const probe *const timer = stall(TW_MISSED_SKIP);

    finish_shutdown(TW_SHUTDOWN_ABORT);
    assert_ends_with(timer, 1, 1);
    assert_int_equal(timer->log[1].event.missed, 0);
}

static void a_bad_task_is_refused(void **state)
{
    tw_task tasks[6];

    for (size_t i = 0; i < ARRAY_LENGTH(tasks); i++)
        tasks[i] = probe_task(0, 0);
    tasks[0].fn = NULL;
    tasks[1].flags |= TW_FLAG_RELEASE_ON_WORKER << 1;
    tasks[2].flags = 1U << 31;
    tasks[3].missed = (tw_missed)(TW_MISSED_DELAY + 1);
    tasks[4].reserved[0] = 1;
    tasks[5].reserved[1] = 1;

    start_real(1);
    for (size_t i = 0; i < ARRAY_LENGTH(tasks); i++)
        assert_int_equal(try_submit(tasks[i]), -EINVAL);
    assert_int_equal(tw_manager_schedule(manager, 0, 0, NULL, NULL, NULL), -EINVAL);
    assert_int_equal(current_stats().started, 0);
}

static void keys_of_any_stride_spread_evenly(void **state)
{
    enum { WORKERS = 4, KEYS = 64 };

    for (uint64_t stride = 8; stride <= 400; stride += 8) {
        const probe *timers[KEYS];
        unsigned counts[WORKERS] = {0};

        start_manual(WORKERS);
        for (size_t i = 0; i < KEYS; i++) {
            tw_task task = probe_task(0, 0);

            task.key = UINT64_C(0x55d0c0a4b2a0) + i * stride;
            timers[i] = submit(task);
        }
        advance(0);
        for (size_t i = 0; i < KEYS; i++)
            counts[timers[i]->log[0].event.worker]++;
        for (size_t i = 0; i < WORKERS; i++)
            assert_in_range(counts[i], 4, KEYS / 2);
        assert_int_equal(finish_test(state), 0);
    }
}

static unsigned note_own_worker(probe *self, const tw_event *event)
{
    self->answers[0] = tw_manager_worker(manager);
    return TW_TASK_CONTINUE;
}

static void a_timer_runs_on_the_worker_that_it_names_and_can_tell(void **state)
{
    tw_task tasks[2];

    start_manual(3);
    assert_int_equal(tw_manager_worker(manager), -ENOENT);
    for (unsigned worker = worker_count + 1; worker-- > 0;) {
        for (size_t i = 0; i < ARRAY_LENGTH(tasks); i++) {
            tasks[i] = probe_task(0, 0);
            tasks[i].flags |= TW_FLAG_ON_WORKER;
            tasks[i].key = worker;
            ((probe *)tasks[i].data)->action = note_own_worker;
            assert_int_equal(try_submit(tasks[i]), worker < worker_count ? 0 : -EINVAL);
        }
        advance(0);
        for (size_t i = 0; i < ARRAY_LENGTH(tasks) && worker < worker_count; i++) {
            const probe *const timer = tasks[i].data;

            assert_int_equal(timer->log[0].event.worker, worker);
            assert_int_equal(timer->answers[0], worker);
        }
    }
}

static unsigned return_first_answer(probe *self, const tw_event *event)
{
    return (unsigned)self->answers[0];
}

static void a_result_with_an_unknown_bit_ends_no_timer(void **state)
{
    static const int results[] = {-EAGAIN, -ENOENT, -1, 5};

    start_manual(1);
    for (size_t i = 0; i < ARRAY_LENGTH(results); i++) {
        probe *const timer = start_acting(return_first_answer, TW_MS(1), TW_MS(1));

        timer->answers[0] = results[i];
        advance(TW_MS(3));
        assert_int_equal(timer->expiries, 3);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(a_one_shot_fires_once_at_its_deadline),
        manager_test(schedule_passes_on_its_delay_period_and_data),
        manager_test(the_id_and_the_release_are_optional),
        manager_test(the_id_is_stored_before_the_callback_can_run),
        manager_test(no_timer_is_early_by_the_real_clock),
        manager_test(an_earlier_timer_wakes_a_sleeping_worker),
        manager_test(a_delay_of_zero_does_not_wait_for_a_tick),
        own_threads_test(timers_without_a_key_go_round_robin),
        manager_test(timers_with_one_key_share_a_worker),
        own_threads_test(aligned_keys_reach_every_worker),
        manager_test(an_absolute_timer_is_due_at_that_time),
        manager_test(the_longest_delays_stay_pending_for_ever),
        manager_test(a_period_does_not_drift),
        manager_test(done_ends_a_periodic_timer),
        manager_test(after_a_stall_skip_calls_once_and_keeps_the_grid),
        manager_test(after_a_stall_burst_makes_up_every_call),
        manager_test(after_a_stall_delay_counts_from_now),
        manager_test(the_call_of_a_shutdown_reports_no_missed_periods),
        manager_test(a_bad_task_is_refused),
        own_threads_test(keys_of_any_stride_spread_evenly),
        manager_test(a_timer_runs_on_the_worker_that_it_names_and_can_tell),
        manager_test(a_result_with_an_unknown_bit_ends_no_timer),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
