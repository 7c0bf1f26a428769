/* The hook that names a slow callback. */
#include "harness.h"

#define LIMIT TW_MS(2)

typedef struct {
    bool waits_at_gate;
    tw_slow_call call;
    uv_thread_t thread;
    unsigned returns_before;
    unsigned releases_before;
    atomic_uint begun;
    atomic_uint ended;
} report_log;

static report_log reports;

static void log_report(const tw_slow_call *call, void *context)
{
    report_log *const log = context;
    const probe *const timer = call->data;

    log->call = *call;
    log->thread = uv_thread_self();
    log->returns_before = timer->returns;
    log->releases_before = timer->releases;
    log->begun++;
    if (log->waits_at_gate)
        wait_at_gate();
    log->ended++;
}

static void start_reporting(tw_clock clock, tw_ns threshold)
{
    reports = (report_log){0};
    start_manager((tw_manager_options){.workers = 2, .clock = clock});
    tw_manager_on_slow(manager, threshold, log_report, &reports);
}

static unsigned dawdle(probe *self, const tw_event *event)
{
    sleep_for(2 * LIMIT);
    return TW_TASK_CONTINUE;
}

static void a_slow_call_is_named_on_its_worker_between_its_return_and_its_release(void **state)
{
    const tw_task_fn callback = probe_task(0, 0).fn;

    start_reporting(TW_CLOCK_MONOTONIC, LIMIT);
    for (unsigned i = 1; i <= worker_count; i++) {
        const tw_ns before = real_now();
        const probe *const timer = start_acting(dawdle, 0, 0);

        assert_ends_with(timer, 1, 0);
        assert_int_equal(reports.ended, i);
        assert_true(reports.call.callback == (void (*)(void))callback);
        assert_ptr_equal(reports.call.data, timer);
        assert_int_equal(reports.call.id, timer->id);
        assert_in_range(reports.call.took, LIMIT, real_now() - before);
        assert_true(same_thread(reports.thread, timer->thread));
        assert_int_equal(reports.returns_before, 1);
        assert_int_equal(reports.releases_before, 0);
    }
}

static void a_call_under_the_threshold_is_not_reported(void **state)
{
    start_reporting(TW_CLOCK_MONOTONIC, AN_HOUR);
    assert_ends_with(start_acting(dawdle, 0, 0), 1, 0);
    assert_int_equal(reports.begun, 0);
}

static void the_threshold_is_real_time_on_the_manual_clock_too(void **state)
{
    start_reporting(TW_CLOCK_MANUAL, LIMIT);
    start_acting(dawdle, TW_MS(1), TW_MS(1));
    advance(TW_MS(3));
    assert_int_equal(reports.ended, 3);
}

static void the_last_call_of_a_shutdown_is_reported_too(void **state)
{
    start_reporting(TW_CLOCK_MONOTONIC, 0);
    start(AN_HOUR, 0);
    finish_shutdown(TW_SHUTDOWN_ABORT);
    assert_int_equal(reports.ended, 1);
}

static int remove_hook(void *unused)
{
    tw_manager_on_slow(manager, 0, NULL, NULL);
    return (int)reports.ended;
}

static void a_hook_that_is_removed_during_a_call_does_not_hear_of_it(void **state)
{
    start_reporting(TW_CLOCK_MONOTONIC, 0);

    const probe *const timer = start_held(0);

    remove_hook(NULL);
    open_gate();
    assert_ends_with(timer, 1, 0);
    assert_ends_with(start(0, 0), 1, 0);
    assert_int_equal(reports.begun, 0);
}

static void removing_a_hook_waits_until_it_is_not_running(void **state)
{
    start_reporting(TW_CLOCK_MONOTONIC, 0);
    reports.waits_at_gate = true;
    start(0, 0);
    await_count(&reports.begun, 1);

    side_call *const remover = call_aside(remove_hook, NULL);

    assert_still_waiting(remover);
    open_gate();
    assert_int_equal(result_of(remover), 1);
}

static void cancel_culprit_and_remove_hook(const tw_slow_call *call, void *context)
{
    probe *const timer = call->data;

    timer->answers[0] = tw_manager_cancel(manager, call->id);
    remove_hook(NULL);
    reports.ended++;
}

static void the_hook_may_cancel_the_slow_timer_and_remove_itself(void **state)
{
    start_reporting(TW_CLOCK_MANUAL, 0);
    tw_manager_on_slow(manager, 0, cancel_culprit_and_remove_hook, NULL);

    const probe *const culprit = start(TW_MS(1), TW_MS(1));
    const probe *const next = start(TW_MS(2), 0);

    advance(TW_MS(10));
    assert_ends_with(culprit, 1, 0);
    assert_ends_with(next, 1, 0);
    assert_int_equal(culprit->answers[0], TW_CANCEL_RUNNING);
    assert_int_equal(reports.ended, 1);
}

static atomic_uint releases_stuck;

static void get_stuck_in_release(void *unused)
{
    releases_stuck++;
    wait_at_gate();
}

static void a_callback_and_a_release_that_are_stuck_can_be_named(void **state)
{
    const tw_task task = {.delay = AN_HOUR,
                          .fn = do_nothing,
                          .data = &releases_stuck,
                          .release = get_stuck_in_release,
                          .flags = TW_FLAG_RELEASE_ON_WORKER};
    tw_slow_call calls[2] = {0};
    tw_id id;

    start_real(2);
    assert_int_equal(tw_manager_running(manager, calls, 2), 0);

    const tw_ns began = real_now();
    const probe *const held = start_held(0);

    sleep_for(A_WHILE);
    assert_int_equal(tw_manager_running(manager, calls, 2), 1);
    assert_int_equal(calls[0].id, held->id);
    assert_ptr_equal(calls[0].data, held);
    assert_in_range(calls[0].took, A_WHILE / 2, 2 * (real_now() - began));
    if (worker_count == 1)
        return;

    assert_int_equal(tw_manager_submit(manager, &task, 1, &id), 0);
    assert_int_equal(tw_manager_cancel(manager, id), TW_CANCEL_OK);
    await_count(&releases_stuck, 1);
    assert_int_equal(tw_manager_running(manager, calls, 1), 2);
    assert_int_equal(calls[1].id, 0);
    assert_int_equal(tw_manager_running(manager, calls, 2), 2);
    assert_true(calls[1].callback == (void (*)(void))get_stuck_in_release);
    assert_ptr_equal(calls[1].data, &releases_stuck);
    assert_int_equal(calls[1].id, id);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(a_slow_call_is_named_on_its_worker_between_its_return_and_its_release),
        manager_test(a_call_under_the_threshold_is_not_reported),
        manager_test(the_threshold_is_real_time_on_the_manual_clock_too),
        manager_test(the_last_call_of_a_shutdown_is_reported_too),
        manager_test(a_hook_that_is_removed_during_a_call_does_not_hear_of_it),
        manager_test(removing_a_hook_waits_until_it_is_not_running),
        manager_test(the_hook_may_cancel_the_slow_timer_and_remove_itself),
        manager_test(a_callback_and_a_release_that_are_stuck_can_be_named),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
