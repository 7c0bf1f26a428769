/* Starting timers: where they go, and what is refused. The model checks when each one fires. */
#include "harness.h"

TEST(schedule_passes_on_its_delay_and_period_and_needs_no_id)
{
    start_manual(1);
    assert_int_equal(tw_manager_schedule(manager, TW_MS(3), TW_MS(5), count_call, NULL, NULL), 0);
    for (unsigned ms = 1; ms <= 13; ms++) {
        advance(TW_MS(1));
        assert_int_equal(counted.calls, (ms + 2) / 5);
    }
}

/* Each probe also compares its stored id with the event's. */
TEST(no_timer_is_early_by_the_real_clock_or_before_its_id_is_stored)
{
    enum { COUNT = 5000 };
    static const probe *timers[COUNT];
    static tw_ns earliest[COUNT];

    start_real(2);

    /* A worker's last clock read is stale after this. */
    sleep_for(A_WHILE);
    for (size_t i = 0; i < COUNT; i++) {
        const tw_ns delay = i % 10 == 0 ? i * TW_US(4) : 0;

        earliest[i] = real_now() + delay;
        timers[i] = start(delay, 0);
    }
    for (size_t i = 0; i < COUNT; i++) {
        assert_ends_with(timers[i], 1, 0);
        assert_at_least(timers[i]->log[0].event.deadline, earliest[i]);
    }
}

TEST(an_earlier_start_or_reset_wakes_a_sleeping_worker_and_each_call_reads_the_clock_afresh)
{
    start_real(1);

    const probe *const timer = start(AN_HOUR, 0);

    sleep_for(A_WHILE);
    assert_in_range(remaining_of(timer), AN_HOUR - PATIENCE, AN_HOUR - A_WHILE / 2);
    assert_ends_with(start(TW_MS(1), 0), 1, 0);
    sleep_for(A_WHILE);

    const tw_ns before = real_now();

    assert_int_equal(reset(timer, TW_MS(5)), 0);
    assert_ends_with(timer, 1, 0);
    assert_at_least(timer->log[0].time, before + TW_MS(5));
}

TEST(a_delay_of_zero_does_not_wait_for_a_tick)
{
    start_manager((tw_manager_options){.tick = AN_HOUR});
    assert_ends_with(start(0, 0), 1, 0);
}

TEST(missed_periods_saturate_in_the_event)
{
    start_manual(1);
    advance(TW_SEC(5));

    probe *const timer = start_like((tw_task){.period = 1, .flags = TW_FLAG_ABSOLUTE});

    timer->stop_after = 1;
    advance(0);
    assert_int_equal(timer->log[0].event.missed, UINT32_MAX);
}

TAGGED_TEST(threads_that_start_one_timer_each_do_not_all_use_one_worker, NEEDS_THREADS)
{
    tw_task tasks[] = {probe_task(0, 0), probe_task(0, 0)};

    start_manual(2);
    for (size_t i = 0; i < ARRAY_LENGTH(tasks); i++)
        assert_int_equal(on_new_thread(submit_task, &tasks[i]), 0);
    advance(0);
    assert_ptr_not_equal(((probe *)tasks[0].data)->thread, ((probe *)tasks[1].data)->thread);
}

/* Keys are often the addresses of an array's elements. */
TAGGED_TEST(timers_with_one_key_share_a_worker_and_keys_of_any_stride_spread_evenly, NEEDS_THREADS)
{
    enum { WORKERS = 4, KEYS = 64 };

    start_manual(WORKERS);
    for (uint64_t stride = 8; stride <= 4096; stride += stride < 256 ? 8 : stride) {
        const probe *timers[2 * KEYS];
        unsigned keys_of[WORKERS] = {0};

        for (size_t i = 0; i < ARRAY_LENGTH(timers); i++)
            timers[i] = start_like((tw_task){.key = UINT64_C(0x55d0c0a4b2a0) + i / 2 * stride});
        advance(0);
        for (size_t i = 0; i < ARRAY_LENGTH(timers); i += 2) {
            assert_ptr_equal(timers[i]->thread, timers[i + 1]->thread);
            keys_of[timers[i]->log[0].event.worker]++;
        }
        for (size_t i = 0; i < WORKERS; i++)
            assert_in_range(keys_of[i], 4, KEYS / 2);
    }
}

TEST(a_bad_task_is_refused)
{
    tw_task tasks[7];

    start_real(3);
    for (size_t i = 0; i < ARRAY_LENGTH(tasks); i++)
        tasks[i] = probe_task(0, 0);
    tasks[0].fn = NULL;
    tasks[1].flags = TW_FLAG_RELEASE_ON_WORKER << 1;
    tasks[2].flags = 1U << 31;
    tasks[3].missed = (tw_missed)(TW_MISSED_DELAY + 1);
    tasks[4].reserved[0] = 1;
    tasks[5].reserved[1] = 1;
    tasks[6].flags = TW_FLAG_ON_WORKER;
    tasks[6].key = worker_count;

    for (size_t i = 0; i < ARRAY_LENGTH(tasks); i++)
        assert_int_equal(try_submit(tasks[i]), -EINVAL);
    assert_int_equal(tw_manager_schedule(manager, 0, 0, NULL, NULL, NULL), -EINVAL);
    assert_int_equal(current_stats().started, 0);
    assert_int_equal(current_stats().refused, ARRAY_LENGTH(tasks) + 1);
}
