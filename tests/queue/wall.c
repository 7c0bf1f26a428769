/* The wall clock, with steps made by the mock. */
#include "fixture.h"
#include "support/mock_clock.h"

#define NOON (MOCK_YEAR_2030 + 12 * HOUR)

static tw_queue *open_wall_queue(tw_ns time)
{
    mock_clock_freeze(TW_SEC(1000), time);
    return open_queue_on(TW_CLOCK_WALL);
}

/* Lets time pass, with a pass at each wake-up on the way. */
static void run_until(tw_queue *queue, tw_ns time)
{
    for (tw_ns wake = tw_queue_next_wake(queue); wake <= time; wake = tw_queue_next_wake(queue)) {
        mock_clock_advance(tw_ns_sub(wake, mock_clock_now(TW_CLOCK_WALL)));
        tw_queue_run(queue);
    }
    mock_clock_advance(tw_ns_sub(time, mock_clock_now(TW_CLOCK_WALL)));
}

TEST(step_forward_fires_what_it_passed)
{
    tw_queue *const queue = open_wall_queue(NOON);
    const probe *const from_delay = start_probe(queue, MINUTE, 0);
    const probe *const beyond = start_probe_at(queue, NOON + HOUR + MINUTE, 0);

    mock_clock_set_wall(NOON + HOUR);
    assert_int_equal(tw_queue_timeout_ms(queue), 0);
    assert_int_equal(tw_queue_run(queue), 1);
    assert_int_equal(from_delay->calls, 1);
    run_until(queue, NOON + 2 * HOUR);
    assert_int_equal(beyond->called_at, NOON + HOUR + MINUTE);
}

static probe *const job = &probes[0];

/* A queue whose job has had its calls at 12:01, 12:02 and 12:03. */
static tw_queue *open_queue_with_job(tw_missed policy)
{
    tw_queue *const queue = open_wall_queue(NOON);

    tw_timer_set_missed_policy(&start_probe(queue, MINUTE, MINUTE)->timer, policy);
    run_until(queue, NOON + 3 * MINUTE);
    return queue;
}

static void assert_next_call_at(tw_queue *queue, tw_ns time)
{
    run_until(queue, time);
    assert_int_equal(job->calls, 4);
    assert_int_equal(job->called_at, time);
}

TEST(smaller_step_back_repeats_no_period)
{
    for (int policy = TW_MISSED_SKIP; policy <= TW_MISSED_DELAY; policy++) {
        tw_queue *const queue = open_queue_with_job((tw_missed)policy);

        mock_clock_set_wall(NOON + 2 * MINUTE + 1);
        assert_next_call_at(queue, NOON + 4 * MINUTE);
    }
}

TEST(step_back_of_exactly_one_period_counts_though_reads_take_time)
{
    tw_queue *const queue = open_wall_queue(NOON);

    start_probe_at(queue, NOON, MINUTE);
    mock_clock_set_read_cost(30);
    assert_int_equal(tw_queue_run(queue), 1);
    mock_clock_advance(TW_SEC(10));
    mock_clock_set_wall(mock_clock_now(TW_CLOCK_WALL) - MINUTE);

    /* The reads that measure the step may be quicker than those before it. */
    mock_clock_set_read_cost(20);
    tw_queue_run(queue);
    assert_int_equal(tw_timer_deadline(&job->timer), NOON);
}

TEST(step_back_is_measured_from_where_the_clock_had_got_to)
{
    tw_queue *const queue = open_queue_with_job(TW_MISSED_SKIP);

    mock_clock_advance(TW_SEC(50));
    mock_clock_set_wall(NOON + 3 * MINUTE - TW_SEC(10));
    assert_next_call_at(queue, NOON + 3 * MINUTE);
}

TEST(clock_that_was_a_day_ahead_silences_no_periodic_job)
{
    tw_queue *const queue = open_queue_with_job(TW_MISSED_SKIP);

    mock_clock_set_wall(NOON + 24 * HOUR);
    run_until(queue, NOON + 24 * HOUR + TW_SEC(1));
    mock_clock_set_wall(NOON + 3 * MINUTE + TW_SEC(1));
    job->calls = 0;
    run_until(queue, NOON + 3 * MINUTE + HOUR);
    assert_int_equal(job->calls, 60);
}

TEST(call_that_was_put_off_comes_forward_only_by_the_step)
{
    for (int postpone = 0; postpone <= 1; postpone++) {
        tw_queue *const queue = open_queue_with_job(TW_MISSED_SKIP);

        if (postpone)
            tw_timer_postpone(queue, &job->timer, NOON + HOUR);
        else
            tw_timer_extend_at(queue, &job->timer, NOON + HOUR);
        mock_clock_set_wall(NOON);
        assert_next_call_at(queue, NOON + HOUR - 3 * MINUTE);
    }
}

TEST(postponement_holds_though_the_queue_has_not_seen_a_step_back)
{
    tw_queue *const queue = open_wall_queue(NOON);

    start_probe_at(queue, NOON - 2 * HOUR, 0);
    mock_clock_set_wall(NOON - HOUR);
    tw_timer_postpone(queue, &job->timer, NOON - MINUTE);
    run_until(queue, NOON);
    assert_int_equal(job->called_at, NOON - MINUTE);
}

TEST(small_step_back_excuses_no_part_of_a_stall)
{
    tw_queue *const queue = open_wall_queue(NOON);

    start_probe(queue, 0, MINUTE);
    mock_clock_advance(TW_SEC(40));
    tw_queue_now(queue);
    mock_clock_set_wall(NOON + TW_SEC(30));
    tw_queue_now(queue);
    mock_clock_advance(TW_SEC(40));
    tw_queue_run(queue);
    assert_int_equal(job->missed, 1);
}

static void step_back_an_hour(tw_queue *queue, tw_timer *timer)
{
    mock_clock_set_wall(mock_clock_now(TW_CLOCK_WALL) - HOUR);
}

static void take_10_us(tw_queue *queue, tw_timer *timer)
{
    mock_clock_advance(TW_US(10));
}

TEST(step_back_after_any_read_of_a_pass_fires_each_timer_once)
{
    for (unsigned reads = 0; reads < 12; reads++) {
        tw_queue *const queue = open_wall_queue(NOON - MINUTE);

        start_calls(queue, 4, MINUTE, take_10_us);
        mock_clock_advance(MINUTE);
        mock_clock_set_wall_after(reads, NOON - HOUR);
        tw_queue_run(queue);
        run_until(queue, NOON + HOUR);
        run_until(queue, NOON + HOUR);
        assert_int_equal(stats_of(queue).fired, 4);
        assert_at_most(stats_of(queue).lateness_max, TW_US(40));
        assert_int_equal(tw_queue_count(queue), 0);
    }
}

static void step_back_then_start_and_postpone(tw_queue *queue, tw_timer *timer)
{
    step_back_an_hour(queue, timer);
    start_calls(queue, 2, MINUTE, note_call);
    tw_timer_postpone(queue, &probes[2].timer, NOON - HOUR + 5 * MINUTE);
    tw_timer_postpone(queue, &probes[2].timer, NOON - HOUR + 3 * MINUTE);
}

TEST(callback_may_start_and_postpone_after_a_step_back)
{
    tw_queue *const queue = open_wall_queue(NOON);

    start_calls(queue, 1, 0, step_back_then_start_and_postpone);
    run_until(queue, NOON);
    assert_int_equal(probes[1].called_at, NOON - HOUR + MINUTE);
    assert_int_equal(probes[2].called_at, NOON - HOUR + 5 * MINUTE);
}

static void step_back_and_ask_the_time_left(const tw_timer *timer, void *queue)
{
    mock_clock_set_wall(NOON - HOUR);
    assert_at_least(tw_timer_remaining(queue, timer), HOUR);
}

TEST(step_back_during_a_listing_loses_no_timer_and_is_followed_at_its_end)
{
    tw_queue *const queue = open_queue_with_job(TW_MISSED_SKIP);

    start_calls(queue, 9, 0, note_call);
    assert_int_equal(tw_queue_each(queue, step_back_and_ask_the_time_left, queue), 10);
    assert_int_equal(tw_timer_deadline(&job->timer), NOON - HOUR + MINUTE);
    run_until(queue, NOON + 3 * MINUTE - 1);
    assert_int_equal(tw_queue_count(queue), 10);
    run_until(queue, NOON + 3 * MINUTE);
    assert_int_equal(tw_queue_count(queue), 1);
}

TEST(step_back_keeps_many_timers_in_order)
{
    tw_queue *const queue = open_wall_queue(NOON);

    for (size_t i = 0; i < 10; i++)
        start_calls(queue, ARRAY_LENGTH(probes) / 10, i * MINUTE, expect_turn);
    mock_clock_set_wall(NOON - HOUR);
    run_until(queue, NOON + HOUR);
    assert_int_equal(tw_queue_count(queue), 0);
    assert_int_equal(stats_of(queue).lateness_max, 0);
}

static void step_on_an_hour(tw_queue *queue, tw_timer *timer)
{
    mock_clock_set_wall(mock_clock_now(TW_CLOCK_WALL) + HOUR);
}

static void count_slow_call(const tw_slow_call *call, void *count)
{
    ++*(unsigned *)count;
}

TEST(step_is_no_slow_pass_or_callback)
{
    const tw_timer_fn steps[] = {step_on_an_hour, step_back_an_hour};

    for (size_t i = 0; i < ARRAY_LENGTH(steps); i++) {
        tw_queue *const queue = open_wall_queue(NOON);
        unsigned slow_calls = 0;

        tw_queue_on_slow(queue, 1, count_slow_call, &slow_calls);
        start_calls(queue, 1, 0, steps[i]);
        assert_int_equal(tw_queue_run(queue), 1);
        assert_int_equal(slow_calls, 0);
        assert_int_equal(stats_of(queue).slowest_pass, 0);
    }
}

TEST(step_forward_makes_no_long_pass_on_a_quiet_loop)
{
    tw_queue *const queue = open_wall_queue(NOON);

    start_calls(queue, 5000, MINUTE, take_10_us);
    for (int step = 1; tw_queue_count(queue) > 0; step++) {
        mock_clock_set_wall(NOON + step * HOUR);
        tw_queue_run(queue);
    }
    assert_at_most(stats_of(queue).slowest_pass, TW_MS(5));
}

TEST(sleep_without_a_descriptor_is_short_on_a_clock_that_may_leap)
{
    static const struct {
        tw_clock clock;
        int longest_ms;
    } cases[] = {{TW_CLOCK_WALL, 1000}, {TW_CLOCK_BOOTTIME, 1000}, {TW_CLOCK_MONOTONIC, 10000}};

    mock_clock_freeze(TW_SEC(1000), NOON);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        tw_queue *const queue =
            open_queue((tw_queue_options){.tick = TW_SEC(1), .clock = cases[i].clock});

        assert_int_equal(tw_queue_timeout_ms(queue), -1);
        start_probe_at(queue, tw_queue_now(queue) + TW_SEC(10), 0);
        assert_int_equal(tw_queue_timeout_ms(queue), cases[i].longest_ms);
        if (tw_queue_fd(queue) >= 0)
            assert_int_equal(tw_queue_timeout_ms(queue), 10000);
    }
}
