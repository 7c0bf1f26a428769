/* Forking a process whose loop has a queue on it. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "runner.h"
#include "uv/neighbours.h"

static void assert_timer_fires(void)
{
    run_until(&timer_calls, 1);
    free_queue();
    finish_loop();
}

/* Once the loop has run, its descriptors are in its epoll set, which a child shares. */
static void assert_parent_survives(void (*child)(void))
{
    for (int after_a_run = 0; after_a_run <= 1; after_a_run++) {
        open_loop();
        attach_queue();
        tw_timer_start(queue, &timers[0], AN_HOUR, 0);
        if (after_a_run)
            iterate();
        tw_timer_start(queue, &timers[0], A_WHILE, 0);
        in_child(child);
        assert_timer_fires();
    }
}

static void fork_loop(void)
{
    assert_int_equal(uv_loop_fork(&loop), 0);
}

static void fork_loop_and_fire(void)
{
    fork_loop();
    assert_timer_fires();
}

static void reopen_and_fire(void)
{
    fork_loop();
    assert_int_equal(tw_queue_reopen(queue), 0);
    assert_timer_fires();
}

TEST(a_child_that_runs_the_loop_does_not_silence_its_parent)
{
    assert_parent_survives(fork_loop_and_fire);
    assert_parent_survives(reopen_and_fire);
}

static void cancel_timer(void)
{
    tw_timer_start(queue, &timers[0], 0, 0);
    tw_timer_cancel(queue, &timers[0]);
}

static void free_queue_and_loop(void)
{
    fork_loop();
    free_queue();
    finish_loop();
    assert_int_equal(timer_calls, 0);
}

static void free_before_detaching(void)
{
    tw_queue_free(queue);
    detach();
}

TEST(a_child_that_detaches_and_frees_does_not_silence_its_parent)
{
    assert_parent_survives(cancel_timer);
    assert_parent_survives(free_queue);
    assert_parent_survives(free_before_detaching);
    assert_parent_survives(free_queue_and_loop);
}

static void limit_descriptors(rlim_t most)
{
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, 128}), 0);
}

static void fire_with_no_free_descriptor(void)
{
    fork_loop();
    limit_descriptors(0);
    assert_timer_fires();
}

TEST(a_child_with_no_free_descriptor_does_not_silence_its_parent)
{
    assert_parent_survives(fire_with_no_free_descriptor);
}

static void start_timer_and_fire(void)
{
    tw_timer_start(queue, &timers[0], A_WHILE, 0);
    assert_timer_fires();
}

/* The parent uses its loop no more, as if it had exited, and its timerfd stays quiet. */
TEST(a_daemon_can_go_on_with_the_loop_that_it_inherited)
{
    open_loop();
    attach_queue();
    tw_timer_start(queue, &timers[0], AN_HOUR, 0);
    iterate();
    in_child(start_timer_and_fire);
}

/* Only the child returns from this. Its parent ends with its status. */
static void go_on_in_a_child(void)
{
    const pid_t child = fork();
    int status = 0;

    if (child != 0)
        _exit(waitpid(child, &status, 0) == child && status == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fork_loop();
}

static void inherit_queue_with_no_free_descriptor(void)
{
    attach_queue();
    tw_timer_start(queue, &timers[0], TW_MS(2), 0);
    go_on_in_a_child();
    limit_descriptors(0);
    run_until(&timer_calls, 1);
    limit_descriptors(128);
}

static void inherit_manager(void)
{
    driver = ATTACHED;
    make_manager();
    iterate();
    go_on_in_a_child();
    iterate();
}

TEST(a_guest_that_gives_up_its_parents_descriptor_silences_no_neighbour)
{
    assert_neighbours_are_spared(inherit_queue_with_no_free_descriptor, free_queue);
    assert_neighbours_are_spared(inherit_manager, free_manager);

    /* An inherited manager gives no memory back, which LeakSanitizer would report at exit(). */
    _exit(0);
}
