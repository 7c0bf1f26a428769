/* What only a polled manager does. The test's thread is its loop, and this program has no libuv. */
#include <limits.h>

#include "users_loop.h"

static const manager_driver on_this_thread = {"polled", true, tw_manager_new_polled,
                                              tw_manager_free};

const manager_driver *driver = &on_this_thread;

TEST_FIXTURE(NULL, finish_test)

bool run_loop_once(void)
{
    return tw_manager_run(manager) != -ESHUTDOWN;
}

TEST(a_run_returns_its_number_of_callbacks_and_they_have_no_loop)
{
    start_real(1);
    assert_int_equal(tw_manager_run(manager), 0);

    const probe *const timers[] = {start(0, 0), start(0, 0), start(0, 0), start(AN_HOUR, 0)};
    int calls = 0;

    assert_int_equal(start_and_cancel(count_release, 0), 0);
    while (timers[2]->releases + counted.releases < 2)
        calls += tw_manager_run(manager);
    assert_int_equal(calls, 3);
    assert_null(timers[0]->log[0].event.loop);
}

static int run_here(void *unused)
{
    return tw_manager_run(manager);
}

static unsigned try_to_run(probe *self, const tw_event *event)
{
    self->answers[0] = run_here(NULL);
    self->answers[1] = on_new_thread(run_here, NULL);
    expect(tw_manager_worker(manager) == 0, "a run that was refused changed the worker");
    return TW_TASK_CONTINUE;
}

TEST(a_run_during_another_or_during_an_advance_is_refused_on_any_thread)
{
    static const tw_clock clocks[] = {TW_CLOCK_MONOTONIC, TW_CLOCK_MANUAL};

    for (size_t i = 0; i < ARRAY_LENGTH(clocks); i++) {
        start_manager((tw_manager_options){.clock = clocks[i]});

        const probe *const timer = start_acting(try_to_run, 0, 0);

        if (clocks[i] == TW_CLOCK_MANUAL)
            advance(0);
        run_until(&timer->releases);
        assert_int_equal(timer->answers[0], -EBUSY);
        assert_int_equal(timer->answers[1], -EBUSY);
        finish_round();
    }
}

TEST(every_run_from_the_one_that_ends_a_shutdown_on_says_so)
{
    start_manager((tw_manager_options){.on_worker_stop = count_stop});

    const probe *const timer = start(AN_HOUR, 0);

    begin_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(tw_manager_run(manager), 0);
    assert_int_equal(reset(timer, 0), 0);
    while (tw_manager_run(manager) != -ESHUTDOWN)
        assert_int_equal(counted.stop_hooks, 0);
    assert_int_equal(timer->releases, 1);
    assert_int_equal(tw_manager_run(manager), -ESHUTDOWN);
    assert_int_equal(counted.stop_hooks, 1);
}

static unsigned say_slow(const tw_event *event, void *data)
{
    counted.calls++;
    return TW_TASK_SLOW;
}

static const tw_task slow_task = {.fn = say_slow, .release = count_release};

static int free_here(void *unused)
{
    tw_manager_free(manager);
    return 0;
}

static unsigned free_in_callback(const tw_event *event, void *data)
{
    free_here(NULL);
    expect(counted.calls == 0, "a free in a callback made calls itself");
    return TW_TASK_SLOW;
}

static void expect_no_report(const tw_slow_call *call, void *context)
{
    expect(false, "the hook for slow calls outlived the free");
}

TEST(a_free_on_any_thread_or_else_the_run_that_it_is_in_makes_all_last_calls_and_releases)
{
    enum { HERE, ON_ANOTHER_THREAD, IN_A_RUN, IN_AN_ADVANCE };

    for (int where = HERE; where <= IN_AN_ADVANCE; where++) {
        start_manager((tw_manager_options){.clock = where == IN_AN_ADVANCE ? TW_CLOCK_MANUAL
                                                                           : TW_CLOCK_MONOTONIC,
                                           .on_worker_stop = count_stop});
        start_copies((tw_task){.fn = free_in_callback}, where >= IN_A_RUN, NULL);
        tw_manager_on_slow(manager, 0, expect_no_report, NULL);
        start_copies(slow_task, 3000, NULL);
        assert_int_equal(start_and_cancel(count_release, 0), 0);
        if (where == HERE)
            free_here(NULL);
        else if (where == ON_ANOTHER_THREAD)
            on_new_thread(free_here, NULL);
        else if (where == IN_A_RUN)
            assert_int_equal(tw_manager_run(manager), -ESHUTDOWN);
        else
            advance(TW_MS(1));
        manager = NULL;
        assert_int_equal(counted.calls, 3000);
        assert_int_equal(counted.releases, 3001);
        assert_int_equal(counted.stop_hooks, 1);
        finish_round();
    }
}

TEST(the_timeout_is_the_time_to_the_next_work)
{
    start_real(1);
    assert_int_equal(tw_manager_timeout_ms(manager), -1);

    const probe *const timer = start(AN_HOUR * 24 * 1000, 0);

    assert_int_equal(tw_manager_timeout_ms(manager), INT_MAX);

    const tw_ns before = real_now();

    assert_int_equal(reset(timer, TW_SEC(100)), 0);

    const tw_ns timeout = TW_MS(tw_manager_timeout_ms(manager));

    assert_in_range(timeout, TW_SEC(100) - (real_now() - before), TW_SEC(100) + TW_MS(1));
    assert_int_equal(reset(timer, 0), 0);
    assert_int_equal(tw_manager_timeout_ms(manager), 0);
    assert_int_equal(tw_manager_run(manager), 1);
    assert_int_equal(tw_manager_timeout_ms(manager), -1);

    assert_int_equal(start_and_cancel(count_release, 0), 0);
    assert_in_range(tw_manager_timeout_ms(manager), 0, 2);
}

static atomic_uint wakes;

static void count_wake(void *count)
{
    ++*(atomic_uint *)count;
}

/* Returns whether the hook has been called since the last time, and goes round as a loop would. */
static bool was_woken(void)
{
    const bool woken = atomic_exchange(&wakes, 0) > 0;

    tw_manager_run(manager);
    tw_manager_timeout_ms(manager);
    assert_int_equal(wakes, 0);
    return woken;
}

static int start_in_a_minute(void *unused)
{
    return tw_manager_schedule(manager, TW_SEC(60), 0, do_nothing, NULL, NULL);
}

static unsigned start_in_a_second(probe *self, const tw_event *event)
{
    self->answers[0] = tw_manager_schedule(manager, TW_SEC(1), 0, do_nothing, NULL, NULL);
    self->answers[1] = on_new_thread(start_in_a_minute, NULL);
    return TW_TASK_CONTINUE;
}

TEST(the_hook_is_called_when_the_timeout_becomes_shorter_but_never_during_a_run)
{
    start_manager((tw_manager_options){.wake = count_wake, .data = &wakes});
    was_woken();

    const probe *const timer = start_acting(start_in_a_second, AN_HOUR, 0);

    assert_true(was_woken());

    const probe *const later = start(2 * AN_HOUR, 0);

    assert_false(was_woken());
    assert_int_equal(on_new_thread(start_in_a_minute, NULL), 0);
    assert_true(was_woken());
    assert_int_equal(reset(timer, 0), 0);
    assert_true(was_woken());
    assert_int_equal(timer->expiries, 1);
    assert_int_equal(cancel(later), TW_CANCEL_OK);
    assert_true(was_woken());
    run_until(&later->releases);
    begin_shutdown(TW_SHUTDOWN_ABORT);
    assert_true(was_woken());
}

#ifdef HAS_TIMERFD

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

static bool is_readable_within(tw_ns time)
{
    struct pollfd watched = {.fd = tw_manager_fd(manager), .events = POLLIN};

    return poll(&watched, 1, (int)(time / TW_MS(1))) == 1;
}

TEST(one_descriptor_tells_of_each_run_that_has_work_under_level_and_edge_triggering)
{
    const int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};

    /* The work comes before the descriptor is made. */
    start_real(1);
    start_copies(slow_task, 5, NULL);

    const int fd = tw_manager_fd(manager);

    assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event), 0);
    while (counted.calls < 5) {
        assert_int_equal(epoll_wait(epoll, &event, 1, (int)(PATIENCE / TW_MS(1))), 1);
        assert_true(is_readable_within(0));
        assert_int_equal(tw_manager_run(manager), 1);
    }
    tw_manager_run(manager);
    start(AN_HOUR, 0);
    assert_false(is_readable_within(A_WHILE));
    assert_int_equal(tw_manager_fd(manager), fd);
    free_manager();
    assert_int_equal(fcntl(fd, F_GETFD), -1);
    close(epoll);
}

/* The hook stands for a run on another thread, which has set the alarm and has yet to return. */
static void take_the_edge_and_be_refused(unsigned worker, struct uv_loop_s *loop, void *epoll)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};

    start(0, 0);
    assert_int_equal(epoll_ctl(*(int *)epoll, EPOLL_CTL_ADD, tw_manager_fd(manager), &event), 0);
    assert_int_equal(epoll_wait(*(int *)epoll, &event, 1, (int)(PATIENCE / TW_MS(1))), 1);
    assert_int_equal(on_new_thread(run_here, NULL), -EBUSY);
}

TEST(a_run_that_is_refused_does_not_use_up_an_edge)
{
    int epoll = epoll_create1(0);

    start_manager(
        (tw_manager_options){.on_worker_start = take_the_edge_and_be_refused, .data = &epoll});
    assert_int_equal(epoll_wait(epoll, &(struct epoll_event){0}, 1, 5000), 1);
    assert_int_equal(tw_manager_run(manager), 1);
    close(epoll);
}

TEST(on_the_manual_clock_the_descriptor_tells_of_releases_but_not_of_timers)
{
    start_manual(1);
    start(0, 0);
    assert_false(is_readable_within(A_WHILE));
    assert_int_equal(tw_manager_timeout_ms(manager), -1);
    assert_int_equal(start_and_cancel(count_release, 0), 0);
    assert_true(is_readable_within(PATIENCE));
    assert_int_equal(tw_manager_run(manager), 0);
    assert_int_equal(counted.releases, 1);
}

#else

TEST(there_is_no_descriptor_without_a_timerfd)
{
    start_real(1);
    assert_int_equal(tw_manager_fd(manager), -ENOTSUP);
}

#endif
