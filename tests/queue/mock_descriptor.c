/* The descriptor through steps, suspends, distant times and odd hosts, all made by the mock. */
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "fixture.h"
#include "support/mock_clock.h"

static const tw_clock real_clocks[] = {TW_CLOCK_MONOTONIC, TW_CLOCK_BOOTTIME, TW_CLOCK_WALL};

static bool is_readable(tw_queue *queue)
{
    struct pollfd watched = {.fd = tw_queue_fd(queue), .events = POLLIN};

    return poll(&watched, 1, 0) == 1;
}

/* Makes passes while the descriptor asks for them, and returns the number of callbacks. */
static size_t serve(tw_queue *queue)
{
    size_t calls = 0;

    for (int passes = 0; is_readable(queue); passes++) {
        assert_at_most(passes, 10);
        calls += tw_queue_run(queue);
    }
    return calls;
}

static tw_queue *open_queue_with_timer(tw_clock clock, tw_ns delay)
{
    tw_queue *const queue = open_queue_on(clock);

    start_probe(queue, delay, 0);
    assert_int_equal(serve(queue), 0);
    return queue;
}

static tw_queue *freeze_and_open(tw_clock clock, tw_ns delay)
{
    mock_clock_freeze(TW_SEC(1000), MOCK_YEAR_2030);
    return open_queue_with_timer(clock, delay);
}

static void assert_fires_after(tw_queue *queue, tw_ns delay)
{
    mock_clock_advance(delay - 1);
    assert_int_equal(serve(queue), 0);
    mock_clock_advance(1);
    assert_int_equal(serve(queue), 1);
}

TEST(step_forward_wakes_only_the_wall_clock)
{
    for (size_t i = 0; i < ARRAY_LENGTH(real_clocks); i++) {
        tw_queue *const queue = freeze_and_open(real_clocks[i], HOUR);

        mock_clock_set_wall(MOCK_YEAR_2030 + 2 * HOUR);
        assert_int_equal(serve(queue), real_clocks[i] == TW_CLOCK_WALL);
        assert_int_equal(tw_queue_run(queue), 0);
    }
}

TEST(step_back_delays_only_the_wall_clock)
{
    for (size_t i = 0; i < ARRAY_LENGTH(real_clocks); i++) {
        tw_queue *const queue = freeze_and_open(real_clocks[i], MINUTE);

        mock_clock_set_wall(MOCK_YEAR_2030 - HOUR);
        assert_fires_after(queue, real_clocks[i] == TW_CLOCK_WALL ? HOUR + MINUTE : MINUTE);
    }
}

TEST(suspend_counts_on_all_but_the_monotonic_clock)
{
    for (size_t i = 0; i < ARRAY_LENGTH(real_clocks); i++) {
        tw_queue *const queue = freeze_and_open(real_clocks[i], HOUR);

        mock_clock_suspend(2 * HOUR);
        assert_int_equal(serve(queue), real_clocks[i] != TW_CLOCK_MONOTONIC);
        assert_int_equal(tw_queue_run(queue), 0);
    }
}

TEST(only_an_earlier_wakeup_costs_a_system_call)
{
    tw_queue *const queue = freeze_and_open(TW_CLOCK_MONOTONIC, HOUR);
    tw_timer *const second = &new_probe(note_call)->timer;
    const uint64_t before = mock_clock_settimes();

    for (unsigned i = 0; i < 100; i++) {
        tw_timer_start(queue, second, HOUR + TW_SEC(i), 0);
        tw_timer_extend(queue, &probes[0].timer, 2 * HOUR);
        tw_timer_cancel(queue, second);
        tw_queue_run(queue);
    }
    assert_int_equal(mock_clock_settimes(), before);
    tw_timer_start(queue, second, MINUTE, 0);
    assert_int_equal(mock_clock_settimes(), before + 1);
}

TEST(descriptor_is_on_time_whenever_a_step_back_comes)
{
    for (unsigned reads = 0; reads < 8; reads++) {
        tw_queue *const queue = freeze_and_open(TW_CLOCK_WALL, HOUR);

        /* The step may come between a pass's last read and its setting of the descriptor. */
        mock_clock_set_wall_after(reads, MOCK_YEAR_2030 - HOUR);
        while (mock_clock_now(TW_CLOCK_WALL) == MOCK_YEAR_2030)
            tw_queue_run(queue);

        start_probe_at(queue, MOCK_YEAR_2030 - HOUR + TW_SEC(1), 0);
        assert_fires_after(queue, TW_SEC(1));
        assert_fires_after(queue, 2 * HOUR - TW_SEC(1));
    }
}

TEST(only_a_32_bit_time_t_is_clamped)
{
    const bool is_narrow = sizeof(time_t) < sizeof(int64_t);
    const tw_ns now = is_narrow ? MOCK_YEAR_2030 : MOCK_YEAR_2040;

    for (int wall = 0; wall <= 1; wall++) {
        mock_clock_freeze(now, now);

        /* Cut to 32 bits, the seconds of this wake-up would be in the past. */
        const tw_clock clock = wall ? TW_CLOCK_WALL : TW_CLOCK_MONOTONIC;
        tw_queue *const queue = open_queue_with_timer(clock, TW_SEC(UINT64_C(3) << 32));

        start_probe(queue, TW_SEC(5), 0);
        assert_fires_after(queue, TW_SEC(5));
    }
}

static void renew_descriptor_and_start(tw_queue *queue, tw_timer *timer)
{
    assert_int_equal(tw_queue_reopen(queue), 0);
    assert_true(tw_queue_fd(queue) >= 0);
    start_probe(queue, TW_MS(5), 0);
}

/* A supervisor that forks from a timer reopens the queue in that timer's callback. */
TEST(descriptor_that_a_callback_makes_follows_its_starts)
{
    for (int reopens = 0; reopens <= 1; reopens++) {
        mock_clock_freeze(TW_SEC(1000), MOCK_YEAR_2030);

        tw_queue *const queue = open_queue_on(TW_CLOCK_MONOTONIC);

        if (reopens)
            assert_true(tw_queue_fd(queue) >= 0);
        start_calls(queue, 1, 0, renew_descriptor_and_start);
        assert_int_equal(tw_queue_run(queue), 1);
        assert_fires_after(queue, TW_MS(5));
    }
}

static void dawdle_then_extend(tw_queue *queue, tw_timer *timer)
{
    mock_clock_advance(TW_MS(300));
    tw_timer_set_callback(timer, note_call);
    tw_timer_extend(queue, timer, TW_MS(200));
}

TEST(delay_counts_from_the_end_of_a_slow_callback)
{
    tw_queue *const queue = freeze_and_open(TW_CLOCK_MONOTONIC, HOUR);

    start_calls(queue, 1, 0, dawdle_then_extend);
    assert_int_equal(serve(queue), 1);
    assert_true(tw_timer_callback(&probes[1].timer) == note_call);
    assert_fires_after(queue, TW_MS(200));
}

TEST(timers_are_on_time_on_a_clock_that_is_shifted_against_the_kernels)
{
    static const int64_t shifts[] = {TW_SEC(86400), -(int64_t)TW_SEC(86400), TW_MS(2), -100000};

    for (size_t i = 0; i < ARRAY_LENGTH(real_clocks) * ARRAY_LENGTH(shifts); i++) {
        const tw_clock clock = real_clocks[i % ARRAY_LENGTH(real_clocks)];

        mock_clock_freeze(TW_SEC(100000), MOCK_YEAR_2030);
        mock_clock_shift(clock, shifts[i / ARRAY_LENGTH(real_clocks)]);

        tw_queue *const queue = open_queue_with_timer(clock, TW_MS(50));

        assert_fires_after(queue, tw_queue_next_wake(queue) - tw_queue_now(queue));
    }
}

TEST(early_wake_up_costs_one_pass_under_level_and_edge_triggering)
{
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(real_clocks); i++) {
        struct epoll_event event = {.events = i % 2 == 0 ? EPOLLIN : EPOLLIN | EPOLLET};
        const int epoll = epoll_create1(EPOLL_CLOEXEC);
        tw_queue *const queue = freeze_and_open(real_clocks[i / 2], TW_MS(50));

        assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, tw_queue_fd(queue), &event), 0);
        for (size_t calls = 0; calls <= 1; calls++) {
            if (calls == 0)
                mock_clock_wake_early();
            else
                mock_clock_advance(TW_MS(50));
            assert_int_equal(epoll_wait(epoll, &event, 1, 0), 1);
            assert_int_equal(tw_queue_run(queue), calls);
            assert_int_equal(epoll_wait(epoll, &event, 1, 0), 0);
        }
        close(epoll);
    }
}

TEST(descriptor_that_cannot_be_set_is_refused)
{
    for (size_t i = 0; i < ARRAY_LENGTH(real_clocks); i++) {
        mock_clock_freeze(TW_SEC(1000), MOCK_YEAR_2030);

        tw_queue *const queue = open_queue_on(real_clocks[i]);

        mock_clock_refuse_settime(EPERM);
        assert_int_equal(tw_queue_fd(queue), -EPERM);
        mock_clock_refuse_settime(0);
        assert_true(tw_queue_fd(queue) >= 0);
    }
}

TEST(later_refusal_is_reported_and_the_next_pass_tries_again)
{
    tw_queue *const queue = freeze_and_open(TW_CLOCK_MONOTONIC, TW_MS(50));
    struct pollfd watched = {.fd = tw_queue_fd(queue), .events = POLLIN};

    tw_timer_set_period(&probes[0].timer, TW_MS(50));
    mock_clock_advance(TW_MS(50));
    mock_clock_refuse_settime(EPERM);
    assert_int_equal(tw_queue_run(queue), 1);
    assert_int_equal(poll(&watched, 1, 0), 0);
    assert_int_equal(tw_queue_fd(queue), -EPERM);

    mock_clock_refuse_settime(0);
    assert_int_equal(tw_queue_run(queue), 0);
    mock_clock_advance(TW_MS(50));
    assert_int_equal(poll(&watched, 1, 0), 1);
}

TEST(stall_while_the_descriptor_is_set_does_not_make_it_late)
{
    for (size_t i = 0; i < ARRAY_LENGTH(real_clocks); i++) {
        tw_queue *const queue = freeze_and_open(real_clocks[i], HOUR);
        const tw_ns deadline = tw_queue_now(queue) + TW_MS(50);

        mock_clock_stall_after(1, TW_MS(20));
        start_probe_at(queue, deadline, 0);
        assert_fires_after(queue, TW_MS(30));
    }
}
