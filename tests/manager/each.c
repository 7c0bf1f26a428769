/* Listing a manager's pending timers. */
#include "harness.h"

enum { MANY = 10000 };

static struct {
    tw_id id;
    tw_task task;
} last_shown;

static tw_id ids[MANY];
static atomic_uint visits[MANY];

static void remember(tw_id id, const tw_task *task, void *context)
{
    last_shown.id = id;
    last_shown.task = *task;
}

static size_t count_pending(void)
{
    return tw_manager_each(manager, remember, NULL);
}

/* Each timer's `data` is its count of visits. */
static void start_many(tw_ns delay, tw_ns period)
{
    for (size_t i = 0; i < MANY; i++) {
        visits[i] = 0;
        assert_int_equal(
            tw_manager_schedule(manager, delay, period, do_nothing, &visits[i], &ids[i]), 0);
    }
}

static void count_visit(tw_id id, const tw_task *task, void *context)
{
    atomic_uint *const count = task->data;

    if (count != NULL)
        *count += id == ids[count - visits];
}

static void a_timer_is_shown_as_its_task_with_the_time_left_and_no_key(void **state)
{
    tw_task task = probe_task(TW_US(7500), TW_MS(3));

    task.key = 42;
    task.missed = TW_MISSED_DELAY;
    task.flags |= TW_FLAG_ABSOLUTE | TW_FLAG_BACKGROUND;
    start_manual(3);
    assert_int_equal(count_pending(), 0);

    const probe *const timer = submit(task);

    advance(TW_MS(2));
    assert_int_equal(count_pending(), 1);
    assert_int_equal(last_shown.id, timer->id);

    task.delay = TW_US(5500);
    task.key = 0;
    task.flags = TW_FLAG_BACKGROUND | TW_FLAG_RELEASE_ON_WORKER;
    assert_memory_equal(&last_shown.task.reserved, &task.reserved, sizeof task.reserved);
    assert_true(last_shown.task.fn == task.fn && last_shown.task.release == task.release);
    assert_ptr_equal(last_shown.task.data, timer);
    assert_int_equal(last_shown.task.delay, task.delay);
    assert_int_equal(last_shown.task.period, task.period);
    assert_int_equal(last_shown.task.key, task.key);
    assert_int_equal(last_shown.task.missed, task.missed);
    assert_int_equal(last_shown.task.flags, task.flags);
}

static void the_time_left_is_zero_when_due_and_never_stays_never(void **state)
{
    start_manual(1);

    const probe *const timer = start(TW_US(1500), 0);

    advance(TW_US(1700));
    assert_int_equal(count_pending(), 1);
    assert_int_equal(last_shown.task.delay, 0);
    assert_int_equal(tw_manager_reset(manager, timer->id, TW_NEVER), 0);
    assert_int_equal(count_pending(), 1);
    assert_int_equal(last_shown.task.delay, TW_NEVER);
}

static void timers_that_have_ended_are_not_shown(void **state)
{
    start_manual(3);
    start(0, 0);
    start_many(AN_HOUR, 0);
    advance(0);
    for (size_t i = 0; i < MANY; i += 2)
        assert_int_equal(tw_manager_cancel(manager, ids[i]), TW_CANCEL_OK);

    assert_int_equal(tw_manager_each(manager, count_visit, NULL), MANY / 2);
    for (size_t i = 0; i < MANY; i++)
        assert_int_equal(visits[i], i % 2);
    finish_shutdown(TW_SHUTDOWN_ABORT);
    assert_int_equal(count_pending(), 0);
}

static void a_running_timer_is_shown_only_if_it_will_be_called_again(void **state)
{
    start_real(1);

    const probe *const timer = start_held(0);

    assert_int_equal(count_pending(), 0);
    assert_int_equal(tw_manager_reset(manager, timer->id, AN_HOUR), 0);
    assert_int_equal(count_pending(), 1);
    assert_int_equal(tw_manager_cancel(manager, timer->id), TW_CANCEL_RUNNING);
    assert_int_equal(count_pending(), 0);
}

static void cancel_shown(tw_id id, const tw_task *task, void *cancelled)
{
    *(size_t *)cancelled += tw_manager_cancel(manager, id) == TW_CANCEL_OK;
}

static void the_visitor_may_cancel_what_it_is_shown(void **state)
{
    size_t cancelled = 0;

    start_real(3);
    start_many(AN_HOUR, 0);
    assert_int_equal(tw_manager_each(manager, cancel_shown, &cancelled), MANY);
    assert_int_equal(cancelled, MANY);
    assert_int_equal(current_stats().pending, 0);
}

static unsigned cancel_all(probe *self, const tw_event *event)
{
    size_t cancelled = 0;

    tw_manager_each(event->manager, cancel_shown, &cancelled);
    self->answers[0] = (int)cancelled;
    return TW_TASK_CONTINUE;
}

static void a_callback_may_list_in_the_middle_of_its_pass(void **state)
{
    start_manual(1);

    const probe *const lister = start_acting(cancel_all, TW_MS(1), 0);

    start_many(TW_MS(1), 0);
    advance(TW_MS(1));
    assert_int_equal(lister->answers[0], MANY);
    assert_int_equal(current_stats().fired, 1);
}

static void let_all_fire(tw_id id, const tw_task *task, void *context)
{
    advance(AN_HOUR);
}

/* Had the walk copied all of the timers in one visit to the worker, it would show them all. */
static void a_worker_goes_on_during_a_walk_that_visits_it_briefly(void **state)
{
    start_manual(1);
    start_many(AN_HOUR, 0);
    assert_in_range(tw_manager_each(manager, let_all_fire, NULL), 1, MANY / 10);
    assert_int_equal(current_stats().fired, MANY);
}

static atomic_bool listing_is_over;

static int start_reset_and_cancel(void *unused)
{
    int error = 0;

    for (size_t i = 0; !listing_is_over && error == 0; i++) {
        tw_id id = 0;

        error = tw_manager_schedule(manager, i % 2 * AN_HOUR, 0, do_nothing, NULL, &id);
        tw_manager_reset(manager, ids[i % MANY], i % 3 * TW_MS(1));
        tw_manager_cancel(manager, id);
    }
    return error;
}

static void a_timer_that_stays_is_shown_once_however_it_and_others_move(void **state)
{
    enum { WALKS = 40 / SHORTEN_BY };

    listing_is_over = false;
    start_real(2);
    start_many(TW_MS(1), TW_MS(20));

    side_call *const churn = call_aside(start_reset_and_cancel, NULL);

    for (int walk = 0; walk < WALKS; walk++)
        tw_manager_each(manager, count_visit, NULL);
    listing_is_over = true;
    assert_int_equal(result_of(churn), 0);
    for (size_t i = 0; i < MANY; i++)
        assert_int_equal(visits[i], WALKS);
}

static void start_a_twin(tw_id id, const tw_task *task, void *twins_left)
{
    size_t *const left = twins_left;

    if (*left > 0 && tw_manager_submit(manager, task, 1, NULL) == 0)
        --*left;
}

static void a_walk_ends_though_its_visitor_keeps_starting_timers(void **state)
{
    size_t twins_left = (size_t)20 * MANY;

    start_manual(1);
    start_many(AN_HOUR, 0);
    assert_at_least(tw_manager_each(manager, start_a_twin, &twins_left), MANY);
    assert_at_least(twins_left, 1);
}

static void with_no_function_the_timers_are_only_counted(void **state)
{
    start_manual(2);
    assert_int_equal(tw_manager_each(manager, NULL, NULL), 0);
    start_many(AN_HOUR, 0);
    assert_int_equal(tw_manager_each(manager, NULL, NULL), MANY);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(a_timer_is_shown_as_its_task_with_the_time_left_and_no_key),
        manager_test(the_time_left_is_zero_when_due_and_never_stays_never),
        manager_test(timers_that_have_ended_are_not_shown),
        manager_test(a_running_timer_is_shown_only_if_it_will_be_called_again),
        manager_test(the_visitor_may_cancel_what_it_is_shown),
        manager_test(a_callback_may_list_in_the_middle_of_its_pass),
        manager_test(a_worker_goes_on_during_a_walk_that_visits_it_briefly),
        manager_test(a_timer_that_stays_is_shown_once_however_it_and_others_move),
        manager_test(a_walk_ends_though_its_visitor_keeps_starting_timers),
        manager_test(with_no_function_the_timers_are_only_counted),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
