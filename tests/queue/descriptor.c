/* The descriptor, on the real clocks and across a fork. Upper bounds only catch hangs. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"
#include "support/clock.h"

enum { PATIENCE_MS = 20000 };

static bool is_readable(tw_queue *queue, int timeout_ms)
{
    struct pollfd watched = {.fd = tw_queue_fd(queue), .events = POLLIN};

    return poll(&watched, 1, timeout_ms) == 1;
}

static void run_until_empty(tw_queue *queue)
{
    while (tw_queue_count(queue) > 0) {
        assert_true(is_readable(queue, PATIENCE_MS));
        tw_queue_run(queue);
    }
}

TEST(timer_comes_through_the_descriptor_on_each_clock)
{
    static const clockid_t ids[] = {CLOCK_MONOTONIC, CLOCK_BOOTTIME, CLOCK_REALTIME};
    static const tw_clock clocks[] = {TW_CLOCK_MONOTONIC, TW_CLOCK_BOOTTIME, TW_CLOCK_WALL};

    for (size_t i = 0; i < ARRAY_LENGTH(clocks); i++) {
        tw_queue *const queue = open_queue_on(clocks[i]);
        const tw_ns deadline = read_clock(ids[i]) + TW_MS(10);

        start_probe_at(queue, deadline, 0);
        run_until_empty(queue);
        assert_at_least(read_clock(ids[i]), deadline);
        assert_false(is_readable(queue, 5));
    }
}

TEST(descriptor_is_readable_until_a_pass_drains_it)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MONOTONIC);
    probe *const far = start_probe(queue, TW_NEVER / 2, 0);

    assert_true(fcntl(tw_queue_fd(queue), F_GETFD) & FD_CLOEXEC);
    assert_false(is_readable(queue, 5));

    start_probe(queue, 0, 0);
    assert_true(is_readable(queue, PATIENCE_MS));
    assert_int_equal(tw_queue_run(queue), 1);
    assert_false(is_readable(queue, 5));

    tw_timer_extend(queue, &far->timer, TW_MS(1));
    run_until_empty(queue);
    assert_false(is_readable(queue, 5));
}

TEST(edge_triggering_gets_an_event_for_each_budgeted_pass)
{
    tw_queue *const queue = open_queue((tw_queue_options){.budget = 2});
    const int epoll = epoll_create1(EPOLL_CLOEXEC);
    const tw_ns deadline = tw_queue_now(queue) + TW_MS(2);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};

    for (size_t i = 0; i < 9; i++)
        start_probe_at(queue, deadline, 0);
    assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, tw_queue_fd(queue), &event), 0);
    while (tw_queue_count(queue) > 0) {
        assert_int_equal(epoll_wait(epoll, &event, 1, PATIENCE_MS), 1);
        assert_at_most(tw_queue_run(queue), 2);
    }
    close(epoll);
}

static tw_queue *open_queue_with_descriptor(tw_ns delay_of_its_timer)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MONOTONIC);

    start_probe(queue, delay_of_its_timer, 0);
    assert_true(tw_queue_fd(queue) >= 0);
    return queue;
}

/* Runs `check` in a forked child, where cmocka's assertions cannot be used. */
static bool holds_in_child(bool (*check)(tw_queue *queue), tw_queue *queue)
{
    const pid_t child = fork();
    int status = -1;

    if (child == 0) {
        const bool holds = check(queue);

        tw_queue_free(queue);
        _exit(!holds);
    }
    return waitpid(child, &status, 0) == child && status == 0;
}

static bool has_a_timer(tw_queue *queue)
{
    return tw_queue_count(queue) == 1;
}

TEST(child_that_frees_the_queue_does_not_silence_its_parent)
{
    tw_queue *const queue = open_queue_with_descriptor(TW_MS(50));

    assert_true(holds_in_child(has_a_timer, queue));
    run_until_empty(queue);
}

static bool reopens_and_fires(tw_queue *queue)
{
    const int fd = tw_queue_fd(queue);

    if (tw_queue_reopen(queue) != 0 || tw_queue_fd(queue) != fd)
        return false;
    while (tw_queue_count(queue) > 0 && is_readable(queue, PATIENCE_MS))
        tw_queue_run(queue);
    return tw_queue_count(queue) == 0 && fcntl(fd, F_GETFD) == FD_CLOEXEC;
}

static bool closes_the_descriptor_then_reopens_and_fires(tw_queue *queue)
{
    close(tw_queue_fd(queue));
    return reopens_and_fires(queue);
}

TEST(timer_fires_in_a_child_that_reopens_and_in_its_parent)
{
    tw_queue *const queue = open_queue_with_descriptor(TW_MS(20));

    assert_true(holds_in_child(reopens_and_fires, queue));
    assert_true(holds_in_child(closes_the_descriptor_then_reopens_and_fires, queue));
    run_until_empty(queue);
}

TEST(reopen_that_fails_keeps_the_descriptor)
{
    tw_queue *const queue = open_queue_with_descriptor(TW_MS(1));
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), 0);

    const int error = tw_queue_reopen(queue);

    setrlimit(RLIMIT_NOFILE, &limit);
    assert_int_equal(error, -EMFILE);
    run_until_empty(queue);
}

static bool leaves_closed_standard_streams_closed(tw_queue *queue)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        close(fd);
    if (tw_queue_fd(queue) <= STDERR_FILENO || !reopens_and_fires(queue))
        return false;
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) != -1)
            return false;
    }
    return true;
}

TEST(descriptor_is_never_a_standard_stream)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MONOTONIC);

    start_probe(queue, TW_MS(1), 0);
    assert_int_equal(tw_queue_reopen(queue), 0);
    assert_true(holds_in_child(leaves_closed_standard_streams_closed, queue));
}

static bool starts_a_short_timer(tw_queue *queue)
{
    start_probe(queue, TW_MS(1), 0);
    return true;
}

TEST(timer_that_a_child_starts_costs_its_parent_one_wake_up)
{
    tw_queue *const queue = open_queue_with_descriptor(TW_SEC(3600));

    assert_true(holds_in_child(starts_a_short_timer, queue));
    assert_true(is_readable(queue, PATIENCE_MS));
    assert_int_equal(tw_queue_run(queue), 0);
    assert_false(is_readable(queue, 5));
}

static int inherited_epoll;

static bool fires_through_the_inherited_epoll_set(tw_queue *queue)
{
    struct epoll_event event;

    starts_a_short_timer(queue);
    while (tw_queue_count(queue) > 0 && epoll_wait(inherited_epoll, &event, 1, PATIENCE_MS) == 1)
        tw_queue_run(queue);
    return tw_queue_count(queue) == 0;
}

TEST(daemon_can_go_on_with_the_descriptor_that_it_inherited)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MONOTONIC);
    struct epoll_event event = {.events = EPOLLIN};

    inherited_epoll = epoll_create1(EPOLL_CLOEXEC);
    assert_int_equal(epoll_ctl(inherited_epoll, EPOLL_CTL_ADD, tw_queue_fd(queue), &event), 0);
    assert_true(holds_in_child(fires_through_the_inherited_epoll_set, queue));
    close(inherited_epoll);
}
