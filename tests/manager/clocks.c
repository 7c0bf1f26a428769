/*
 * Clocks that step, slip, or are coarse. The queue's tests have the rules. These are about what
 * only a manager has: shards that notice a step on their own, and a worker that has to be woken.
 */
#include "mocked.h"

#define A_MINUTE TW_SEC(60)

/* Any test of this program that does not freeze the clock gets the real one. */
static int reset_clock(void **state)
{
    mock_clock_reset();
    return 0;
}

TEST_FIXTURE(reset_clock, NULL)

/* Lets time run on to a timer's next call. Nothing but that time may wake the worker for it. */
static void assert_next_call_at(const probe *timer, tw_ns time)
{
    const unsigned calls = timer->expiries;

    mock_clock_advance(time - 1 - tw_manager_now(manager));

    /* When this has fired, the worker has called all that is due. */
    assert_ends_with(start(0, 0), 1, 0);
    assert_int_equal(timer->expiries, calls);
    mock_clock_advance(1);
    await_count(&timer->returns, calls + 1);
}

TEST(a_step_forward_wakes_the_worker_for_what_it_passed)
{
    start_frozen(TW_CLOCK_WALL, 1);

    const probe *const timer = start(A_MINUTE, A_MINUTE);

    mock_clock_set_wall(NOON + AN_HOUR);
    await_count(&timer->returns, 1);
    assert_int_equal(timer->log[0].event.missed, 59);
    assert_next_call_at(timer, NOON + AN_HOUR + A_MINUTE);

    /* The clock runs on unread, so this step of a whole period looks like one of ten seconds. */
    sleep_for(A_WHILE);
    mock_clock_advance(TW_SEC(50));
    mock_clock_set_wall(tw_manager_now(manager) - A_MINUTE);
    assert_int_equal(remaining_of(timer), TW_SEC(10));
    sleep_for(A_WHILE);
    assert_at_most(current_stats().wakeups, 12);
}

/* Lets ten more seconds pass, unless `limit` has come. */
static bool is_called_by(tw_ns limit, const probe *timer, unsigned calls)
{
    if (tw_manager_now(manager) < limit)
        mock_clock_advance(TW_SEC(10));
    return timer->returns >= calls;
}

static unsigned step_back_a_day_soon(probe *self, const tw_event *event)
{
    if (self->expiries == 1)
        mock_clock_set_wall_after((unsigned)self->answers[0], NOON + TW_SEC(1));
    return TW_TASK_CONTINUE;
}

/*
 * No call on the timer follows the step, so the worker has to notice it. The step lands at each
 * moment from the call to the worker's sleep, and in the last rounds after that.
 */
TEST(a_clock_that_was_a_day_ahead_does_not_silence_a_series)
{
    for (int reads = 0; reads < 12; reads++) {
        start_frozen(TW_CLOCK_WALL, 1);

        probe *const timer = start_acting(step_back_a_day_soon, A_MINUTE, A_MINUTE);

        timer->answers[0] = reads;
        mock_clock_set_wall(NOON + 24 * AN_HOUR);
        await_count(&timer->returns, 1);
        sleep_for(TW_MS(2));
        assert_eventually(is_called_by(NOON + AN_HOUR, timer, 2));
        assert_int_equal(timer->log[1].event.deadline % A_MINUTE, 0);
        finish_round();
    }
}

/* The start sets the worker's alarm before the loop has polled it. */
static bool step_back_and_start(void)
{
    mock_clock_set_wall(NOON - 24 * AN_HOUR);
    counted.calls += tw_manager_schedule(manager, AN_HOUR, 0, do_nothing, NULL, NULL) == 0;
    return false;
}

TEST(a_start_in_another_shard_does_not_hide_a_step_back_from_the_worker)
{
    start_frozen(TW_CLOCK_WALL, 1);

    const probe *const timer = start(0, A_MINUTE);

    await_count(&timer->returns, 1);
    keep_loop_busy(step_back_and_start);
    await_count(&counted.calls, 1);
    sleep_for(A_WHILE);
    assert_eventually(is_called_by(NOON - 24 * AN_HOUR + AN_HOUR / 2, timer, 2));
}

static unsigned reads_until_stall;

static void stall_at_a_later_read(void)
{
    if (reads_until_stall-- == 0)
        wait_at_gate();
    else
        mock_clock_on_next_read(stall_at_a_later_read);
}

static unsigned stall_soon(const tw_event *event, void *data)
{
    stall_at_a_later_read();
    return TW_TASK_SLOW;
}

static int reset_to_10_ms(void *timer)
{
    return reset(timer, TW_MS(10));
}

static bool count_one_iteration(void)
{
    counted.calls++;
    return false;
}

/* The worker is held at each point of two turns, or is asleep. It then gets back to its loop. */
TEST(a_timer_that_is_reset_after_a_step_back_is_on_time_wherever_the_worker_was)
{
    for (unsigned reads = 0; reads < 30; reads++) {
        start_frozen(TW_CLOCK_WALL, 1);

        probe *const timer = start(AN_HOUR, 0);
        const tw_task tasks[] = {{.fn = stall_soon}, {.fn = do_nothing}};

        reads_until_stall = reads;
        assert_int_equal(tw_manager_submit(manager, tasks, 2, NULL), 0);
        sleep_for(TW_MS(2));
        mock_clock_set_wall(NOON - AN_HOUR);

        side_call *const resetter = call_aside(reset_to_10_ms, timer);

        sleep_for(TW_MS(1));
        open_gate();
        assert_int_equal(result_of(resetter), 0);
        sleep_for(TW_MS(1));
        keep_loop_busy(count_one_iteration);
        await_count(&counted.calls, 1);
        assert_next_call_at(timer, NOON - AN_HOUR + TW_MS(10));
        finish_round();
    }
}

static unsigned releases_after_another_millisecond(void)
{
    mock_clock_advance(TW_MS(1));
    return counted.releases;
}

TEST(a_release_is_put_off_neither_by_a_step_back_nor_by_finding_its_shard_locked)
{
    start_frozen(TW_CLOCK_WALL, 1);
    assert_int_equal(start_and_cancel(count_release, TW_FLAG_RELEASE_ON_WORKER), 0);
    mock_clock_set_wall(NOON - AN_HOUR);
    assert_eventually(releases_after_another_millisecond() == 1);
    finish_round();
    start_frozen(TW_CLOCK_MONOTONIC, 1);

    probe *const timer = start(AN_HOUR, 0);

    assert_int_equal(start_and_cancel(count_release, TW_FLAG_RELEASE_ON_WORKER), 0);
    stall_in_shard_of(&timer->id);
    mock_clock_advance(TW_MS(1));
    sleep_for(A_WHILE);
    open_gate();
    assert_eventually(releases_after_another_millisecond() == 1);
}

static unsigned take_a_millisecond_and_step_on(probe *self, const tw_event *event)
{
    mock_clock_advance(TW_MS(1));
    mock_clock_set_wall(tw_manager_now(manager) + AN_HOUR);
    return TW_TASK_CONTINUE;
}

static void note_time_taken(const tw_slow_call *call, void *took)
{
    *(tw_ns *)took = call->took;
}

TEST(a_step_is_no_part_of_the_time_that_a_callback_or_a_pass_takes)
{
    static tw_ns took;

    start_frozen(TW_CLOCK_WALL, 1);
    tw_manager_on_slow(manager, TW_MS(1), note_time_taken, &took);
    start_acting(take_a_millisecond_and_step_on, 0, 0);
    finish_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(took, TW_MS(1));
    assert_int_equal(current_stats().slowest_pass, TW_MS(1));
}

TEST(a_suspend_counts_on_every_real_clock_but_the_monotonic_one)
{
    static const tw_clock clocks[] = {TW_CLOCK_MONOTONIC, TW_CLOCK_BOOTTIME, TW_CLOCK_WALL};

    for (size_t i = 0; i < ARRAY_LENGTH(clocks); i++) {
        start_frozen(clocks[i], 1);

        const probe *const timer = start(A_MINUTE, 0);

        mock_clock_suspend(AN_HOUR);
        if (clocks[i] == TW_CLOCK_MONOTONIC)
            assert_next_call_at(timer, MONOTONIC_START + A_MINUTE);
        assert_ends_with(timer, 1, 0);
        finish_round();
    }
}

static unsigned slip_back(probe *self, const tw_event *event)
{
    mock_clock_shift(TW_CLOCK_MONOTONIC, -(int64_t)TW_US(100));
    return TW_TASK_CONTINUE;
}

TEST(time_stands_still_when_the_clock_slips_back_during_a_pass)
{
    start_frozen(TW_CLOCK_MONOTONIC, 1);
    start_acting(slip_back, TW_MS(1), 0);

    const probe *const next = start(TW_MS(1), TW_MS(1));

    mock_clock_advance(TW_MS(1));
    await_count(&next->returns, 1);
    assert_int_equal(next->log[0].time, MONOTONIC_START + TW_MS(1));
    mock_clock_advance(TW_US(1100));
    await_count(&next->returns, 2);
    assert_int_equal(current_stats().lateness_max, 0);
}

TEST(timers_fire_on_a_clock_that_is_a_day_off_the_kernels_and_after_an_early_wake_up)
{
    for (int64_t days = -1; days <= 1; days++) {
        mock_clock_freeze(48 * AN_HOUR, NOON);
        mock_clock_shift(TW_CLOCK_MONOTONIC, days * (int64_t)(24 * AN_HOUR));
        start_real(1);

        const probe *const timer = start(TW_MS(5), 0);

        mock_clock_wake_early();
        sleep_for(A_WHILE);
        assert_at_most(current_stats().wakeups, 4);
        mock_clock_advance(TW_MS(5));
        assert_ends_with(timer, 1, 0);
        finish_round();
    }
}

TAGGED_TEST(a_manager_that_could_never_wake_is_refused, NEEDS_LIBUV)
{
    mock_clock_refuse_settime(EPERM);
    assert_int_equal(try_start_manager(NULL), -EPERM);
}

TAGGED_TEST(a_sandbox_that_is_entered_later_loses_no_timer_and_spins_no_worker, NEEDS_LIBUV)
{
    start_frozen(TW_CLOCK_MONOTONIC, 1);

    const probe *const before = start(TW_MS(5), 0);

    sleep_for(A_WHILE);
    mock_clock_refuse_settime(EPERM);

    const probe *const sooner = start(TW_MS(2), 0);

    mock_clock_advance(TW_MS(2));
    assert_ends_with(sooner, 1, 0);
    mock_clock_advance(TW_MS(3));
    assert_ends_with(before, 1, 0);

    const uint64_t wakeups = current_stats().wakeups;

    sleep_for(A_WHILE);
    assert_at_most(current_stats().wakeups - wakeups, 4);
}

static unsigned look_at_other(probe *self, const tw_event *event)
{
    self->answers[0] = (int)self->other->returns;
    return TW_TASK_CONTINUE;
}

/* Each thread has a shard of its own, and several starts would fit in one step of these clocks. */
TEST(starts_keep_their_order_on_a_coarse_clock)
{
    static const tw_ns resolutions[] = {40, TW_MS(4)};

    for (size_t round = 0; round < ARRAY_LENGTH(resolutions); round++) {
        probe *timers[40];

        mock_clock_freeze(MONOTONIC_START, NOON);
        mock_clock_set_resolution(resolutions[round]);
        mock_clock_set_read_cost(8);
        start_real(1);
        for (size_t i = 0; i < ARRAY_LENGTH(timers); i++) {
            tw_task task = probe_task(MONOTONIC_START + TW_SEC(1), 0);

            task.flags = TW_FLAG_ABSOLUTE;
            timers[i] = task.data;
            timers[i]->action = look_at_other;
            timers[i]->other = timers[i > 0 ? i - 1 : 0];
            assert_int_equal(i % 2 == 0 ? try_submit(task) : on_new_thread(submit_task, &task), 0);
        }
        mock_clock_advance(TW_SEC(1));
        finish_shutdown(TW_SHUTDOWN_JOIN);
        for (size_t i = 1; i < ARRAY_LENGTH(timers); i++)
            assert_int_equal(timers[i]->answers[0], 1);
        finish_round();
    }
}

TEST(an_idle_daemon_wakes_once_for_each_call)
{
    static const tw_ns periods[] = {TW_SEC(1), AN_HOUR};

    for (size_t i = 0; i < ARRAY_LENGTH(periods); i++) {
        start_frozen(TW_CLOCK_MONOTONIC, 1);

        const probe *const timer = start(0, periods[i]);

        await_count(&timer->returns, 1);
        sleep_for(A_WHILE);

        const uint64_t wakeups = current_stats().wakeups;

        /* A worker that would wake before the call gets the time to show it. */
        for (unsigned call = 2; call <= 4; call++) {
            mock_clock_advance(periods[i] - TW_MS(1));
            sleep_for(TW_MS(5));
            mock_clock_advance(TW_MS(1));
            await_count(&timer->returns, call);
            sleep_for(TW_MS(5));
        }
        assert_at_most(current_stats().wakeups - wakeups, 3);
        finish_round();
    }
}
