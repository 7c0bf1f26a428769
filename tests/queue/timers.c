/* When timers fire, exactly, on the manual clock. */
#include <stdlib.h>

#include "fixture.h"

TEST(zero_delay_fires_on_the_next_pass)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);
    probe *const p = new_probe(note_call);

    tw_queue_jump(queue, TW_MS(7.3));
    tw_timer_start(queue, &p->timer, 0, 0);
    assert_int_equal(tw_queue_timeout_ms(queue), 0);
    assert_int_equal(tw_queue_run(queue), 1);
}

TEST(largest_delays_wait_for_ever)
{
    const tw_ns delays[] = {UINT64_MAX, UINT64_MAX - 1, TW_SEC(UINT64_MAX)};
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);

    tw_queue_advance(queue, TW_SEC(5));
    for (size_t i = 0; i < 3; i++)
        start_probe(queue, delays[i], 0);
    assert_int_equal(tw_queue_timeout_ms(queue), -1);
    tw_queue_advance(queue, TW_SEC(INT64_C(100) * 365 * 86400));
    tw_queue_advance(queue, TW_NEVER);
    assert_int_equal(tw_queue_run(queue), 0);
    assert_int_equal(tw_queue_count(queue), 3);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(tw_timer_remaining(queue, &probes[i].timer), TW_NEVER);
        assert_true(tw_timer_cancel(queue, &probes[i].timer));
    }
}

static void expect_multiple_of_one_and_a_half(tw_queue *queue, tw_timer *timer)
{
    const probe *const p = timer->data;

    note_call(queue, timer);
    assert_int_equal(p->called_at, (p->calls * 3 + 1) / 2 * TW_MS(1));
    assert_int_equal(tw_timer_deadline(timer), (p->calls + 1) * TW_MS(1.5));
}

TEST(period_does_not_drift)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);
    probe *const p = new_probe(expect_multiple_of_one_and_a_half);

    tw_timer_start(queue, &p->timer, TW_MS(1.5), TW_MS(1.5));
    tw_queue_advance(queue, TW_SEC(3));
    assert_int_equal(p->calls, 2000);
}

TEST(each_missed_policy_handles_a_stall)
{
    static const struct {
        tw_missed policy;
        unsigned calls;
        uint64_t missed;
        tw_ns next;
    } cases[] = {{TW_MISSED_SKIP, 1, 4, TW_MS(600)},
                 {TW_MISSED_BURST, 5, 0, TW_MS(600)},
                 {TW_MISSED_DELAY, 1, 4, TW_MS(650)}};

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);
        probe *const p = new_probe(note_call);

        tw_timer_set_missed_policy(&p->timer, cases[i].policy);
        tw_timer_start(queue, &p->timer, TW_MS(100), TW_MS(100));
        tw_queue_jump(queue, TW_MS(550));
        for (unsigned pass = 0; pass < 10; pass++)
            assert_int_equal(tw_queue_run(queue), pass < cases[i].calls);
        assert_int_equal(p->missed, cases[i].missed);
        assert_int_equal(tw_timer_deadline(&p->timer), cases[i].next);
    }
}

static void restart_at_once(tw_queue *queue, tw_timer *timer)
{
    note_call(queue, timer);
    tw_timer_start(queue, timer, 0, 0);
}

TEST(rearming_with_no_delay_cannot_hang_an_advance)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);
    probe *const p = new_probe(restart_at_once);

    tw_timer_start(queue, &p->timer, 0, 0);
    tw_queue_advance(queue, TW_MS(10));
    assert_int_equal(p->calls, 11);
}

static void cancel_and_free_both(tw_queue *queue, tw_timer *timer)
{
    assert_true(tw_timer_cancel(queue, timer->data));
    free(timer->data);
    tw_timer_cancel(queue, timer);
    free(timer);
}

TEST(due_timer_can_be_cancelled_and_freed)
{
    for (tw_ns period = 0; period <= TW_MS(1); period += TW_MS(1)) {
        tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);
        tw_timer *const a = malloc(sizeof *a);
        tw_timer *const b = malloc(sizeof *b);

        tw_timer_init(a, cancel_and_free_both, b);
        tw_timer_init(b, cancel_and_free_both, a);
        tw_timer_start(queue, a, TW_MS(10), period);
        tw_timer_start(queue, b, TW_MS(10), period);
        tw_queue_advance(queue, TW_MS(20));
        assert_int_equal(stats_of(queue).fired, 1);
        assert_int_equal(tw_queue_count(queue), 0);
    }
}

TEST(idle_timer_needs_no_queue)
{
    probe *const p = new_probe(note_call);

    tw_timer_set_background(NULL, &p->timer, true);
    assert_false(tw_timer_cancel(NULL, &p->timer));
    assert_int_equal(tw_timer_remaining(NULL, &p->timer), TW_NEVER);
}

TEST(slack_lets_timers_share_wakeups)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);

    for (unsigned i = 0; i < 200; i++) {
        tw_timer_set_slack(&new_probe(note_call)->timer, TW_MS(50));
        tw_timer_start(queue, &probes[i].timer, TW_MS(100 + i), 0);
    }
    tw_queue_advance(queue, TW_SEC(1));
    for (unsigned i = 0; i < 200; i++)
        assert_in_range(probes[i].called_at, TW_MS(100 + i), TW_MS(150 + i));
    assert_at_most(stats_of(queue).wakeups, 7);
}

TEST(slack_costs_no_period)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);
    probe *const p = new_probe(note_call);

    tw_timer_set_slack(&p->timer, TW_NEVER);
    tw_timer_start(queue, &p->timer, TW_MS(10), TW_MS(10));
    tw_queue_advance(queue, TW_MS(1009));
    assert_int_equal(p->calls, 100);
}

TEST(own_lateness_costs_no_period)
{
    static const struct {
        tw_ns period, slack;
    } cases[] = {{TW_MS(1), 0}, {TW_MS(1.01), 0}, {TW_MS(16), TW_MS(16)}};

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        for (int policy = TW_MISSED_SKIP; policy <= TW_MISSED_DELAY; policy++) {
            tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);
            const tw_ns period = cases[i].period;
            probe *const p = new_probe(note_call);

            tw_timer_set_slack(&p->timer, cases[i].slack);
            tw_timer_set_missed_policy(&p->timer, (tw_missed)policy);
            tw_queue_jump(queue, TW_US(20));
            tw_timer_start(queue, &p->timer, period, period);
            while (p->calls < 1000) {
                const tw_ns wake = tw_queue_next_wake(queue);

                /* Each call has a tick of its own, so there is always a sleep before it. */
                assert_at_least(wake, tw_queue_now(queue));
                tw_queue_jump(queue, wake + TW_US(50) - tw_queue_now(queue));
                tw_queue_run(queue);
            }
            assert_int_equal(stats_of(queue).missed, 0);
            assert_int_equal(tw_timer_deadline(&p->timer), TW_US(20) + 1001 * period);
        }
    }
}

TEST(postponing_a_call_keeps_the_grid)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);
    probe *const p = new_probe(note_call);

    tw_timer_postpone(queue, &p->timer, TW_MS(1));
    assert_false(tw_timer_pending(&p->timer));

    tw_timer_start(queue, &p->timer, TW_MS(10), TW_MS(10));
    tw_timer_postpone(queue, &p->timer, TW_MS(13.5));
    tw_timer_postpone(queue, &p->timer, TW_MS(2));
    tw_queue_advance(queue, TW_MS(19));
    assert_int_equal(p->called_at, TW_MS(14));
    tw_queue_advance(queue, TW_MS(1));
    assert_int_equal(p->called_at, TW_MS(20));
}
