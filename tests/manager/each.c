/* Listing a manager's pending timers. */
#include "harness.h"

enum { MANY = 10000 };

static tw_id ids[MANY];
static atomic_uint visits[MANY];

/* Each timer's `data` is its count of visits. */
static void start_many(tw_ns delay, tw_ns period)
{
    for (size_t i = 0; i < MANY; i++) {
        visits[i] = 0;
        assert_int_equal(
            tw_manager_schedule(manager, delay, period, do_nothing, &visits[i], &ids[i]), 0);
    }
}

static void copy_task(tw_id id, const tw_task *task, void *copy)
{
    expect(id == ((const probe *)task->data)->id, "a listing gave a timer another's id");
    *(tw_task *)copy = *task;
}

TEST(a_timer_is_shown_as_its_task_with_the_time_left_and_no_key)
{
    static const unsigned shown_flags[] = {0, TW_FLAG_BACKGROUND, TW_FLAG_RELEASE_ON_WORKER};

    for (size_t i = 0; i < ARRAY_LENGTH(shown_flags); i++) {
        tw_task task = probe_task(TW_US(7500), TW_MS(3));
        tw_task shown;

        task.key = 42;
        task.missed = TW_MISSED_DELAY;
        task.flags = TW_FLAG_ABSOLUTE | shown_flags[i];
        start_manual(3);
        submit(task);
        advance(TW_MS(2));
        assert_int_equal(tw_manager_each(manager, copy_task, &shown), 1);

        task.delay = TW_US(5500);
        task.key = 0;
        task.flags = shown_flags[i];
        assert_memory_equal(&shown, &task, sizeof task);

        advance(TW_US(5700));
        assert_int_equal(tw_manager_each(manager, copy_task, &shown), 1);
        assert_int_equal(shown.delay, 0);
        assert_int_equal(reset(task.data, TW_NEVER), 0);
        assert_int_equal(tw_manager_each(manager, copy_task, &shown), 1);
        assert_int_equal(shown.delay, TW_NEVER);
        finish_round();
    }
}

static void let_all_fire(tw_id id, const tw_task *task, void *context)
{
    advance(AN_HOUR);
}

/* Had the walk copied all of the timers in one visit to the worker, it would show them all. */
TEST(a_worker_goes_on_during_a_walk_that_visits_it_briefly)
{
    start_manual(1);
    start_many(AN_HOUR, 0);
    assert_in_range(tw_manager_each(manager, let_all_fire, NULL), 1, MANY / 10);
    assert_int_equal(current_stats().fired, MANY);
}

static void count_visit(tw_id id, const tw_task *task, void *context)
{
    atomic_uint *const count = task->data;

    if (count != NULL)
        *count += id == ids[count - visits];
}

static int start_reset_and_cancel(void *unused)
{
    int error = 0;

    for (size_t i = 0; error == 0; i++) {
        tw_id id = 0;

        error = tw_manager_schedule(manager, i % 2 * AN_HOUR, 0, do_nothing, NULL, &id);
        tw_manager_reset(manager, ids[i % MANY], i % 3 * TW_MS(1));
        tw_manager_cancel(manager, id);
    }
    return error;
}

TEST(a_timer_that_stays_is_shown_once_however_it_and_others_move)
{
    enum { WALKS = 32 / SHORTEN_BY };

    start_real(2);
    start_many(TW_MS(1), TW_MS(20));
    start_threads(1, start_reset_and_cancel);
    for (int walk = 0; walk < WALKS; walk++)
        tw_manager_each(manager, count_visit, NULL);
    begin_shutdown(TW_SHUTDOWN_ABORT);
    assert_threads_return(-ESHUTDOWN);
    for (size_t i = 0; i < MANY; i++)
        assert_int_equal(visits[i], WALKS);
}

static void start_a_twin(tw_id id, const tw_task *task, void *twins_left)
{
    size_t *const left = twins_left;

    if (*left > 0 && tw_manager_submit(manager, task, 1, NULL) == 0)
        --*left;
}

TEST(a_walk_ends_though_its_visitor_keeps_starting_timers)
{
    size_t twins_left = (size_t)20 * MANY;

    start_manual(1);
    start_many(AN_HOUR, 0);
    assert_at_least(tw_manager_each(manager, start_a_twin, &twins_left), MANY);
    assert_at_least(twins_left, 1);
}
