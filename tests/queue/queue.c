/* The queue as a whole: its options, its passes, its watcher and its end. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "fixture.h"

TEST(bad_options_are_refused)
{
    const tw_queue_options bad[] = {{.tick = TW_US(1) - 1},
                                    {.tick = TW_SEC(3600) + 1},
                                    {.clock = (tw_clock)4},
                                    {.reserved = {1}},
                                    {.reserved = {0, 0, 0, 1}}};
    tw_queue *queue = NULL;

    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_int_equal(tw_queue_new(&queue, &bad[i]), -EINVAL);
    assert_null(queue);
    assert_int_equal(tw_queue_new(NULL, NULL), -EINVAL);
    tw_queue_free(NULL);
}

TEST(calls_for_the_other_kind_of_clock_and_negative_distances_are_refused)
{
    assert_int_equal(tw_queue_new(&opened_queue, NULL), 0);
    assert_int_equal(tw_queue_advance(opened_queue, 1), -EINVAL);
    assert_int_equal(tw_queue_jump(opened_queue, 1), -EINVAL);
    assert_int_equal(tw_queue_fd(open_queue_on(TW_CLOCK_MANUAL)), -EINVAL);
    assert_int_equal(tw_queue_jump(opened_queue, (tw_ns)INT64_MIN), -EINVAL);
}

TEST(default_pass_on_the_manual_clock_is_1024_calls)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);

    start_calls(queue, 1500, TW_MS(5), note_call);
    tw_queue_jump(queue, TW_MS(5));
    assert_int_equal(tw_queue_run(queue), 1024);
    assert_int_equal(tw_queue_timeout_ms(queue), 0);
    assert_int_equal(tw_queue_run(queue), 476);
}

/* This many are prefetched, which must not read through `data` or change the order. */
TEST(many_timers_fire_in_order_whatever_their_data)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);

    for (size_t i = 0; i < ARRAY_LENGTH(probes); i++) {
        start_calls(queue, 1, TW_SEC(1) + i / 5000 * TW_MS(1), expect_turn);
        probes[i].timer.data = (void *)i;
    }
    tw_queue_advance(queue, TW_SEC(2));
    assert_int_equal(tw_queue_count(queue), 0);
}

static void end_the_pass(tw_queue *queue, tw_timer *timer)
{
    assert_int_equal(tw_queue_due(queue), TW_MS(5));
    tw_queue_break(queue);
}

TEST(break_ends_only_its_own_pass)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);

    start_calls(queue, 3, TW_MS(5), note_call);
    tw_timer_set_callback(&probes[0].timer, end_the_pass);
    tw_queue_jump(queue, TW_MS(9));
    assert_int_equal(tw_queue_run(queue), 1);
    assert_int_equal(tw_queue_due(queue), TW_NEVER);
    tw_queue_break(queue);
    assert_int_equal(tw_queue_run(queue), 2);
}

TEST(timeout_rounds_up_and_clamps)
{
    tw_queue *const queue = open_queue((tw_queue_options){.tick = 1000, .clock = TW_CLOCK_MANUAL});
    probe *const p = new_probe(note_call);

    assert_int_equal(tw_queue_timeout_ms(queue), -1);
    tw_timer_start(queue, &p->timer, TW_US(1), 0);
    assert_int_equal(tw_queue_timeout_ms(queue), 1);
    tw_timer_start(queue, &p->timer, TW_SEC(INT64_C(400) * 86400), 0);
    assert_int_equal(tw_queue_timeout_ms(queue), INT_MAX);
}

TEST(any_start_after_a_long_sleep_causes_no_wakeup)
{
    for (int call = 0; call < 4; call++) {
        tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);
        const tw_ns deadline = TW_SEC(86400) + TW_MS(5);
        probe *const p = new_probe(note_call);

        start_calls(queue, 100, TW_NEVER, note_call); /* a few timers never wake for moves */
        tw_queue_jump(queue, TW_SEC(86400));
        if (call == 0)
            tw_timer_extend(queue, &p->timer, TW_MS(5));
        else if (call == 1)
            tw_timer_extend_at(queue, &p->timer, deadline);
        else if (call == 2)
            tw_timer_start(queue, &p->timer, TW_MS(5), 0);
        else
            tw_timer_start_at(queue, &p->timer, deadline, 0);
        assert_int_equal(tw_queue_timeout_ms(queue), 5);
    }
}

TEST(one_tick_and_the_past_go_by_order_of_start)
{
    const tw_ns deadlines[] = {TW_MS(9), TW_MS(2), TW_MS(10.9), TW_MS(10.1)};
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);

    tw_queue_jump(queue, TW_MS(10));
    for (size_t i = 0; i < ARRAY_LENGTH(deadlines); i++)
        tw_timer_start_at(queue, &new_probe(expect_turn)->timer, deadlines[i], 0);
    tw_queue_advance(queue, TW_MS(1));
    assert_int_equal(tw_queue_count(queue), 0);
}

static void log_alive(bool alive, void *context)
{
    char *const log = context;

    log[strlen(log)] = alive ? '+' : '-';
}

TEST(watcher_hears_each_change_until_it_is_removed)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);
    static char log[16];

    start_calls(queue, 2, TW_MS(5), note_call);
    assert_int_equal(tw_queue_watch(queue, log_alive, log), 0);
    assert_int_equal(tw_queue_watch(queue, log_alive, NULL), -EBUSY);
    tw_queue_clear(queue, NULL);

    /* The second start needs no earlier wake-up, but it is the only one to keep a loop alive. */
    tw_timer_set_background(queue, &probes[0].timer, true);
    tw_timer_start(queue, &probes[0].timer, MINUTE, 0);
    tw_timer_start(queue, &probes[1].timer, MINUTE, 0);
    assert_int_equal(tw_queue_watch(queue, NULL, NULL), 0);
    tw_queue_clear(queue, NULL);
    assert_string_equal(log, "+-+");
}

static void free_timer(tw_queue *queue, tw_timer *timer)
{
    unsigned *const freed = tw_queue_data(queue);

    assert_false(tw_timer_pending(timer));
    (*freed)++;
    free(timer);
}

TEST(clear_hands_timers_back_to_be_freed)
{
    unsigned freed = 0;
    tw_queue *const queue = open_queue((tw_queue_options){.data = &freed});

    for (unsigned bits = 0; bits < 64; bits++) {
        tw_timer *const timer = malloc(tw_timer_size());

        tw_timer_init(timer, note_call, NULL);
        tw_timer_start(queue, timer, TW_NEVER >> bits, bits % 2);
    }
    tw_queue_clear(queue, free_timer);
    assert_int_equal(freed, 64);
    assert_int_equal(stats_of(queue).cancelled, 64);
    assert_int_equal(tw_queue_count(queue), 0);
}

TEST(free_leaves_timers_idle_and_usable)
{
    probe *const p = start_probe(open_queue_on(TW_CLOCK_MANUAL), TW_MS(5), 0);
    tw_queue *const second = open_queue_on(TW_CLOCK_MANUAL);

    assert_false(tw_timer_pending(&p->timer));
    tw_timer_extend(second, &p->timer, TW_MS(1));
    tw_queue_advance(second, TW_MS(1));
    assert_int_equal(p->calls, 1);
}

TEST(version_is_the_projects)
{
    assert_string_equal(tw_version(), EXPECTED_VERSION);
}

static void count_and_free_the_queue(tw_queue *queue, tw_timer *timer)
{
    ++*(unsigned *)tw_queue_data(queue);
    tw_queue_free(queue);
}

static void clear_and_free_the_queue(tw_queue *queue, tw_timer *timer)
{
    tw_queue_clear(queue, count_and_free_the_queue);
}

TEST(function_of_a_clear_may_free_the_queue)
{
    for (int from_callback = 0; from_callback <= 1; from_callback++) {
        unsigned calls = 0;
        tw_queue *const queue =
            new_queue((tw_queue_options){.clock = TW_CLOCK_MANUAL, .data = &calls});

        start_calls(queue, 5, TW_MS(5), clear_and_free_the_queue);
        if (from_callback)
            assert_int_equal(tw_queue_advance(queue, TW_SEC(1)), 0);
        else
            tw_queue_clear(queue, count_and_free_the_queue);
        assert_int_equal(calls, 1);
        for (size_t i = 0; i < probes_in_use; i++)
            assert_false(tw_timer_pending(&probes[i].timer));
    }
}
