/* Seeing inside a queue: what is due first, which callback is slow, and what the passes did. */
#include <stdlib.h>

#include "fixture.h"

static bool count_and_accept_foreground(const tw_timer *timer, void *shown)
{
    ++*(unsigned *)shown;
    return !tw_timer_background(timer);
}

TEST(find_stops_at_the_first_timer_that_matters)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);
    unsigned shown = 0;

    for (size_t i = 100; i-- > 0;)
        tw_timer_set_background(queue, &start_probe(queue, TW_SEC(i), 0)->timer, i < 3);
    assert_ptr_equal(tw_queue_find(queue, count_and_accept_foreground, &shown), &probes[96].timer);
    assert_int_equal(shown, 4);
}

typedef struct {
    unsigned count;
    tw_slow_call last;
} slow_log;

static void log_slow_call(const tw_slow_call *call, void *context)
{
    slow_log *const log = context;

    log->count++;
    log->last = *call;
}

static void take_time_and_free(tw_queue *queue, tw_timer *timer)
{
    tw_queue_jump(queue, *(const tw_ns *)timer->data);
    free(timer);
}

static void start_call_that_takes(tw_queue *queue, tw_ns *duration)
{
    tw_timer *const timer = malloc(sizeof *timer);

    tw_timer_init(timer, take_time_and_free, duration);
    tw_timer_start(queue, timer, 0, 0);
}

TEST(slow_hook_names_a_callback_whose_timer_is_gone)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);
    tw_ns durations[] = {TW_MS(10) - 1, TW_MS(10), TW_MS(1)};
    slow_log log = {0};

    tw_queue_on_slow(queue, TW_MS(10), log_slow_call, &log);
    for (size_t i = 0; i < ARRAY_LENGTH(durations); i++)
        start_call_that_takes(queue, &durations[i]);
    assert_int_equal(tw_queue_run(queue), 3);
    assert_int_equal(log.count, 1);
    assert_true(log.last.callback == (void (*)(void))take_time_and_free);
    assert_ptr_equal(log.last.data, &durations[1]);
    assert_int_equal(log.last.took, TW_MS(10));
    assert_int_equal(log.last.id, 0);

    tw_queue_on_slow(queue, 0, NULL, NULL);
    start_call_that_takes(queue, &durations[1]);
    assert_int_equal(tw_queue_run(queue), 1);
    assert_int_equal(log.count, 1);
}

static void remove_the_hook(tw_queue *queue, tw_timer *timer)
{
    tw_queue_on_slow(queue, 0, NULL, NULL);
}

static void free_the_queue(tw_queue *queue, tw_timer *timer)
{
    close_queue(NULL);
}

TEST(slow_hook_is_not_called_once_the_callback_has_removed_it_or_freed_the_queue)
{
    for (int frees = 0; frees <= 1; frees++) {
        tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);
        slow_log log = {0};

        tw_queue_on_slow(queue, 0, log_slow_call, &log);
        start_calls(queue, 1, 0, frees ? free_the_queue : remove_the_hook);
        assert_int_equal(tw_queue_run(queue), 1);
        assert_int_equal(log.count, 0);
    }
}

TEST(passes_that_leave_work_are_counted)
{
    tw_queue *const queue = open_queue((tw_queue_options){.budget = 2, .clock = TW_CLOCK_MANUAL});

    start_calls(queue, 6, 0, note_call);
    for (int pass = 0; pass < 4; pass++)
        tw_queue_run(queue);
    assert_int_equal(stats_of(queue).wakeups, 4);
    assert_int_equal(stats_of(queue).unfinished_passes, 2);
}

static void take_3_ms(tw_queue *queue, tw_timer *timer)
{
    tw_queue_jump(queue, TW_MS(3));
}

TEST(stats_show_lateness_and_the_slowest_pass)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MANUAL);

    start_calls(queue, 2, TW_MS(5), take_3_ms);
    assert_int_equal(stats_of(queue).pending, 2);
    tw_queue_advance(queue, TW_MS(5));
    assert_int_equal(tw_queue_now(queue), TW_MS(11));

    const tw_stats stats = stats_of(queue);

    assert_int_equal(stats.wakeups, 1);
    assert_int_equal(stats.slowest_pass, TW_MS(6));
    assert_int_equal(stats.lateness_sum, TW_MS(3));
    assert_int_equal(tw_stats_lateness(&stats, 0.5), 0);
    assert_int_equal(tw_stats_lateness(&stats, 1), TW_MS(3));
}
