/* Signals on workers: those of the program and its commands, and a profiler's. */
#include <signal.h>
#include <sys/wait.h>

#include "runner.h"

static _Thread_local volatile sig_atomic_t samples_here;

static void take_sample(int signal)
{
    samples_here++;
}

static void make_manager_that_handles(int signal)
{
    assert_int_equal(sigaction(signal, &(struct sigaction){.sa_handler = take_sample}, NULL), 0);
    assert_int_equal(try_manager((tw_manager_options){.workers = 1}), 0);
}

static unsigned use_signals(const tw_event *event, void *data)
{
    const int status = system("kill -TERM $$; exit 7"); /* NOLINT(cert-env33-c) */

    assert_true(WIFSIGNALED(status));
    assert_int_equal(raise(SIGTERM), 0);
    assert_int_equal(samples_here, 1);
    return count_call(event, data);
}

TEST(a_callback_and_its_commands_get_signals_as_on_any_thread)
{
    make_manager_that_handles(SIGTERM);
    start_task(0, use_signals);
    await_count(&expiries, 1);
    free_manager();
}

static unsigned check_mask(const tw_event *event, void *data)
{
    sigset_t mask;

    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    assert_true(sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGUSR2));
    return count_call(event, data);
}

TEST(workers_have_the_signal_mask_of_their_maker)
{
    sigset_t mask;

    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    make_manager_that_handles(SIGUSR2);
    start_task(0, check_mask);
    await_count(&expiries, 1);
    free_manager();
}

static pthread_t worker_thread;
static pthread_t waiting_thread;
static atomic_bool interrupting = true;

static unsigned note_thread(const tw_event *event, void *data)
{
    worker_thread = pthread_self();
    return TW_TASK_DONE;
}

static void *interrupt_both(void *unused)
{
    while (interrupting) {
        pthread_kill(worker_thread, SIGPROF);
        pthread_kill(waiting_thread, SIGPROF);
        sleep_for(TW_US(200));
    }
    return NULL;
}

static unsigned check_not_early(const tw_event *event, void *data)
{
    assert_at_least(real_now(), event->deadline);
    return count_call(event, data);
}

TEST(signals_cut_short_neither_a_timer_nor_a_wait)
{
    make_manager_that_handles(SIGPROF);
    start_task(0, note_thread);
    await_count(&releases, 1);
    waiting_thread = pthread_self();

    const pthread_t interrupter = start_thread(interrupt_both, NULL);
    const tw_ns began = real_now();

    start_task(A_WHILE, check_not_early);
    start_task(AN_HOUR, count_call);
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, 2 * A_WHILE), -ETIMEDOUT);
    assert_at_least(real_now() - began, 2 * A_WHILE);
    await_count(&expiries, 1);
    interrupting = false;
    pthread_join(interrupter, NULL);
    free_manager();
}
