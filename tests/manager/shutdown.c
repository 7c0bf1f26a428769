/* The shutdown call itself: refusing, waiting, timing out, and who may make it. */
#include "harness.h"

TEST(every_known_mode_refuses_timers_from_other_threads)
{
    start_manual(2);
    assert_int_equal(tw_manager_shutdown(manager, (tw_shutdown)3, 0), -EINVAL);
    start(0, AN_HOUR);
    advance(0);
    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_ABORT; mode++) {
        const tw_task batch[] = {probe_task(0, 0), probe_task(0, 0)};

        begin_shutdown(mode);
        assert_int_equal(try_submit(batch[0]), -ESHUTDOWN);
        assert_int_equal(tw_manager_submit(manager, batch, 2, NULL), -ESHUTDOWN);
    }
    finish_shutdown(TW_SHUTDOWN_ABORT);
    assert_int_equal(current_stats().refused, 3 * 3);
}

static int ask_which_worker(void *unused)
{
    return tw_manager_worker(manager);
}

TEST(after_a_join_on_the_real_clock_no_timer_and_no_worker_is_left_to_wait_for)
{
    start_real(4);

    const probe *const timer = start(A_WHILE, 0);

    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER), 0);
    assert_int_equal(timer->expiries + timer->releases, 2);
    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_ABORT; mode++)
        assert_int_equal(tw_manager_shutdown(manager, mode, 1), 0);

    /* A new thread tends to be given the identity of the last one that was joined. */
    assert_int_equal(on_new_thread(ask_which_worker, NULL), -ENOENT);
}

TEST(a_stuck_callback_makes_shutdown_time_out_and_not_hang)
{
    start_real(2);

    const probe *const timers[] = {start_held(0), start(AN_HOUR, 0), start(AN_HOUR, 0)};
    const tw_ns before = real_now();

    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, A_WHILE), -ETIMEDOUT);
    assert_in_range(real_now() - before, A_WHILE, PATIENCE / 2);
    open_gate();
    finish_shutdown(TW_SHUTDOWN_ABORT);
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++)
        assert_int_equal(timers[i]->releases, 1);
}

static int join_with_huge_timeout(void *number)
{
    static const tw_ns timeouts[] = {TW_NEVER, TW_NEVER - 1, TW_NEVER / 2, TW_SEC(UINT32_MAX)};

    return tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, timeouts[(uintptr_t)number]);
}

TEST(each_waiter_has_its_own_timeout_in_real_time_and_an_abort_frees_them_all)
{
    start_manual(2);

    const probe *const timer = start(TW_MS(1), 0);
    const tw_ns before = real_now();

    start_threads(4, join_with_huge_timeout);
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, 2 * A_WHILE), -ETIMEDOUT);
    assert_at_least(real_now() - before, 2 * A_WHILE);
    finish_shutdown(TW_SHUTDOWN_ABORT);
    assert_threads_return(0);
    assert_ends_with(timer, 0, 1);
}

static unsigned begin_and_then_wait(probe *self, const tw_event *event)
{
    self->answers[0] = tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, 0);
    self->answers[1] = tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, TW_NEVER);
    return TW_TASK_CONTINUE;
}

TEST(a_worker_may_begin_a_shutdown_but_not_wait_for_it)
{
    start_real(2);

    const probe *const bystander = start(AN_HOUR, 0);
    const probe *const caller = start_acting(begin_and_then_wait, 0, 0);

    assert_ends_with(caller, 1, 0);
    assert_int_equal(caller->answers[0], 0);
    assert_int_equal(caller->answers[1], -EDEADLK);
    assert_ends_with(bystander, 0, 1);
}
