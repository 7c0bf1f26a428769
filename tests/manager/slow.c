/* The hook that names a slow callback, and the call that names a stuck one. */
#include "harness.h"

#define LIMIT TW_MS(2)

static tw_slow_call last_report;

/* Counts the reports as calls. */
static void note_report(const tw_slow_call *call, void *copy)
{
    const probe *const timer = call->data;

    expect(timer->thread == this_thread(), "a report came off the timer's worker");
    expect(timer->returns > 0 && timer->releases == 0, "a report came too soon or too late");
    *(tw_slow_call *)copy = *call;
    counted.calls++;
}

static void start_reporting(tw_clock clock, tw_ns threshold, tw_slow_fn hook)
{
    start_manager((tw_manager_options){.workers = 2, .clock = clock});
    tw_manager_on_slow(manager, threshold, hook, &last_report);
}

static unsigned dawdle(probe *self, const tw_event *event)
{
    for (const tw_ns end = real_now() + LIMIT; real_now() < end;)
        sleep_for(LIMIT);
    return TW_TASK_CONTINUE;
}

TEST(a_call_that_takes_the_threshold_in_real_time_is_named_on_its_worker_before_its_release)
{
    const tw_task_fn callback = probe_task(0, 0).fn;

    start_reporting(TW_CLOCK_MANUAL, LIMIT, note_report);
    for (unsigned i = 1; i <= worker_count; i++) {
        const tw_ns before = real_now();
        const probe *const timer = start_acting(dawdle, 0, 0);

        advance(0);
        assert_int_equal(counted.calls, i);
        assert_true(last_report.callback == (void (*)(void))callback);
        assert_ptr_equal(last_report.data, timer);
        assert_int_equal(last_report.id, timer->id);
        assert_in_range(last_report.took, LIMIT, real_now() - before);
    }

    tw_manager_on_slow(manager, AN_HOUR, note_report, &last_report);
    start_acting(dawdle, 0, 0);
    advance(0);
    assert_int_equal(counted.calls, worker_count);

    /* The last call of a shutdown is reported too. */
    tw_manager_on_slow(manager, 0, note_report, &last_report);
    start(AN_HOUR, 0);
    finish_shutdown(TW_SHUTDOWN_ABORT);
    assert_int_equal(counted.calls, worker_count + 1);
}

static int remove_hook(void *unused)
{
    tw_manager_on_slow(manager, 0, NULL, NULL);
    return (int)counted.calls;
}

static void report_at_gate(const tw_slow_call *call, void *context)
{
    wait_at_gate();
    counted.calls++;
}

TEST(removing_a_hook_waits_until_it_is_not_running_and_it_then_hears_of_no_call)
{
    start_reporting(TW_CLOCK_MONOTONIC, 0, report_at_gate);
    start(0, 0);
    await_count(&counted.at_the_gate, 1);

    side_call *const remover = call_aside(remove_hook, NULL);

    assert_still_waiting(remover);
    open_gate();
    assert_int_equal(result_of(remover), 1);
    assert_ends_with(start(0, 0), 1, 0);
    assert_int_equal(counted.calls, 1);
}

static void cancel_culprit_and_remove_hook(const tw_slow_call *call, void *context)
{
    probe *const timer = call->data;

    timer->answers[0] = cancel(timer);
    remove_hook(NULL);
    counted.calls++;
}

TEST(the_hook_may_cancel_the_slow_timer_and_remove_itself)
{
    start_reporting(TW_CLOCK_MANUAL, 0, cancel_culprit_and_remove_hook);

    const probe *const culprit = start(TW_MS(1), TW_MS(1));
    const probe *const next = start(TW_MS(2), 0);

    advance(TW_MS(10));
    assert_ends_with(culprit, 1, 0);
    assert_ends_with(next, 1, 0);
    assert_int_equal(culprit->answers[0], TW_CANCEL_RUNNING);
    assert_int_equal(counted.calls, 1);
}

static unsigned call_at_gate(const tw_event *event, void *data)
{
    wait_at_gate();
    return TW_TASK_CONTINUE;
}

TAGGED_TEST(a_callback_and_a_release_that_are_stuck_can_be_named, NEEDS_THREADS)
{
    const unsigned flags = TW_FLAG_ON_WORKER | TW_FLAG_RELEASE_ON_WORKER;
    tw_slow_call calls[2] = {0};
    tw_id ids[2];
    const tw_task tasks[] = {{.fn = call_at_gate, .data = &ids[0], .flags = flags},
                             {.delay = AN_HOUR,
                              .fn = do_nothing,
                              .data = &ids[1],
                              .release = release_at_gate,
                              .key = 1,
                              .flags = flags}};
    const tw_ns before = real_now();

    start_real(2);
    assert_int_equal(tw_manager_submit(manager, tasks, 2, ids), 0);
    cancel_all(&ids[1], 1);
    await_count(&counted.at_the_gate, 2);
    sleep_for(A_WHILE);
    assert_int_equal(tw_manager_running(manager, calls, 1), 2);
    assert_int_equal(calls[1].id, 0);

    assert_int_equal(tw_manager_running(manager, calls, 2), 2);
    assert_true(calls[1].callback == (void (*)(void))release_at_gate);
    for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
        assert_int_equal(calls[i].id, ids[i]);
        assert_ptr_equal(calls[i].data, &ids[i]);
        assert_in_range(calls[i].took, A_WHILE / 2, real_now() - before);
    }
    open_gate();
    assert_eventually(tw_manager_running(manager, NULL, 0) == 0);
}

TEST(a_hook_that_is_removed_during_a_call_does_not_hear_of_it)
{
    start_reporting(TW_CLOCK_MONOTONIC, 0, note_report);

    const probe *const timer = start_held(0);

    tw_manager_on_slow(manager, 0, NULL, NULL);
    open_gate();
    assert_ends_with(timer, 1, 0);
    assert_int_equal(counted.calls, 0);
}
