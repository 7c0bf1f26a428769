/*
 * A worker that has more to do than one turn allows, on a loop that may have other work. Once that
 * has begun, only the worker moves the mock clock, so all is exact.
 */
#include "mocked.h"

enum { CROWD = 100000, SLOW_CROWD = 2000 };

#define QUICK ((tw_ns)300)
#define SHORT_PAUSE TW_MS(5)

/* The worker's own, until it has counted the end of the work or has been shut down. */
static struct busy_state {
    tw_ns call_cost;
    tw_ns release_cost;
    unsigned result; /* of the crowd's callbacks */

    tw_ns work_per_iteration;
    tw_ns ends_at;
    void (*first_work)(void);
    atomic_uint ended;
    tw_ns last_iteration_ended;
    tw_ns longest_pause; /* between the loop's other work in one iteration and in the next */
    unsigned jobs_in_this_turn;
    unsigned most_jobs_in_a_turn;

    unsigned heartbeats;
    tw_ns worst_lateness;
    tw_ns last_release_at;
    unsigned most_releases_owed;
} busy;

static tw_id crowd[CROWD];

static void start_worker(tw_ns call_cost, tw_ns release_cost)
{
    busy = (struct busy_state){.call_cost = call_cost, .release_cost = release_cost};
    start_frozen(TW_CLOCK_MONOTONIC, 1);
}

static void do_job(tw_ns cost)
{
    mock_clock_advance(cost);
    if (++busy.jobs_in_this_turn > busy.most_jobs_in_a_turn)
        busy.most_jobs_in_a_turn = busy.jobs_in_this_turn;
}

static unsigned call_at_a_cost(const tw_event *event, void *data)
{
    do_job(busy.call_cost);
    counted.calls++;
    return busy.result;
}

static void release_at_a_cost(void *data)
{
    do_job(busy.release_cost);
    busy.last_release_at = tw_manager_now(manager);
    counted.releases++;
}

static tw_task crowds_task(tw_ns delay)
{
    return (tw_task){.delay = delay,
                     .fn = call_at_a_cost,
                     .release = busy.release_cost > 0 ? release_at_a_cost : NULL,
                     .flags = TW_FLAG_RELEASE_ON_WORKER};
}

static bool do_other_work(void)
{
    const tw_ns now = tw_manager_now(manager);

    if (busy.last_iteration_ended != 0 && now - busy.last_iteration_ended > busy.longest_pause)
        busy.longest_pause = now - busy.last_iteration_ended;
    if (now >= busy.ends_at) {
        busy.ended++;
        return false;
    }
    if (busy.first_work != NULL)
        busy.first_work();
    busy.first_work = NULL;
    mock_clock_advance(busy.work_per_iteration);
    busy.last_iteration_ended = tw_manager_now(manager);
    busy.jobs_in_this_turn = 0;
    return true;
}

/* The loop does `first_work`, which may be NULL, in the first of these iterations. */
static void make_loop_busy(tw_ns work_per_iteration, tw_ns duration, void (*first_work)(void))
{
    busy.work_per_iteration = work_per_iteration;
    busy.ends_at = tw_ns_add(tw_manager_now(manager), duration);
    busy.first_work = first_work;
    keep_loop_busy(do_other_work);
}

/* After this, the test may read what the worker has recorded. */
static void finish_at(const atomic_uint *count, unsigned least)
{
    await_count(count, least);
    free_manager();
}

static unsigned on_heartbeat(const tw_event *event, void *delay)
{
    const tw_ns lateness = tw_ns_sub(tw_manager_now(manager), event->deadline);

    busy.heartbeats += event->status == 0;
    if (event->status == 0 && lateness > busy.worst_lateness)
        busy.worst_lateness = lateness;
    tw_manager_reset(manager, event->id, (uintptr_t)delay);
    return TW_TASK_CONTINUE;
}

static void start_heartbeat(uintptr_t delay)
{
    start_copies((tw_task){.delay = delay, .fn = on_heartbeat, .data = (void *)delay}, 1, NULL);
}

TEST(a_timer_behind_a_crowd_is_on_time)
{
    start_worker(QUICK, 0);
    start_copies(crowds_task(TW_MS(50)), CROWD, NULL);
    start_heartbeat(TW_MS(100));
    make_loop_busy(TW_MS(20), TW_MS(300), NULL);
    await_count(&busy.ended, 1);
    assert_int_equal(counted.calls, CROWD);
    assert_at_least(current_stats().unfinished_passes, 1);
    free_manager();
    assert_at_least(busy.heartbeats, 1);
    assert_at_most(busy.worst_lateness, TW_MS(100));
}

/* Reading the clock takes time here, and the worker reads it as it moves timers down the wheel. */
TEST(a_crowd_that_is_not_due_delays_no_heartbeat)
{
    start_worker(0, 0);
    start_copies(crowds_task(TW_SEC(1)), CROWD, NULL);
    start_heartbeat(TW_MS(10));
    mock_clock_set_read_cost(TW_US(200));
    make_loop_busy(TW_MS(1), TW_MS(990), NULL);
    await_count(&busy.ended, 1);
    assert_at_least(current_stats().unfinished_passes, 1);
    free_manager();
    assert_at_least(busy.heartbeats, 50);
    assert_at_most(busy.worst_lateness, SHORT_PAUSE);
}

static size_t crowd_size;

static void cancel_the_crowd(void)
{
    for (size_t i = 0; i < crowd_size; i++)
        tw_manager_cancel(manager, crowd[i]);
}

static void abort_the_crowd(void)
{
    tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, 0);
}

static void make_the_crowd_due(void)
{
    for (size_t i = 0; i < crowd_size; i++)
        tw_manager_reset(manager, crowd[i], 0);
}

static void start_distant_crowd(size_t size)
{
    crowd_size = size;
    start_copies(crowds_task(AN_HOUR), size, crowd);
}

/* The releases take 30 ms in all. A millisecond in each iteration would need 600. */
TEST(releases_and_a_shutdowns_calls_get_their_fair_share)
{
    void (*const ways_to_end[])(void) = {cancel_the_crowd, abort_the_crowd};

    for (size_t i = 0; i < ARRAY_LENGTH(ways_to_end); i++) {
        start_worker(0, 10 * QUICK);
        start_distant_crowd(CROWD / 10);
        make_loop_busy(TW_MS(20), TW_NEVER, ways_to_end[i]);
        finish_at(&counted.releases, CROWD / 10);
        assert_at_most(busy.last_release_at - MONOTONIC_START, TW_MS(200));
        finish_round();
    }
}

static void replace_the_crowd(void)
{
    const tw_task task = {.delay = AN_HOUR, .fn = do_nothing, .release = count_release};

    cancel_the_crowd();
    for (size_t i = 0; i < crowd_size; i++)
        expect(tw_manager_submit(manager, &task, 1, NULL) == 0, "a reload was refused");
}

TEST(a_reload_on_the_loop_is_not_refused_and_its_releases_make_only_short_pauses)
{
    start_worker(0, TW_US(10));
    start_distant_crowd(CROWD);
    start_heartbeat(TW_MS(10));
    make_loop_busy(TW_US(10), TW_NEVER, replace_the_crowd);
    finish_at(&counted.releases, CROWD);
    assert_in_range(busy.longest_pause, TW_US(10), SHORT_PAUSE);
    assert_at_least(busy.heartbeats, 50);
    assert_at_most(busy.worst_lateness, SHORT_PAUSE);
}

static void cancel_half_and_make_the_rest_due(void)
{
    for (size_t i = 0; i < crowd_size; i += 2)
        tw_manager_cancel(manager, crowd[i]);
    make_the_crowd_due();
}

/* If each took the other's time for its fair share, I/O would wait longer with every turn. */
TEST(timers_and_releases_that_are_both_behind_keep_the_pauses_short)
{
    start_worker(TW_US(100), TW_US(100));
    start_distant_crowd(SLOW_CROWD);
    make_loop_busy(TW_US(10), TW_NEVER, cancel_half_and_make_the_rest_due);
    finish_at(&counted.releases, SLOW_CROWD);
    assert_in_range(busy.longest_pause, TW_US(100), 2 * SHORT_PAUSE);
}

static void note_backlog(void *data)
{
    busy.most_releases_owed = SLOW_CROWD - counted.releases;
}

static int owe_a_release(void *unused)
{
    return start_and_cancel(note_backlog, TW_FLAG_RELEASE_ON_WORKER);
}

TEST(one_threads_backlog_of_releases_does_not_hold_up_anothers)
{
    start_worker(0, TW_US(100));
    start_held(0);
    start_distant_crowd(SLOW_CROWD);
    cancel_the_crowd();
    assert_int_equal(on_new_thread(owe_a_release, NULL), 0);
    open_gate();
    finish_shutdown(TW_SHUTDOWN_JOIN);
    assert_at_least(busy.most_releases_owed, SLOW_CROWD * 9 / 10);
}

TEST(a_quiet_server_that_was_stopped_goes_on_in_short_passes)
{
    start_worker(TW_US(500), 0);
    assert_ends_with(start(0, 0), 1, 0);
    start_copies(crowds_task(TW_MS(100)), SLOW_CROWD, NULL);
    mock_clock_advance(TW_MS(1500));
    finish_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(counted.calls, SLOW_CROWD);
    assert_in_range(current_stats().slowest_pass, TW_US(500), SHORT_PAUSE);
}

static void assert_one_job_in_each_turn(void (*cause)(void), const atomic_uint *jobs)
{
    start_distant_crowd(10);
    make_loop_busy(TW_US(100), TW_NEVER, cause);
    finish_at(jobs, 10);
    assert_int_equal(busy.most_jobs_in_a_turn, 1);
    finish_round();
}

TEST(io_is_served_after_each_callback_or_release_that_takes_50_ms)
{
    start_worker(TW_MS(50), 0);
    assert_one_job_in_each_turn(make_the_crowd_due, &counted.calls);
    start_worker(TW_MS(50), 0);
    assert_one_job_in_each_turn(abort_the_crowd, &counted.calls);
    start_worker(0, TW_MS(50));
    assert_one_job_in_each_turn(cancel_the_crowd, &counted.releases);
}

TEST(io_is_served_after_each_callback_that_says_it_was_slow)
{
    void (*const causes[])(void) = {make_the_crowd_due, abort_the_crowd};

    for (size_t i = 0; i < ARRAY_LENGTH(causes); i++) {
        start_worker(0, 0);
        busy.result = TW_TASK_SLOW;
        assert_one_job_in_each_turn(causes[i], &counted.calls);
    }
}

TEST(lateness_is_measured_when_each_callback_begins)
{
    start_worker(TW_US(10), 0);
    start_copies(crowds_task(TW_MS(1)), 50, NULL);
    mock_clock_advance(TW_MS(1));
    finish_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(current_stats().lateness_max, 49 * TW_US(10));
    assert_int_equal(current_stats().lateness_sum, 49 * 50 / 2 * TW_US(10));
}

enum { REPLACERS = 7000, REPLACEMENTS = 15 * REPLACERS };

/* Counts the deadlines that it has cancelled as calls. */
static unsigned replace_own_deadline(const tw_event *event, void *deadline_id)
{
    tw_task deadline = crowds_task(AN_HOUR);
    tw_id *const id = deadline_id;

    mock_clock_advance(QUICK);
    if (event->status != 0 || counted.calls == REPLACEMENTS)
        return TW_TASK_DONE;

    counted.calls += tw_manager_cancel(manager, *id) == TW_CANCEL_OK;
    deadline.fn = do_nothing;
    tw_manager_submit(manager, &deadline, 1, id);
    if (counted.calls - counted.releases > busy.most_releases_owed)
        busy.most_releases_owed = counted.calls - counted.releases;
    return TW_TASK_CONTINUE;
}

/* The timers need twice their period for one call each, so the worker never catches up. */
TEST(releases_keep_up_with_callbacks_that_cancel)
{
    start_worker(0, QUICK);
    for (size_t i = 0; i < REPLACERS; i++) {
        crowd[i] = 0;
        assert_int_equal(
            tw_manager_schedule(manager, TW_MS(1), TW_MS(1), replace_own_deadline, &crowd[i], NULL),
            0);
    }
    mock_clock_advance(TW_MS(1));
    finish_at(&counted.calls, REPLACEMENTS);
    assert_at_most(busy.most_releases_owed, 3 * REPLACERS);
    assert_int_equal(counted.releases, REPLACEMENTS + REPLACERS);
}

static tw_queue *neighbour;

static void take_a_millisecond(tw_queue *queue, tw_timer *timer)
{
    mock_clock_advance(TW_MS(1));
}

static bool run_neighbour(void)
{
    tw_queue_run(neighbour);
    return true;
}

TEST(a_worker_and_a_queue_that_are_behind_on_one_loop_keep_short_passes)
{
    static tw_timer timers[SLOW_CROWD];

    start_worker(TW_MS(1), 0);
    assert_int_equal(tw_queue_new(&neighbour, NULL), 0);
    for (size_t i = 0; i < SLOW_CROWD; i++) {
        tw_timer_init(&timers[i], take_a_millisecond, NULL);
        tw_timer_start(neighbour, &timers[i], 0, 0);
    }
    start_copies(crowds_task(TW_MS(10)), SLOW_CROWD, NULL);
    keep_loop_busy(run_neighbour);
    await_count(&counted.calls, SLOW_CROWD);
    assert_in_range(current_stats().slowest_pass, TW_MS(1), SHORT_PAUSE);
    free_manager();
    tw_queue_free(neighbour);
}
