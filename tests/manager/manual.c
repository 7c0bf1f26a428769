/* The manual clock, which all workers share. The model checks the time of each call under it. */
#include "harness.h"

TEST(the_clock_starts_at_zero_moves_exactly_and_saturates_as_delays_do)
{
    start_manual(2);
    assert_int_equal(tw_manager_now(manager), 0);

    const probe *const soon = start(1, 0);
    const probe *const distant = start(TW_NEVER / 2, 0);

    advance(TW_US(1500) + 1);
    assert_int_equal(tw_manager_now(manager), TW_US(1500) + 1);
    assert_int_equal(soon->log[0].time, TW_MS(1));

    const probe *const never[] = {start(TW_NEVER - 1, 1), start(0, 0)};

    assert_int_equal(reset(never[1], TW_NEVER - 1), 0);
    assert_int_equal(remaining_of(never[0]), TW_NEVER);
    advance(TW_NEVER);
    advance(TW_NEVER);
    assert_int_equal(tw_manager_now(manager), TW_NEVER);
    assert_int_equal(distant->expiries, 1);
    assert_int_equal(never[0]->expiries + never[1]->expiries, 0);
}

static unsigned try_to_advance(probe *self, const tw_event *event)
{
    self->answers[0] = tw_manager_advance(manager, AN_HOUR);
    return TW_TASK_CONTINUE;
}

TEST(no_advance_is_made_on_a_real_clock_by_a_negative_time_or_from_a_callback)
{
    start_real(1);
    assert_int_equal(tw_manager_advance(manager, TW_MS(1)), -EINVAL);
    finish_round();
    start_manual(1);

    const probe *const timer = start_acting(try_to_advance, 0, 0);

    assert_int_equal(tw_manager_advance(manager, TW_SEC(1) - TW_SEC(2)), -EINVAL);
    advance(TW_MS(1));
    assert_int_equal(timer->answers[0], -EDEADLK);
    assert_int_equal(tw_manager_now(manager), TW_MS(1));
}

static void release_and_cancel_another(void *unused)
{
    if (++counted.releases < 50)
        start_and_cancel(release_and_cancel_another, TW_FLAG_RELEASE_ON_WORKER);
}

TEST(advance_returns_after_all_calls_and_releases_even_those_that_releases_cause)
{
    start_manual(3);
    assert_int_equal(start_and_cancel(release_and_cancel_another, TW_FLAG_RELEASE_ON_WORKER), 0);
    advance(0);
    assert_int_equal(counted.releases, 50);

    start_copies((tw_task){.delay = TW_MS(1), .fn = count_call, .release = count_release}, 5000,
                 NULL);
    advance(TW_MS(1));
    assert_int_equal(counted.releases, 50 + 5000);
}

static unsigned dawdle_and_start_successor(probe *self, const tw_event *event)
{
    const tw_task task = probe_task(0, 0);

    self->other = task.data;
    self->other->action = dawdle_and_start_successor;
    try_submit(task);
    sleep_for(TW_MS(1));
    expect(tw_manager_now(manager) == self->log[0].time, "the clock moved during a call");
    return TW_TASK_CONTINUE;
}

TEST(a_callbacks_timer_with_no_delay_fires_on_the_next_tick_on_any_worker)
{
    start_manual(3);

    const probe *timer = start_acting(dawdle_and_start_successor, TW_MS(1), 0);

    advance(TW_MS(10));
    for (int tick = 1; tick <= 10; tick++, timer = timer->other) {
        assert_int_equal(timer->expiries, 1);
        assert_int_equal(timer->log[0].time, TW_MS(tick));
    }
    assert_int_equal(timer->expiries, 0);
}

static atomic_uint advances_begun;

/* It spins, to act within the microseconds in which the advance looks over the workers. */
static void start_as_the_advance_begins(void *task)
{
    const unsigned round = ++counted.releases;

    while (advances_begun < round)
        continue;
    for (const tw_ns moment = real_now() + (tw_ns)round * 40; real_now() < moment;)
        continue;
    try_submit(*(const tw_task *)task);
}

TAGGED_TEST(a_timer_that_a_release_starts_on_another_worker_is_on_time, NEEDS_THREADS)
{
    enum { WORKERS = 64 };
    static tw_task successor;
    const tw_task on_last_worker = {.delay = AN_HOUR,
                                    .fn = do_nothing,
                                    .data = &successor,
                                    .release = start_as_the_advance_begins,
                                    .key = WORKERS - 1,
                                    .flags = TW_FLAG_ON_WORKER | TW_FLAG_RELEASE_ON_WORKER};

    start_manual(WORKERS);
    for (unsigned round = 1; round <= 50; round++) {
        tw_id id;

        successor = probe_task(TW_MS(5), 0);
        successor.flags = TW_FLAG_ON_WORKER;
        start_copies(on_last_worker, 1, &id);
        cancel_all(&id, 1);
        await_count(&counted.releases, round);
        advances_begun++;
        advance(TW_SEC(1));
        assert_int_equal(((const probe *)successor.data)->log[0].time,
                         TW_SEC(round - 1) + TW_MS(5));
    }
}

static int advance_100_times(void *unused)
{
    int error = 0;

    for (int i = 0; i < 100 && error == 0; i++)
        error = tw_manager_advance(manager, TW_MS(1));
    return error;
}

TEST(concurrent_advances_add_up)
{
    start_manual(2);

    const probe *const timer = start(TW_MS(1), TW_MS(1));

    start_threads(2, advance_100_times);
    assert_threads_return(0);
    assert_int_equal(tw_manager_now(manager), TW_MS(200));
    assert_int_equal(timer->expiries, 200);
}

static atomic_bool advance_has_returned;

static int advance_once_a_release_runs(void *unused)
{
    while (counted.releases == 0)
        sleep_for(TW_US(100));

    const int error = tw_manager_advance(manager, TW_MS(1));

    advance_has_returned = true;
    return error;
}

static atomic_uint cancels;

/* Each release lasts until the test's thread has caused the next, so one is always owed. */
static void outlast_the_next_cancel(void *unused)
{
    const unsigned number = ++counted.releases;

    while (cancels <= number && !advance_has_returned)
        sleep_for(TW_US(100));
}

TEST(an_advance_ends_although_another_thread_keeps_cancelling)
{
    start_manual(1);

    side_call *const advancing = call_aside(advance_once_a_release_runs, NULL);

    for (; !advance_has_returned && cancels < 1000; cancels++) {
        assert_eventually(counted.releases >= cancels || advance_has_returned);
        start_and_cancel(outlast_the_next_cancel, TW_FLAG_RELEASE_ON_WORKER);
        sleep_for(TW_MS(3));
    }
    assert_true(atomic_exchange(&advance_has_returned, true));
    assert_int_equal(result_of(advancing), 0);
}

static int start_with_no_delay(void *fn)
{
    return tw_manager_schedule(manager, 0, 0, *(const tw_task_fn *)fn, NULL, NULL);
}

static unsigned have_another_thread_start_the_next(const tw_event *event, void *data)
{
    static tw_task_fn next = have_another_thread_start_the_next;

    if (event->status == 0 && ++counted.calls < 20)
        on_new_thread(start_with_no_delay, &next);
    return TW_TASK_DONE;
}

TEST(another_threads_timers_with_no_delay_cannot_hang_an_advance)
{
    start_manual(1);
    assert_int_equal(
        tw_manager_schedule(manager, 0, 0, have_another_thread_start_the_next, NULL, NULL), 0);
    advance(TW_MS(2));
    assert_int_equal(counted.calls, 3);
}
