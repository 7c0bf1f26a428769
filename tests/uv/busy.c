/* The adapter on a loop that has other work. That work moves the mock clock, so all is exact. */
#include <tickwheel/uv.h>
#include <uv.h>

#include "support/crowd.h"
#include "support/test.h"

typedef struct {
    uv_loop_t loop;
    uv_idle_t other_work; /* being active, it also keeps the loop from sleeping */
    tw_ns work_per_iteration;
    tw_queue *queue;
    tw_uv *adapter;
} busy_loop;

static void do_other_work(uv_idle_t *idle)
{
    const busy_loop *const busy = idle->data;

    mock_clock_advance(busy->work_per_iteration);
}

static void open_loop(busy_loop *busy, tw_ns work_per_iteration)
{
    mock_clock_freeze(TW_SEC(1000), MOCK_YEAR_2030);
    busy->work_per_iteration = work_per_iteration;
    assert_int_equal(uv_loop_init(&busy->loop), 0);
    assert_int_equal(tw_queue_new(&busy->queue, NULL), 0);
    assert_int_equal(tw_uv_attach(&busy->adapter, &busy->loop, busy->queue), 0);
    uv_idle_init(&busy->loop, &busy->other_work);
    busy->other_work.data = busy;
    uv_idle_start(&busy->other_work, do_other_work);
}

static void run_until(busy_loop *busy, tw_ns time)
{
    while (mock_clock_now(TW_CLOCK_MONOTONIC) < time)
        uv_run(&busy->loop, UV_RUN_NOWAIT);
}

static void close_loop(busy_loop *busy)
{
    uv_close((uv_handle_t *)&busy->other_work, NULL);
    tw_uv_detach(busy->adapter);
    uv_run(&busy->loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&busy->loop), 0);
    tw_queue_free(busy->queue);
}

static void timer_behind_a_crowd_is_on_time_on_a_busy_loop(void **state)
{
    busy_loop busy;
    heartbeat beat;

    open_loop(&busy, TW_MS(20));

    tw_timer *const crowd = start_crowd(busy.queue, 300000, TW_MS(50));

    start_heartbeat(busy.queue, &beat, TW_MS(100));
    run_until(&busy, tw_queue_now(busy.queue) + TW_MS(200));
    assert_int_equal(beat.calls, 1);
    assert_at_most(beat.worst_lateness, TW_MS(100));
    assert_int_equal(tw_queue_count(busy.queue), 1);
    close_loop(&busy);
    free(crowd);
}

static void crowd_that_is_not_due_delays_no_heartbeat_on_a_busy_loop(void **state)
{
    busy_loop busy;
    heartbeat beat;

    open_loop(&busy, TW_MS(1));

    tw_timer *const crowd = start_crowd(busy.queue, 1000000, TW_SEC(1));

    start_heartbeat(busy.queue, &beat, TW_MS(10));
    run_until(&busy, tw_queue_now(busy.queue) + TW_MS(995));
    assert_at_least(beat.calls, 90);
    assert_at_most(beat.worst_lateness, TW_MS(2));
    close_loop(&busy);
    free(crowd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timer_behind_a_crowd_is_on_time_on_a_busy_loop),
        cmocka_unit_test(crowd_that_is_not_due_delays_no_heartbeat_on_a_busy_loop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
