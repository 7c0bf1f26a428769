/* Ending a timer by its id, before, during and after its callback. */
#include "harness.h"

static void assert_names_no_timer(tw_id id)
{
    tw_ns remaining = 7;

    assert_int_equal(tw_manager_cancel(manager, id), -ENOENT);
    assert_int_equal(tw_manager_cancel_wait(manager, id), -ENOENT);
    assert_int_equal(tw_manager_reset(manager, id, 0), -ENOENT);
    assert_int_equal(tw_manager_set_period(manager, id, 1), -ENOENT);
    assert_int_equal(tw_manager_remaining(manager, id, &remaining), -ENOENT);
    assert_int_equal(remaining, 7);
}

TEST(a_cancel_is_final_and_makes_room_even_before_the_release)
{
    start_manager((tw_manager_options){.max_pending = 1});
    start_held(0);

    probe *const timer = start_like((tw_task){.flags = TW_FLAG_RELEASE_ON_WORKER});

    assert_int_equal(cancel_wait(timer), TW_CANCEL_OK);
    assert_names_no_timer(timer->id);
    assert_int_equal(tw_manager_each(manager, NULL, NULL), 0);
    start(AN_HOUR, 0);
    assert_int_equal(timer->releases, 0);
    open_gate();
    assert_ends_with(timer, 0, 0);
}

TEST(neither_an_id_of_another_manager_nor_a_number_that_was_never_an_id_names_a_timer)
{
    start_manual(3);
    assert_names_no_timer(0);
    assert_names_no_timer(1);

    const tw_id of_another = start(AN_HOUR, 0)->id;

    free_manager();
    start_manual(3);

    const probe *const only = start(AN_HOUR, 0);

    assert_names_no_timer(of_another);
    assert_names_no_timer(0);
    assert_names_no_timer(UINT64_MAX);
    for (unsigned bit = 0; bit < 64; bit++)
        assert_names_no_timer(only->id ^ UINT64_C(1) << bit);
    assert_int_equal(tw_manager_remaining(manager, only->id, NULL), -EINVAL);
    assert_int_equal(remaining_of(only), AN_HOUR);
}

/* Returns once another thread has cancelled the timer, which a reset is the first to show. */
static unsigned run_until_cancelled(const tw_event *event, void *data)
{
    counted.calls++;
    while (tw_manager_reset(manager, event->id, 0) == 0)
        sleep_for(TW_MS(1));
    sleep_for(TW_MS(5));
    counted.calls++;
    return TW_TASK_CONTINUE;
}

/* It does not wait for the release that follows, and being another manager's worker is no bar. */
TEST(no_callback_begins_again_while_cancel_wait_waits)
{
    const tw_task task = {.period = 1, .fn = run_until_cancelled, .release = release_at_gate};
    tw_manager *other;
    tw_id id;

    start_real(1);
    start_copies(task, 1, &id);
    await_count(&counted.calls, 1);
    assert_int_equal(tw_manager_new_polled(&other, NULL), 0);
    assert_int_equal(tw_manager_cancel_wait(manager, id), TW_CANCEL_RUNNING);
    assert_int_equal(counted.calls, 2);
    tw_manager_free(other);
    assert_names_no_timer(id);
    open_gate();
    await_count(&counted.releases, 1);
    assert_int_equal(counted.calls, 2);
}

TEST(every_cancel_wait_waits_for_the_running_callback)
{
    start_real(1);

    probe *const timer = start_held(0);

    assert_int_equal(cancel(timer), TW_CANCEL_RUNNING);

    side_call *const waiters[] = {call_aside(cancel_wait, timer), call_aside(cancel_wait, timer)};

    assert_still_waiting(waiters[0]);
    assert_still_waiting(waiters[1]);
    open_gate();

    /* On a busy machine a waiter may arrive only after the callback has returned. */
    for (size_t i = 0; i < ARRAY_LENGTH(waiters); i++) {
        const int answer = result_of(waiters[i]);

        assert_true(answer == TW_CANCEL_RUNNING || answer == -ENOENT);
    }
}

static unsigned cancel_wait_other(probe *self, const tw_event *event)
{
    self->answers[0] = cancel_wait(self->other);
    return TW_TASK_CONTINUE;
}

/* The model has the same for a callback's own timer. */
TAGGED_TEST(cancel_wait_for_another_worker_cancels_and_answers_edeadlk, NEEDS_THREADS)
{
    const tw_task task = probe_task(0, 0);
    probe *const canceller = task.data;

    start_real(2);
    canceller->action = cancel_wait_other;
    canceller->other = start_held(TW_MS(1));
    assert_ends_with(submit(task), 1, 0);
    assert_int_equal(canceller->answers[0], -EDEADLK);
    open_gate();
    assert_ends_with(canceller->other, 1, 0);
}
