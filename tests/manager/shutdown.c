/* The shutdown call itself: refusing, waiting, timing out, and who may make it. */
#include "harness.h"

static int join_for_ever(void *argument)
{
    return tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER);
}

static void every_mode_refuses_timers_from_other_threads(void **state)
{
    start_manual(2);
    start(0, AN_HOUR);
    advance(0);
    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_ABORT; mode++) {
        const tw_task batch[] = {probe_task(0, 0), probe_task(0, 0)};

        begin_shutdown(mode);
        assert_int_equal(try_submit(batch[0]), -ESHUTDOWN);
        assert_int_equal(tw_manager_submit(manager, batch, 2, NULL), -ESHUTDOWN);
    }
}

static void an_unknown_mode_begins_nothing(void **state)
{
    start_real(1);
    assert_int_equal(tw_manager_shutdown(manager, (tw_shutdown)(TW_SHUTDOWN_ABORT + 1), 0),
                     -EINVAL);
    assert_ends_with(start(0, 0), 1, 0);
}

static void join_waits_for_timers_on_the_real_clock(void **state)
{
    start_real(2);

    const probe *const timer = start(TW_MS(30), 0);

    assert_int_equal(join_for_ever(NULL), 0);
    assert_int_equal(timer->expiries, 1);
    assert_int_equal(timer->releases, 1);
}

static void shutting_down_again_succeeds(void **state)
{
    start_real(2);
    finish_shutdown(TW_SHUTDOWN_STOP);
    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_ABORT; mode++) {
        begin_shutdown(mode);
        assert_int_equal(tw_manager_shutdown(manager, mode, 1), 0);
    }
}

/* A new thread tends to be given the identity of the last one that was joined. */
static void a_later_thread_is_not_mistaken_for_a_worker(void **state)
{
    start_real(4);
    finish_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(result_of(call_aside(join_for_ever, NULL)), 0);
}

static void a_stuck_callback_makes_shutdown_time_out_and_not_hang(void **state)
{
    start_real(2);

    const probe *const timers[] = {start_held(0), start(AN_HOUR, 0), start(AN_HOUR, 0)};
    const tw_ns before = real_now();

    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, TW_MS(100)), -ETIMEDOUT);
    assert_in_range(real_now() - before, TW_MS(100), TW_SEC(5));
    assert_int_equal(try_submit(probe_task(0, 0)), -ESHUTDOWN);
    open_gate();
    finish_shutdown(TW_SHUTDOWN_ABORT);
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++)
        assert_int_equal(timers[i]->releases, 1);
}

static void the_timeout_is_real_time_on_the_manual_clock_too(void **state)
{
    start_manual(1);
    start(TW_MS(1), 0);

    const tw_ns before = real_now();

    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, A_WHILE), -ETIMEDOUT);
    assert_at_least(real_now() - before, A_WHILE);
    assert_int_equal(tw_manager_now(manager), 0);
}

static int join_with_timeout(void *timeout)
{
    return tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, *(const tw_ns *)timeout);
}

static void a_huge_timeout_does_not_wrap(void **state)
{
    static tw_ns timeouts[] = {TW_NEVER - 1, TW_NEVER / 2, TW_SEC(UINT32_MAX)};
    side_call *waiters[ARRAY_LENGTH(timeouts)];

    start_manual(1);
    start(TW_MS(1), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(timeouts); i++) {
        waiters[i] = call_aside(join_with_timeout, &timeouts[i]);
        assert_still_waiting(waiters[i]);
    }
    advance(TW_MS(1));
    for (size_t i = 0; i < ARRAY_LENGTH(timeouts); i++)
        assert_int_equal(result_of(waiters[i]), 0);
}

static void an_abort_frees_every_thread_that_waits_in_a_join(void **state)
{
    side_call *waiters[4];

    start_real(2);

    const probe *const timer = start(AN_HOUR, 0);

    for (size_t i = 0; i < ARRAY_LENGTH(waiters); i++)
        waiters[i] = call_aside(join_for_ever, NULL);
    assert_still_waiting(waiters[0]);
    finish_shutdown(TW_SHUTDOWN_ABORT);
    for (size_t i = 0; i < ARRAY_LENGTH(waiters); i++)
        assert_int_equal(result_of(waiters[i]), 0);
    assert_ends_with(timer, 0, 1);
}

static void one_waiter_does_not_delay_the_timeout_of_another(void **state)
{
    start_real(1);
    start(AN_HOUR, 0);
    assert_still_waiting(call_aside(join_for_ever, NULL));
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, A_WHILE), -ETIMEDOUT);
}

static unsigned begin_and_then_wait(probe *self, const tw_event *event)
{
    self->answers[0] = tw_manager_shutdown(event->manager, TW_SHUTDOWN_JOIN, 0);
    self->answers[1] = tw_manager_shutdown(event->manager, TW_SHUTDOWN_ABORT, TW_NEVER);
    return TW_TASK_CONTINUE;
}

static void a_worker_may_begin_a_shutdown_but_not_wait_for_it(void **state)
{
    start_real(2);

    const probe *const bystander = start(AN_HOUR, 0);
    const probe *const caller = start_acting(begin_and_then_wait, 0, 0);

    assert_ends_with(caller, 1, 0);
    assert_int_equal(caller->answers[0], 0);
    assert_int_equal(caller->answers[1], -EDEADLK);
    assert_ends_with(bystander, 0, 1);
}

static void wait_from_hook(unsigned worker, struct uv_loop_s *loop, void *data)
{
    atomic_uint *const refusals = data;

    *refusals += tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER) == -EDEADLK;
    *refusals += tw_manager_advance(manager, 1) == -EDEADLK;
}

static void hooks_count_as_workers_and_may_shut_down(void **state)
{
    static atomic_uint refusals;

    start_manager((tw_manager_options){.workers = 3,
                                       .clock = TW_CLOCK_MANUAL,
                                       .on_worker_start = wait_from_hook,
                                       .on_worker_stop = wait_from_hook,
                                       .data = &refusals});
    await_count(&refusals, worker_count * 2 * 2);
}

static struct {
    int reset;
    int cancel;
    int schedule;
    atomic_uint calls;
} last_call;

static unsigned try_to_go_on(const tw_event *event, void *data)
{
    last_call.reset = tw_manager_reset(event->manager, event->id, 0);
    last_call.schedule = tw_manager_schedule(event->manager, 0, 0, try_to_go_on, NULL, NULL);
    last_call.cancel = tw_manager_cancel(event->manager, event->id);
    last_call.calls++;
    return TW_TASK_CONTINUE;
}

static void the_call_that_a_shutdown_makes_cannot_prolong_it(void **state)
{
    const tw_task task = {
        .delay = AN_HOUR, .period = AN_HOUR, .fn = try_to_go_on, .flags = TW_FLAG_BACKGROUND};

    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_ABORT; mode++) {
        last_call.calls = 0;
        start_real(1);
        assert_int_equal(tw_manager_submit(manager, &task, 1, NULL), 0);
        finish_shutdown(mode);
        assert_int_equal(last_call.calls, 1);
        assert_int_equal(last_call.reset, -ESHUTDOWN);
        assert_int_equal(last_call.schedule, -ESHUTDOWN);
        assert_int_equal(last_call.cancel, TW_CANCEL_RUNNING);
        assert_int_equal(finish_test(state), 0);
    }
}

static const probe *heartbeat;
static atomic_uint beats_at_last_goodbye;

static unsigned say_goodbye_slowly(const tw_event *event, void *data)
{
    sleep_for(TW_MS(2));
    beats_at_last_goodbye = heartbeat->expiries;
    last_call.calls++;
    return TW_TASK_SLOW;
}

static void slow_calls_of_a_stop_do_not_starve_the_timers_that_it_spares(void **state)
{
    last_call.calls = 0;
    start_real(1);
    heartbeat = start_held(TW_MS(1));
    for (int i = 0; i < 20; i++)
        assert_int_equal(tw_manager_schedule(manager, AN_HOUR, 0, say_goodbye_slowly, NULL, NULL),
                         0);
    begin_shutdown(TW_SHUTDOWN_STOP);
    open_gate();
    await_count(&last_call.calls, 20);
    assert_at_least(beats_at_last_goodbye, 10);
}

static void free_aborts_a_manager_that_is_still_running(void **state)
{
    static const probe *timers[5000];

    start_real(2);
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++)
        timers[i] = start(AN_HOUR, i % 3 == 0 ? AN_HOUR : 0);
    free_manager();
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++) {
        assert_int_equal(timers[i]->cancellations, 1);
        assert_int_equal(timers[i]->releases, 1);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(every_mode_refuses_timers_from_other_threads),
        manager_test(an_unknown_mode_begins_nothing),
        manager_test(join_waits_for_timers_on_the_real_clock),
        manager_test(shutting_down_again_succeeds),
        manager_test(a_later_thread_is_not_mistaken_for_a_worker),
        manager_test(a_stuck_callback_makes_shutdown_time_out_and_not_hang),
        manager_test(the_timeout_is_real_time_on_the_manual_clock_too),
        manager_test(a_huge_timeout_does_not_wrap),
        manager_test(an_abort_frees_every_thread_that_waits_in_a_join),
        manager_test(one_waiter_does_not_delay_the_timeout_of_another),
        manager_test(a_worker_may_begin_a_shutdown_but_not_wait_for_it),
        manager_test(hooks_count_as_workers_and_may_shut_down),
        manager_test(the_call_that_a_shutdown_makes_cannot_prolong_it),
        manager_test(slow_calls_of_a_stop_do_not_starve_the_timers_that_it_spares),
        manager_test(free_aborts_a_manager_that_is_still_running),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
