/* When the adapter runs the queue: never early, after I/O, and without starving the loop. */
#include "neighbours.h"

#ifdef HAS_TIMERFD
#include <poll.h>
#endif

static connection peer;

/* Waits, without running the loop, until its next iteration will find that the queue has work. */
static void await_work(void)
{
#ifdef HAS_TIMERFD
    struct pollfd work = {.fd = tw_queue_fd(queue), .events = POLLIN};

    assert_int_equal(poll(&work, 1, PATIENCE / TW_MS(1)), 1);
#else
    while (tw_queue_timeout_ms(queue) != 0)
        sleep_for(TW_US(200));
#endif
}

static void assert_each_iteration_has_io_and_calls(unsigned iterations, unsigned calls)
{
    open_connection(&peer);
    for (unsigned done = 1; done <= iterations; done++) {
        write_byte(&peer);
        await_work();
        uv_run(&loop, UV_RUN_ONCE);
        assert_int_equal(peer.bytes_read, done);
        assert_int_equal(timer_calls, done * calls);
    }
    close_connection(&peer);
}

static void restart_at_once(tw_queue *its_queue, tw_timer *timer)
{
    timer_calls++;
    tw_timer_start(queue, timer, 0, 0);
}

TEST(a_timer_that_restarts_with_no_delay_does_not_starve_io)
{
    tw_timer_set_callback(&timers[0], restart_at_once);
    tw_timer_start(queue, &timers[0], 0, 0);
    assert_each_iteration_has_io_and_calls(100, 1);
}

TEST(io_is_served_between_budgeted_passes)
{
    enum { BUDGET = 16 };

    free_queue();
    make_queue(&(tw_queue_options){.budget = BUDGET});
    attach();
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++)
        tw_timer_start(queue, &timers[i], 0, 0);
    assert_each_iteration_has_io_and_calls(ARRAY_LENGTH(timers) / BUDGET, BUDGET);
}

TEST(timers_run_after_the_io_of_their_iteration)
{
    open_connection(&peer);

    /* epoll reports descriptors in the order in which they became ready, so try both orders. */
    for (unsigned round = 0; round < 6; round++) {
        const bool byte_first = round >= 3;

        if (byte_first)
            write_byte(&peer);
        tw_timer_start(queue, &timers[0], 0, 0);
        await_work();
        if (!byte_first)
            write_byte(&peer);
        uv_run(&loop, UV_RUN_ONCE);
        assert_int_equal(peer.bytes_read, round + 1);
        assert_int_equal(peer.timer_calls_at_last_read, round);
        assert_int_equal(timer_calls, round + 1);
    }
    close_connection(&peer);
}

TEST(timers_are_not_early_when_the_loops_cached_time_is_stale)
{
    for (unsigned round = 1; round <= 20; round++) {
        sleep_for(TW_US(1500));

        const tw_ns began = real_now();

        tw_timer_start(queue, &timers[0], TW_MS(2), 0);
        run_until_done();
        assert_at_least(real_now() - began, TW_MS(2));
        assert_int_equal(timer_calls, round);
    }
}

TEST(io_alone_does_not_run_the_queue)
{
    tw_stats stats;

    open_connection(&peer);
    tw_timer_start(queue, &timers[0], 0, 0);
    await_work();
    for (int i = 0; i < 20; i++)
        assert_is_served(&peer);
    tw_queue_stats(queue, &stats);
    assert_int_equal(stats.wakeups, 1);
    close_connection(&peer);
}
