/* The rules that polled and attached managers share. Both of their programs have this file. */
#include "users_loop.h"

static void count_start(unsigned worker, struct uv_loop_s *loop, void *data)
{
    counted.calls += tw_manager_worker(manager) == 0;
}

TEST(the_start_hook_has_run_on_the_makers_thread_when_the_manager_is_made)
{
    start_manager((tw_manager_options){.on_worker_start = count_start});
    assert_int_equal(counted.calls, 1);
    assert_int_equal(driver->make(NULL, NULL), -EINVAL);
}

TEST(calls_and_releases_wait_for_the_loop_and_run_on_its_thread)
{
    start_real(1);

    probe *const timers[] = {start(0, 0), start(AN_HOUR, 0), start(AN_HOUR, 0)};

    assert_int_equal(cancel(timers[1]), TW_CANCEL_OK);
    assert_int_equal(on_new_thread(cancel_wait, timers[2]), TW_CANCEL_OK);
    sleep_for(A_WHILE);
    assert_int_equal(current_stats().fired, 0);
    assert_int_equal(current_stats().releases_owed, 2);
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++) {
        run_until(&timers[i]->releases);
        assert_ptr_equal(timers[i]->thread, this_thread());
    }
}

TEST(on_the_loops_thread_a_join_accepts_timers_and_no_call_waits_even_outside_a_callback)
{
    start_manager((tw_manager_options){.on_worker_stop = count_stop});
    start(TW_MS(1), 0);
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER), -EDEADLK);

    const probe *const last = start(TW_MS(2), 0);

    /* The shutdown goes on, and once it has ended there is nothing to wait for. */
    run_to_the_end();
    assert_ends_with(last, 1, 0);
    assert_int_equal(counted.stop_hooks, 1);
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, TW_NEVER), 0);
}

static unsigned try_to_advance(probe *self, const tw_event *event)
{
    self->answers[0] = tw_manager_advance(manager, AN_HOUR);
    return TW_TASK_SLOW;
}

TEST(on_the_loops_thread_an_advance_makes_the_calls_itself)
{
    start_manual(1);

    const probe *const periodic = start_acting(try_to_advance, TW_MS(10), TW_MS(10));
    const probe *const cancelled = start(TW_MS(1), 0);

    assert_int_equal(cancel(cancelled), TW_CANCEL_OK);
    advance(TW_MS(35));
    assert_int_equal(tw_manager_now(manager), TW_MS(35));
    assert_int_equal(cancelled->releases, 1);
    assert_int_equal(periodic->expiries, 3);
    assert_int_equal(periodic->log[2].time, TW_MS(30));
    assert_int_equal(periodic->answers[0], -EDEADLK);
    assert_ptr_equal(periodic->thread, this_thread());

    begin_shutdown(TW_SHUTDOWN_ABORT);
    advance(TW_SEC(1));
    assert_ends_with(periodic, 3, 1);
    advance(TW_SEC(1));
}

static int run_once(void *unused)
{
    return run_loop_once();
}

static int run_until_the_end(void *unused)
{
    while (run_loop_once())
        sleep_for(TW_MS(1));
    return 0;
}

/* No timer is due when the loop moves, so the manager has to notice that with no call to make. */
TEST(the_worker_is_the_maker_and_then_whichever_thread_last_ran_the_loop)
{
    start_manual(1);
    assert_int_equal(tw_manager_worker(manager), 0);
    on_new_thread(run_once, NULL);
    assert_int_equal(tw_manager_worker(manager), -ENOENT);
    run_once(NULL);
    assert_int_equal(tw_manager_worker(manager), 0);

    const probe *const timer = start(TW_MS(1), 0);

    call_aside(run_until_the_end, NULL);
    assert_eventually(tw_manager_worker(manager) == -ENOENT);
    advance(TW_MS(1));
    assert_ends_with(timer, 1, 0);
    assert_ptr_not_equal(timer->thread, this_thread());
    finish_shutdown(TW_SHUTDOWN_JOIN);
}
