/*
 * The guests on a mock clock: under a host that polls uv_backend_fd(), on a kernel that misbehaves,
 * and on a busy loop. The queue's own tests have the rules for clocks and passes in full.
 */
#include <poll.h>

#include "neighbours.h"
#include "support/crowd.h"
#include "support/mock_clock.h"

static connection peer;

static int set_up(void **state)
{
    mock_clock_reset();
    mock_clock_freeze(TW_SEC(1000), MOCK_YEAR_2030);
    open_loop();
    attach_queue();
    return 0;
}

static int tear_down(void **state)
{
    free_queue();
    finish_loop();
    return 0;
}

TEST_FIXTURE(set_up, tear_down)

static void replace_queue(tw_clock clock)
{
    free_queue();
    make_queue(&(tw_queue_options){.clock = clock});
    attach();
}

static void start_and_iterate(void)
{
    tw_timer_start(queue, &timers[0], TW_MS(5), 0);
    iterate();
}

static void assert_timer_fires(void)
{
    const unsigned before = timer_calls;

    mock_clock_advance(TW_MS(5));
    run_until_done();
    assert_int_equal(timer_calls, before + 1);
}

static bool host_would_wake(void)
{
    return poll(&(struct pollfd){.fd = uv_backend_fd(&loop), .events = POLLIN}, 1, 0) == 1;
}

static void assert_host_sleeps_after_the_deadline(void)
{
    mock_clock_advance(TW_MS(10));
    mock_clock_set_wall(MOCK_YEAR_2030);
    iterate();
    assert_false(host_would_wake());
}

TEST(a_host_sleeps_once_the_only_timer_is_cancelled)
{
    for (int wall = 0; wall <= 1; wall++) {
        replace_queue(wall ? TW_CLOCK_WALL : TW_CLOCK_MONOTONIC);
        start_and_iterate();
        tw_timer_cancel(queue, &timers[0]);
        assert_host_sleeps_after_the_deadline();
        start_and_iterate();
        assert_timer_fires();
    }
}

TEST(a_host_sleeps_while_only_a_background_timer_is_due)
{
    start_and_iterate();
    tw_timer_set_background(queue, &timers[0], true);
    assert_host_sleeps_after_the_deadline();
}

TEST(a_host_sleeps_once_the_loops_last_other_handle_has_closed)
{
    open_connection(&peer);
    tw_timer_set_background(queue, &timers[0], true);
    start_and_iterate();
    close_connection(&peer);
    iterate();
    assert_host_sleeps_after_the_deadline();
}

TEST(a_cancelled_timer_wakes_no_host_whose_other_handle_stops_later)
{
    open_connection(&peer);
    start_and_iterate();
    tw_timer_cancel(queue, &timers[0]);
    iterate();
    iterate();
    uv_poll_stop(&peer.poll);
    assert_host_sleeps_after_the_deadline();
    close_connection(&peer);
}

TEST(a_host_sleeps_after_a_free_that_comes_before_the_detach)
{
    start_and_iterate();
    tw_queue_free(queue);
    queue = NULL;
    assert_host_sleeps_after_the_deadline();
}

TEST(a_host_sleeps_after_a_cancel_in_a_sandbox)
{
    start_and_iterate();
    mock_clock_refuse_settime(EPERM);
    tw_timer_cancel(queue, &timers[0]);
    assert_host_sleeps_after_the_deadline();
}

/* A host learns of the timer by the loop's timeout, and later on by its descriptor again. */
TEST(a_host_wakes_after_many_starts_and_cancels_between_iterations)
{
    start_and_iterate();
    for (int i = 0; i < 100; i++) {
        tw_timer_cancel(queue, &timers[0]);
        tw_timer_start(queue, &timers[0], TW_MS(5), 0);
    }
    assert_in_range(uv_backend_timeout(&loop), 0, 5);
    assert_timer_fires();
    tw_timer_start(queue, &timers[0], AN_HOUR, 0);
    assert_int_not_equal(uv_backend_timeout(&loop), 0);
}

static void expect_no_sleep(uv_prepare_t *before_io)
{
    assert_int_equal(uv_backend_timeout(&loop), 0);
    uv_close((uv_handle_t *)before_io, NULL);
}

/* libuv's clock is the real one, so its timer runs out while the queue's clock stands still. */
TEST(a_countdown_that_is_over_lets_neither_the_loop_nor_a_host_sleep_on)
{
    static uv_prepare_t before_io;

    free_queue();
    run_until_done();

    /* Of two such handles, libuv calls the older one second. */
    uv_prepare_init(&loop, &before_io);
    uv_prepare_start(&before_io, expect_no_sleep);
    attach_queue();
    mock_clock_refuse_settime(EPERM);
    tw_timer_start(queue, &timers[0], TW_MS(5), 0);
    for (int round = 0; round < 2; round++) {
        sleep_for(TW_MS(10));
        uv_update_time(&loop);
        iterate();
        assert_in_range(uv_backend_timeout(&loop), 0, 5);
    }
}

TEST(an_early_wake_up_neither_spins_nor_loses_the_timer)
{
    start_and_iterate();
    mock_clock_wake_early();
    iterate();
    assert_false(host_would_wake());
    assert_int_equal(timer_calls, 0);
    assert_timer_fires();
}

/* The portable back end sees a step within a second. */
TEST(a_step_of_the_wall_clock_wakes_the_loop_either_way)
{
    replace_queue(TW_CLOCK_WALL);
    tw_timer_start(queue, &timers[0], 24 * AN_HOUR, TW_MS(5));
    iterate();
    assert_int_equal(timer_calls, 0);
    mock_clock_set_wall(MOCK_YEAR_2030 + 24 * AN_HOUR);
    run_until(&timer_calls, 1);

    mock_clock_set_wall(MOCK_YEAR_2030);
    while (tw_timer_deadline(&timers[0]) > MOCK_YEAR_2030 + AN_HOUR)
        uv_run(&loop, UV_RUN_ONCE);
    mock_clock_advance(TW_MS(5));
    run_until(&timer_calls, 2);
}

TEST(timer_behind_a_crowd_is_on_time_on_a_busy_loop)
{
    tw_timer *const crowd = start_crowd(queue, 300000, TW_MS(50));
    const tw_ns end = tw_queue_now(queue) + TW_MS(200);
    heartbeat beat;

    start_heartbeat(queue, &beat, TW_MS(100));
    while (tw_queue_now(queue) < end) {
        mock_clock_advance(TW_MS(20));
        iterate();
    }
    assert_int_equal(beat.calls, 1);
    assert_at_most(beat.worst_lateness, TW_MS(100));
    assert_int_equal(tw_queue_count(queue), 1);
    free_queue();
    free(crowd);
}

#ifdef HAS_TIMERFD
TEST(an_attach_is_refused_where_a_timerfd_cannot_be_set)
{
    detach();
    mock_clock_refuse_settime(EPERM);
    assert_int_equal(tw_uv_attach(&adapter, &loop, queue), -EPERM);
}
#endif

/* These two leave the sandbox again, because a second queue could not be attached in it. */
static void fire_queue_in_a_sandbox(void)
{
    attach_queue();
    mock_clock_refuse_settime(EPERM);
    tw_timer_start(queue, &timers[0], TW_MS(2), 0);
    run_until(&timer_calls, 1);
    mock_clock_refuse_settime(0);
}

static void fire_manager_in_a_sandbox(void)
{
    make_manager();
    iterate();
    mock_clock_refuse_settime(EPERM);
    start_task(TW_MS(2), count_call);
    run_until(&expiries, 1);
    mock_clock_refuse_settime(0);
}

TEST(a_sandbox_that_is_entered_later_loses_no_timer_and_silences_no_neighbour)
{
    tear_down(state);
    mock_clock_reset();
    assert_neighbours_are_spared(fire_queue_in_a_sandbox, free_queue);
    assert_neighbours_are_spared(fire_manager_in_a_sandbox, free_manager);
    set_up(state);
}
