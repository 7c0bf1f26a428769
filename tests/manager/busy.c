/* A worker whose loop has other work. Only the worker moves the mock clock, so all is exact. */
#include <tickwheel/uv.h>

#include "mocked.h"

enum { CROWD = 100000 };

#define CROWD_CALL_COST ((tw_ns)300)

typedef struct {
    unsigned calls;
    tw_ns delay;
    tw_ns worst_lateness;
} heartbeat;

/* The worker's own, until it has counted the end of the work. */
static struct busy_state {
    uv_idle_t other_work; /* being active, it also keeps the loop from sleeping */
    tw_ns work_per_iteration;
    tw_ns ends_at;
    void (*on_iteration)(void);
    atomic_uint ended;

    tw_id crowd[CROWD];
    size_t next_to_refresh;
    heartbeat beat;
    tw_ns release_cost;
    unsigned crowd_calls;
    atomic_uint releases;
    unsigned most_releases_owed;
    tw_ns last_release_at;
} busy;

static void start_worker(void)
{
    static const struct busy_state fresh;

    busy = fresh;
    start_frozen((tw_manager_options){0}, MOCK_YEAR_2030);
}

static void do_other_work(uv_idle_t *idle)
{
    if (tw_manager_now(manager) >= busy.ends_at) {
        uv_close((uv_handle_t *)idle, NULL);
        busy.ended++;
        return;
    }
    mock_clock_advance(busy.work_per_iteration);
    if (busy.on_iteration != NULL)
        busy.on_iteration();
}

static unsigned begin_other_work(probe *self, const tw_event *event)
{
    uv_idle_init(event->loop, &busy.other_work);
    uv_idle_start(&busy.other_work, do_other_work);
    return TW_TASK_CONTINUE;
}

/* Keeps the loop busy, and then aborts the manager, so that the test may read what it recorded. */
static void run_busy(tw_ns work_per_iteration, tw_ns duration)
{
    busy.work_per_iteration = work_per_iteration;
    busy.ends_at = tw_manager_now(manager) + duration;
    start_acting(begin_other_work, 0, 0);
    await_count(&busy.ended, 1);
    finish_shutdown(TW_SHUTDOWN_ABORT);
}

static unsigned on_crowd_call(const tw_event *event, void *data)
{
    if (event->status == 0) {
        busy.crowd_calls++;
        mock_clock_advance(CROWD_CALL_COST);
    }
    return TW_TASK_CONTINUE;
}

static void count_release(void *data)
{
    mock_clock_advance(busy.release_cost);
    busy.last_release_at = tw_manager_now(manager);
    busy.releases++;
}

static void start_crowd(tw_ns delay, void (*release)(void *data))
{
    const tw_task task = {.delay = delay, .fn = on_crowd_call, .release = release};

    for (size_t i = 0; i < CROWD; i++)
        assert_int_equal(tw_manager_submit(manager, &task, 1, &busy.crowd[i]), 0);
}

static unsigned on_heartbeat(const tw_event *event, void *data)
{
    const tw_ns lateness = tw_ns_sub(tw_manager_now(manager), event->deadline);

    /* The call of a shutdown counts for lateness, or a heartbeat that starved would look good. */
    busy.beat.calls += event->status == 0;
    if (lateness > busy.beat.worst_lateness)
        busy.beat.worst_lateness = lateness;
    tw_manager_reset(manager, event->id, busy.beat.delay);
    return TW_TASK_CONTINUE;
}

static void start_heartbeat(tw_ns delay)
{
    busy.beat.delay = delay;
    assert_int_equal(tw_manager_schedule(manager, delay, 0, on_heartbeat, NULL, NULL), 0);
}

static void a_timer_behind_a_crowd_is_on_time(void **state)
{
    start_worker();
    start_crowd(TW_MS(50), NULL);
    start_heartbeat(TW_MS(100));
    run_busy(TW_MS(20), TW_MS(200));
    assert_int_equal(busy.crowd_calls, CROWD);
    assert_at_least(busy.beat.calls, 1);
    assert_at_most(busy.beat.worst_lateness, TW_MS(100));
    assert_at_least(current_stats().unfinished_passes, 1);
}

static void a_crowd_that_is_not_due_delays_no_heartbeat(void **state)
{
    start_worker();
    start_crowd(TW_SEC(1), NULL);
    start_heartbeat(TW_MS(10));
    run_busy(TW_MS(1), TW_MS(995));
    assert_at_least(busy.beat.calls, 90);
    assert_at_most(busy.beat.worst_lateness, TW_MS(2));
}

/* At 50 ms per iteration, each timer is refreshed every 25 s. */
static void refresh_a_part_of_the_crowd(void)
{
    for (size_t i = 0; i < CROWD / 500; i++)
        tw_manager_reset(manager, busy.crowd[busy.next_to_refresh++ % CROWD], TW_SEC(30));
}

static void timeouts_that_are_all_refreshed_in_time_delay_no_heartbeat(void **state)
{
    start_worker();
    start_crowd(TW_SEC(30), NULL);
    start_heartbeat(TW_MS(100));
    busy.on_iteration = refresh_a_part_of_the_crowd;
    run_busy(TW_MS(50), TW_SEC(40));
    assert_int_equal(busy.crowd_calls, 0);
    assert_at_most(busy.beat.worst_lateness, TW_MS(50));
}

static void no_period_is_lost_to_the_managers_own_rounding(void **state)
{
    start_worker();
    mock_clock_advance(TW_US(20));

    const probe *const timer = start(TW_MS(1), TW_MS(1));

    /* Each iteration now ends 50 us after a tick has begun. */
    mock_clock_advance(TW_US(30));
    run_busy(TW_MS(1), TW_MS(1001));
    assert_int_equal(timer->expiries, 1000);
    assert_int_equal(current_stats().missed, 0);
}

static unsigned take_200_ms(probe *self, const tw_event *event)
{
    mock_clock_advance(TW_MS(200));
    return TW_TASK_CONTINUE;
}

static void lateness_is_measured_when_each_callback_begins(void **state)
{
    start_worker();
    start_acting(take_200_ms, TW_MS(1), 0);
    for (int i = 1; i < 100; i++)
        start(TW_MS(1), 0);
    mock_clock_advance(TW_MS(1));
    finish_shutdown(TW_SHUTDOWN_JOIN);

    const tw_stats stats = current_stats();

    assert_int_equal(stats.lateness_max, TW_MS(200));
    assert_in_range(tw_stats_lateness(&stats, 0.99), TW_MS(200), TW_MS(226));
    assert_int_equal(tw_stats_count_within(&stats, TW_MS(100)), 1);
}

static void cancel_the_crowd(void)
{
    for (size_t i = 0; i < CROWD; i++)
        tw_manager_cancel(manager, busy.crowd[i]);
    busy.on_iteration = NULL;
}

static void abort_the_crowd(void)
{
    tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, 0);
}

/* The releases take 30 ms in all. A fixed batch in each iteration would need many seconds. */
static void releases_and_a_shutdowns_calls_get_their_fair_share(void **state)
{
    void (*const ways_to_end[])(void) = {cancel_the_crowd, abort_the_crowd};

    for (size_t i = 0; i < ARRAY_LENGTH(ways_to_end); i++) {
        start_worker();
        start_crowd(AN_HOUR, count_release);
        busy.release_cost = CROWD_CALL_COST;
        busy.on_iteration = ways_to_end[i];
        busy.work_per_iteration = TW_MS(20);
        busy.ends_at = TW_NEVER;
        start_acting(begin_other_work, 0, 0);
        await_count(&busy.releases, CROWD);
        finish_shutdown(TW_SHUTDOWN_ABORT);
        assert_at_most(busy.last_release_at - MONOTONIC_START, TW_MS(200));
        assert_int_equal(finish_test(state), 0);
    }
}

enum { REPLACERS = 7000, REPLACEMENTS = 15 * REPLACERS };

static unsigned replace_own_deadline(const tw_event *event, void *deadline_id)
{
    const tw_task deadline = {.delay = AN_HOUR, .fn = on_crowd_call, .release = count_release};
    tw_id *const id = deadline_id;

    mock_clock_advance(CROWD_CALL_COST);
    if (event->status != 0 || busy.crowd_calls == REPLACEMENTS)
        return TW_TASK_DONE;

    busy.crowd_calls += tw_manager_cancel(manager, *id) == TW_CANCEL_OK;
    tw_manager_submit(manager, &deadline, 1, id);
    if (busy.crowd_calls - busy.releases > busy.most_releases_owed)
        busy.most_releases_owed = busy.crowd_calls - busy.releases;
    busy.ended += busy.crowd_calls == REPLACEMENTS;
    return TW_TASK_CONTINUE;
}

/* The timers need twice their period for one call each, so the worker never catches up. */
static void releases_keep_up_with_callbacks_that_cancel_even_if_they_are_slower(void **state)
{
    for (tw_ns cost = 0; cost <= CROWD_CALL_COST; cost += CROWD_CALL_COST) {
        start_worker();
        busy.release_cost = cost;
        for (size_t i = 0; i < REPLACERS; i++) {
            assert_int_equal(tw_manager_schedule(manager, TW_MS(1), TW_MS(1), replace_own_deadline,
                                                 &busy.crowd[i], NULL),
                             0);
        }
        mock_clock_advance(TW_MS(1));
        await_count(&busy.ended, 1);
        finish_shutdown(TW_SHUTDOWN_ABORT);
        assert_at_most(busy.most_releases_owed, 3 * REPLACERS);
        assert_int_equal(busy.releases, REPLACEMENTS + REPLACERS);
        assert_int_equal(finish_test(state), 0);
    }
}

enum { SLOW_TIMERS = 1000 };

static struct {
    tw_queue *queue;
    tw_uv *adapter;
    tw_timer timers[SLOW_TIMERS];
    atomic_uint calls;
} neighbour;

static void take_1_ms_in_queue(tw_queue *queue, tw_timer *timer)
{
    mock_clock_advance(TW_MS(1));
    if (tw_queue_count(queue) == 0) {
        tw_uv_detach(neighbour.adapter);
        tw_queue_free(queue);
    }
    neighbour.calls++;
}

static unsigned take_1_ms(const tw_event *event, void *data)
{
    mock_clock_advance(TW_MS(1));
    return TW_TASK_CONTINUE;
}

static unsigned start_two_slow_crowds(probe *self, const tw_event *event)
{
    self->answers[0] = tw_queue_new(&neighbour.queue, NULL) ||
                       tw_uv_attach(&neighbour.adapter, event->loop, neighbour.queue);
    for (size_t i = 0; i < SLOW_TIMERS && self->answers[0] == 0; i++) {
        tw_timer_init(&neighbour.timers[i], take_1_ms_in_queue, NULL);
        tw_timer_start(neighbour.queue, &neighbour.timers[i], 0, 0);
        self->answers[0] = tw_manager_schedule(manager, 0, 0, take_1_ms, NULL, NULL);
    }
    return TW_TASK_CONTINUE;
}

static void a_worker_and_a_queue_that_are_behind_on_one_loop_keep_short_passes(void **state)
{
    start_worker();

    const probe *const starter = start_acting(start_two_slow_crowds, 0, 0);

    await_count(&neighbour.calls, SLOW_TIMERS);
    finish_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(starter->answers[0], 0);
    assert_at_most(current_stats().slowest_pass, TW_MS(10));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(a_timer_behind_a_crowd_is_on_time),
        manager_test(a_crowd_that_is_not_due_delays_no_heartbeat),
        manager_test(timeouts_that_are_all_refreshed_in_time_delay_no_heartbeat),
        manager_test(a_worker_and_a_queue_that_are_behind_on_one_loop_keep_short_passes),
        manager_test(no_period_is_lost_to_the_managers_own_rounding),
        manager_test(lateness_is_measured_when_each_callback_begins),
        manager_test(releases_and_a_shutdowns_calls_get_their_fair_share),
        manager_test(releases_keep_up_with_callbacks_that_cancel_even_if_they_are_slower),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
