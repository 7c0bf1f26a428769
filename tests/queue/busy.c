/* Passes on quiet and busy loops. Only the costs named here move the mock clock. */
#include <poll.h>
#include <pthread.h>

#include "probe.h"
#include "support/crowd.h"

static tw_queue *new_mocked_queue(tw_queue_options options)
{
    mock_clock_freeze(TW_SEC(1000), MOCK_YEAR_2030);
    return new_queue(options);
}

/* One iteration of a loop that sleeps if it may, does its other work, and makes a pass. */
static size_t iterate(tw_queue *queue, tw_ns other_work)
{
    const tw_ns sleep = tw_ns_sub(tw_queue_next_wake(queue), tw_queue_now(queue));

    mock_clock_advance(other_work > 0 ? other_work : sleep);
    return tw_queue_run(queue);
}

/* The calls that fit in a pass on a quiet loop. */
#define QUIET_CALLS (TW_MS(1) / CROWD_CALL_COST)

TEST(quiet_loop_keeps_short_passes)
{
    tw_queue *const queue = new_mocked_queue((tw_queue_options){0});
    tw_timer *const crowd = start_crowd(queue, 50000, TW_MS(50));

    while (tw_queue_count(queue) > 0)
        assert_at_most(iterate(queue, 0), QUIET_CALLS);
    tw_queue_free(queue);
    free(crowd);
}

TEST(busy_loop_gives_timers_half_of_its_time)
{
    static const tw_clock clocks[] = {TW_CLOCK_MONOTONIC, TW_CLOCK_BOOTTIME, TW_CLOCK_WALL};

    for (size_t i = 0; i < ARRAY_LENGTH(clocks); i++) {
        tw_queue *const queue = new_mocked_queue((tw_queue_options){.clock = clocks[i]});
        tw_timer *const crowd = start_crowd(queue, 200000, 0);

        assert_int_equal(iterate(queue, TW_MS(2)), QUIET_CALLS);
        for (int pass = 1; pass < 4; pass++)
            assert_int_equal(iterate(queue, TW_MS(2)), QUIET_CALLS + TW_MS(2) / CROWD_CALL_COST);
        assert_int_equal(stats_of(queue).unfinished_passes, 4);
        tw_queue_free(queue);
        free(crowd);
    }
}

TEST(loop_that_gets_busier_by_fits_gives_timers_their_share)
{
    tw_queue *const queue = new_mocked_queue((tw_queue_options){0});
    tw_timer *const crowd = start_crowd(queue, 200000, 0);

    iterate(queue, TW_MS(3));
    iterate(queue, 0);
    assert_at_least(iterate(queue, TW_MS(10)), TW_MS(10) / CROWD_CALL_COST);
    tw_queue_free(queue);
    free(crowd);
}

TEST(time_before_work_was_due_earns_no_share)
{
    tw_queue *const queue = new_mocked_queue((tw_queue_options){0});

    for (int round = 0; round < 3; round++) {
        tw_timer *const crowd = start_crowd(queue, 50000, TW_MS(20));

        assert_int_equal(iterate(queue, TW_MS(20)), QUIET_CALLS);
        tw_queue_clear(queue, NULL);
        free(crowd);
    }
    tw_queue_free(queue);
}

TEST(budget_that_the_user_sets_is_a_hard_cap)
{
    tw_queue *const queue = new_mocked_queue((tw_queue_options){.budget = 1024});
    tw_timer *const crowd = start_crowd(queue, 5000, 0);

    assert_int_equal(iterate(queue, TW_SEC(1)), 1024);
    tw_queue_free(queue);
    free(crowd);
}

static void end_the_pass(tw_queue *queue, tw_timer *timer)
{
    tw_queue_break(queue);
}

TEST(break_ends_a_pass_that_has_time_left)
{
    tw_queue *const queue = new_mocked_queue((tw_queue_options){0});
    tw_timer *const crowd = start_crowd(queue, 5000, 0);

    tw_timer_set_callback(&crowd[2000], end_the_pass);
    assert_int_equal(iterate(queue, TW_SEC(1)), 2001);
    tw_queue_free(queue);
    free(crowd);
}

static void restart_at_once(tw_queue *queue, tw_timer *timer)
{
    tw_timer_start(queue, timer, 0, 0);
}

TEST(pass_calls_no_timer_twice)
{
    tw_queue *const queue = new_mocked_queue((tw_queue_options){0});
    tw_timer *const crowd = start_crowd(queue, 3000, 0);

    for (size_t i = 0; i < 3000; i++)
        tw_timer_set_callback(&crowd[i], restart_at_once);
    assert_int_equal(iterate(queue, TW_SEC(1)), 3000);
    tw_queue_free(queue);
    free(crowd);
}

TEST(pass_that_is_all_moves_ends_too)
{
    tw_queue *const queue = new_mocked_queue((tw_queue_options){0});
    tw_timer *const crowd = start_crowd(queue, 500000, TW_SEC(1));

    for (size_t i = 0; i < 500000; i++)
        tw_timer_extend(queue, &crowd[i], TW_SEC(3600));
    mock_clock_advance(TW_SEC(1));
    mock_clock_set_read_cost(TW_MS(10));
    assert_int_equal(tw_queue_run(queue), 0);
    assert_int_equal(stats_of(queue).unfinished_passes, 1);
    assert_at_most(stats_of(queue).slowest_pass, TW_MS(100));
    tw_queue_free(queue);
    free(crowd);
}

TEST(refreshed_idle_timeouts_delay_no_other_timer)
{
    enum { CROWD = 1000000, REFRESHED_PER_ITERATION = CROWD / 200 };
    tw_queue *const queue = new_mocked_queue((tw_queue_options){0});
    tw_timer *const crowd = start_crowd(queue, CROWD, TW_SEC(30));
    heartbeat beat;

    /* Moves read the clock now and then, and this is what makes them take time. */
    mock_clock_set_read_cost(TW_US(10));
    start_heartbeat(queue, &beat, TW_MS(100));
    for (size_t iteration = 0, next = 0; iteration < 1400; iteration++) {
        const tw_ns deadline = tw_queue_now(queue) + TW_SEC(30);

        for (size_t i = 0; i < REFRESHED_PER_ITERATION; i++)
            tw_timer_extend_at(queue, &crowd[next++ % CROWD], deadline);
        iterate(queue, TW_MS(50));
    }
    assert_int_equal(stats_of(queue).fired, beat.calls);
    assert_at_least(beat.calls, 450);
    assert_at_most(beat.worst_lateness, TW_MS(75));
    tw_queue_free(queue);
    free(crowd);
}

TEST(crowd_that_is_not_due_delays_no_heartbeat)
{
    tw_queue *const queue = new_mocked_queue((tw_queue_options){0});
    const tw_ns crowd_due = tw_queue_now(queue) + TW_SEC(2);
    tw_timer *const crowd = start_crowd(queue, 1000000, TW_SEC(2));
    heartbeat beat;

    mock_clock_set_read_cost(TW_US(10));
    start_heartbeat(queue, &beat, TW_MS(10));
    while (tw_queue_now(queue) < crowd_due - TW_MS(5))
        iterate(queue, TW_MS(1));
    assert_at_least(beat.calls, 150);
    assert_at_most(beat.worst_lateness, TW_MS(4));
    tw_queue_free(queue);
    free(crowd);
}

static void take_200_ms(tw_queue *queue, tw_timer *timer)
{
    mock_clock_advance(TW_MS(200));
}

TEST(lateness_counts_the_callbacks_before)
{
    for (int wall = 0; wall <= 1; wall++) {
        const tw_clock clock = wall ? TW_CLOCK_WALL : TW_CLOCK_MONOTONIC;
        tw_queue *const queue = new_mocked_queue((tw_queue_options){.clock = clock});
        tw_timer *const crowd = start_crowd(queue, 100, TW_MS(5));

        tw_timer_set_callback(&crowd[0], take_200_ms);
        assert_int_equal(iterate(queue, 0), 1);
        assert_int_equal(iterate(queue, 0), 99);

        const tw_stats stats = stats_of(queue);

        assert_int_equal(stats.lateness_max, TW_MS(200) + 98 * CROWD_CALL_COST);
        assert_in_range(tw_stats_lateness(&stats, 0.99), TW_MS(200), stats.lateness_max);
        assert_int_equal(tw_stats_count_within(&stats, TW_MS(100)), 1);
        tw_queue_free(queue);
        free(crowd);
    }
}

static void count_and_take_1_s(const tw_slow_call *call, void *count)
{
    ++*(unsigned *)count;
    mock_clock_advance(TW_SEC(1));
}

TEST(slow_hook_makes_the_next_call_late_but_not_slow)
{
    tw_queue *const queue = new_mocked_queue((tw_queue_options){.budget = 2});
    tw_timer *const crowd = start_crowd(queue, 2, 0);
    unsigned slow_calls = 0;

    tw_queue_on_slow(queue, TW_MS(100), count_and_take_1_s, &slow_calls);
    tw_timer_set_callback(&crowd[0], take_200_ms);
    assert_int_equal(tw_queue_run(queue), 2);
    assert_int_equal(slow_calls, 1);
    assert_int_equal(stats_of(queue).lateness_max, TW_MS(1200));
    tw_queue_free(queue);
    free(crowd);
}

static void take_1_ms(tw_queue *queue, tw_timer *timer)
{
    mock_clock_advance(TW_MS(1));
}

TEST(pass_of_slow_callbacks_ends_by_time_unless_it_has_a_budget)
{
    for (size_t budget = 0; budget <= 100; budget += 100) {
        tw_queue *const queue = new_mocked_queue((tw_queue_options){.budget = budget});
        tw_timer *const crowd = start_crowd(queue, 2000, TW_MS(5));

        for (size_t i = 0; i < 2000; i++)
            tw_timer_set_callback(&crowd[i], take_1_ms);
        while (tw_queue_count(queue) > 0)
            assert_int_equal(iterate(queue, 0), budget == 0 ? 1 : budget);
        tw_queue_free(queue);
        free(crowd);
    }
}

TEST(slow_callbacks_that_need_most_of_a_busy_loop_keep_up)
{
    static tw_timer timers[7000];
    tw_queue *const queue = new_mocked_queue((tw_queue_options){0});

    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++) {
        tw_timer_init(&timers[i], take_1_ms, NULL);
        tw_timer_start(queue, &timers[i], i * TW_SEC(1) / 700, 0);
    }
    while (tw_queue_count(queue) > 0)
        iterate(queue, TW_MS(20));
    assert_at_most(stats_of(queue).lateness_max, TW_MS(70));
    tw_queue_free(queue);
}

static tw_timer *start_slow_crowd(tw_queue *queue, size_t count)
{
    tw_timer *const crowd = start_crowd(queue, count, 0);

    for (size_t i = 0; i < count; i++)
        tw_timer_set_callback(&crowd[i], take_1_ms);
    return crowd;
}

TEST(queues_that_are_behind_on_one_loop_keep_short_passes)
{
    tw_queue *queues[3];
    tw_timer *crowds[3];

    for (size_t i = 0; i < 3; i++) {
        queues[i] = new_mocked_queue((tw_queue_options){0});
        crowds[i] = start_slow_crowd(queues[i], 1000);
    }
    for (size_t pass = 0; pass < 300; pass++)
        assert_int_equal(tw_queue_run(queues[pass % 3]), 1);
    for (size_t i = 0; i < 3; i++) {
        tw_queue_free(queues[i]);
        free(crowds[i]);
    }
}

TEST(quiet_loop_that_was_frozen_keeps_short_passes)
{
    tw_queue *const queue = new_mocked_queue((tw_queue_options){0});
    tw_timer *const one = start_slow_crowd(queue, 1);

    /* An earlier freeze is no sign of a busy loop either. */
    iterate(queue, TW_MS(1500));
    mock_clock_advance(TW_SEC(2));

    tw_timer *const crowd = start_slow_crowd(queue, 2000);

    assert_int_equal(iterate(queue, TW_MS(1500)), 1);
    while (tw_queue_count(queue) > 0)
        assert_at_most(iterate(queue, TW_US(10)), 2);
    tw_queue_free(queue);
    free(crowd);
    free(one);
}

static void *make_one_pass(void *queue)
{
    return (void *)tw_queue_run(queue);
}

TEST(quiet_loop_that_moves_between_threads_keeps_short_passes)
{
    tw_queue *const queue = new_mocked_queue((tw_queue_options){0});
    tw_timer *const crowd = start_slow_crowd(queue, 2000);

    for (int move = 0; move < 10; move++) {
        pthread_t thread;
        void *calls;

        assert_int_equal(tw_queue_run(queue), 1);
        assert_int_equal(pthread_create(&thread, NULL, make_one_pass, queue), 0);
        pthread_join(thread, &calls);
        assert_int_equal((size_t)calls, 1);
    }
    tw_queue_free(queue);
    free(crowd);
}

TEST(lone_periodic_timer_wakes_the_loop_once_for_each_call)
{
    static const tw_ns periods[] = {TW_SEC(1), TW_SEC(3600)};

    for (size_t i = 0; i < ARRAY_LENGTH(periods); i++) {
        tw_queue *const queue = new_mocked_queue((tw_queue_options){0});
        probe timer;

        probe_init(&timer, note_call);
        tw_timer_start(queue, &timer.timer, periods[i], periods[i]);
        for (int pass = 0; pass < 100; pass++)
            assert_int_equal(iterate(queue, 0), 1);
        tw_queue_free(queue);
    }
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 1;
}

TEST(many_timers_wake_the_loop_for_their_moves_though_the_first_few_did_not)
{
    tw_queue *const queue = new_mocked_queue((tw_queue_options){0});
    const int fd = tw_queue_fd(queue);
    tw_timer *const crowd = start_crowd(queue, 1000, TW_SEC(10));

    mock_clock_advance(TW_SEC(10) - TW_MS(1));
    assert_int_equal(tw_queue_timeout_ms(queue), 0);
    assert_true(fd < 0 || is_readable(fd));
    tw_queue_free(queue);
    free(crowd);
}

static void slip_back_100_us(tw_queue *queue, tw_timer *timer)
{
    mock_clock_shift(TW_CLOCK_MONOTONIC, -100000);
    mock_clock_shift(TW_CLOCK_BOOTTIME, -100000);
}

TEST(time_stands_still_while_a_clock_that_slipped_back_catches_up)
{
    static const tw_clock clocks[] = {TW_CLOCK_MONOTONIC, TW_CLOCK_BOOTTIME, TW_CLOCK_WALL};

    for (size_t i = 0; i < ARRAY_LENGTH(clocks); i++) {
        tw_queue *const queue = new_mocked_queue((tw_queue_options){.clock = clocks[i]});
        const tw_ns due = tw_queue_now(queue) + TW_MS(5);
        unsigned slow_calls = 0;
        tw_timer timers[3];

        tw_queue_on_slow(queue, 1, count_and_take_1_s, &slow_calls);
        for (size_t j = 0; j < ARRAY_LENGTH(timers); j++) {
            tw_timer_init(&timers[j], slip_back_100_us, NULL);
            tw_timer_start_at(queue, &timers[j], due, 0);
        }
        assert_int_equal(iterate(queue, 0), 3);
        assert_int_equal(tw_queue_now(queue), due);
        assert_int_equal(stats_of(queue).lateness_max, 0);
        assert_int_equal(stats_of(queue).slowest_pass, 0);
        assert_int_equal(slow_calls, 0);
        tw_queue_free(queue);
    }
}
