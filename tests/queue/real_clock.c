/* The real clocks, through the descriptor and the timeout. Upper bounds only catch hangs. */
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"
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

static void no_timer_is_early_on_either_clock(void **state)
{
    static probe probes[1000];
    static tw_ns started_at[1000];

    for (int boottime = 0; boottime <= 1; boottime++) {
        const tw_clock clock = boottime ? TW_CLOCK_BOOTTIME : TW_CLOCK_MONOTONIC;
        tw_queue *const queue = new_queue((tw_queue_options){.clock = clock});

        /* Running all the while gives each timer every chance to be early. */
        for (size_t i = 0; i < 1000; i++) {
            probe_init(&probes[i], note_call);
            started_at[i] = read_clock(boottime ? CLOCK_BOOTTIME : CLOCK_MONOTONIC);
            tw_timer_start(queue, &probes[i].timer, TW_MS(1), 0);
            tw_queue_run(queue);
        }
        run_until_empty(queue);
        for (size_t i = 0; i < 1000; i++)
            assert_at_least(probes[i].called_at, started_at[i] + TW_MS(1));
        tw_queue_free(queue);
    }
}

static void delay_counts_from_a_fresh_clock_read(void **state)
{
    tw_queue *const queue = new_queue((tw_queue_options){0});
    probe p;

    probe_init(&p, note_call);
    sleep_for(TW_MS(300));

    const tw_ns started_at = real_now();

    tw_timer_start(queue, &p.timer, TW_MS(200), 0);
    run_until_empty(queue);
    assert_at_least(real_now(), started_at + TW_MS(200));
    tw_queue_free(queue);
}

static void dawdle_then_extend(tw_queue *queue, tw_timer *timer)
{
    sleep_for(TW_MS(300));
    *(tw_ns *)tw_queue_data(queue) = real_now();
    tw_timer_set_callback(timer, note_call);
    tw_timer_extend(queue, timer, TW_MS(200));
}

static void delay_counts_from_the_end_of_a_slow_callback(void **state)
{
    tw_ns started_at = 0;
    tw_queue *const queue = new_queue((tw_queue_options){.data = &started_at});
    probe p;

    probe_init(&p, dawdle_then_extend);
    tw_timer_start(queue, &p.timer, 0, 0);
    run_until_empty(queue);
    assert_at_least(p.called_at, started_at + TW_MS(200));
    assert_at_least(stats_of(queue).slowest_pass, TW_MS(300));
    tw_queue_free(queue);
}

/* A busy machine may sleep past 600 ms, so the counts follow from when the calls came. */
static void stalled_poller_follows_its_policy(void **state)
{
    const tw_ns period = TW_MS(100);
    tw_queue *const queue = new_queue((tw_queue_options){0});
    const tw_ns first = tw_queue_now(queue) + period;
    probe skip;
    probe burst;
    probe delay;
    probe *const by_policy[] = {&skip, &burst, &delay};

    for (int policy = TW_MISSED_SKIP; policy <= TW_MISSED_DELAY; policy++) {
        probe_init(by_policy[policy], note_call);
        tw_timer_set_missed_policy(&by_policy[policy]->timer, (tw_missed)policy);
        tw_timer_start_at(queue, &by_policy[policy]->timer, first, period);
    }
    sleep_for(TW_MS(550));
    assert_int_equal(tw_queue_run(queue), 3);

    assert_in_range(skip.missed, 4, (skip.called_at - first) / period);
    assert_int_equal(tw_timer_deadline(&skip.timer), first + (skip.missed + 1) * period);
    assert_in_range(tw_timer_deadline(&delay.timer), first + TW_MS(550), delay.called_at + period);

    while (tw_queue_run(queue) > 0)
        continue;
    assert_at_least(burst.calls, 5);
    assert_int_equal(tw_timer_deadline(&burst.timer), first + burst.calls * period);
    tw_queue_free(queue);
}

static void short_wait_does_not_spin_a_poll_loop(void **state)
{
    tw_queue *const queue = new_queue((tw_queue_options){.tick = TW_US(1)});
    const tw_ns started_at = real_now();
    probe p;

    probe_init(&p, note_call);
    tw_timer_start(queue, &p.timer, TW_US(900), 0);
    for (int wakeups = 0; wakeups < 12 && p.calls == 0; wakeups++) {
        poll(NULL, 0, tw_queue_timeout_ms(queue));
        tw_queue_run(queue);
    }
    assert_int_equal(p.calls, 1);
    assert_at_least(p.called_at, started_at + TW_US(900));
    tw_queue_free(queue);
}

static void descriptor_is_readable_until_a_pass_drains_it(void **state)
{
    tw_queue *const queue = new_queue((tw_queue_options){0});
    probe near;
    probe far;

    assert_true(fcntl(tw_queue_fd(queue), F_GETFD) & FD_CLOEXEC);
    probe_init(&near, note_call);
    probe_init(&far, note_call);
    tw_timer_start(queue, &far.timer, TW_NEVER / 2, 0);
    assert_false(is_readable(queue, 5));

    tw_timer_start(queue, &near.timer, 0, 0);
    assert_true(is_readable(queue, PATIENCE_MS));
    assert_int_equal(tw_queue_run(queue), 1);
    assert_false(is_readable(queue, 5));

    tw_timer_extend(queue, &far.timer, TW_MS(1));
    run_until_empty(queue);
    assert_false(is_readable(queue, 5));
    tw_queue_free(queue);
}

static void edge_triggering_gets_an_event_for_each_budgeted_pass(void **state)
{
    tw_queue *const queue = new_queue((tw_queue_options){.budget = 2});
    const int epoll = epoll_create1(EPOLL_CLOEXEC);
    const tw_ns deadline = tw_queue_now(queue) + TW_MS(2);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    probe probes[9];

    for (size_t i = 0; i < 9; i++) {
        probe_init(&probes[i], note_call);
        tw_timer_start_at(queue, &probes[i].timer, deadline, 0);
    }
    assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, tw_queue_fd(queue), &event), 0);
    while (tw_queue_count(queue) > 0) {
        assert_int_equal(epoll_wait(epoll, &event, 1, PATIENCE_MS), 1);
        assert_at_most(tw_queue_run(queue), 2);
    }
    close(epoll);
    tw_queue_free(queue);
}

static void child_that_frees_the_queue_does_not_silence_its_parent(void **state)
{
    tw_queue *const queue = new_queue((tw_queue_options){0});
    probe p;

    probe_init(&p, note_call);
    tw_timer_start(queue, &p.timer, TW_MS(50), 0);
    assert_true(tw_queue_fd(queue) >= 0);

    const pid_t child = fork();

    if (child == 0) {
        tw_queue_free(queue);
        _exit(0);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    run_until_empty(queue);
    assert_int_equal(p.calls, 1);
    tw_queue_free(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_timer_is_early_on_either_clock),
        cmocka_unit_test(delay_counts_from_a_fresh_clock_read),
        cmocka_unit_test(delay_counts_from_the_end_of_a_slow_callback),
        cmocka_unit_test(stalled_poller_follows_its_policy),
        cmocka_unit_test(short_wait_does_not_spin_a_poll_loop),
        cmocka_unit_test(descriptor_is_readable_until_a_pass_drains_it),
        cmocka_unit_test(edge_triggering_gets_an_event_for_each_budgeted_pass),
        cmocka_unit_test(child_that_frees_the_queue_does_not_silence_its_parent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
