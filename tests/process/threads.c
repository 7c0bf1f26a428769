/* Threads that are cancelled while they use the library. */
#include <signal.h>

#include "runner.h"

static void (*planned_call)(void);
static atomic_bool has_returned;

static void *call_with_a_cancellation_pending(void *unused)
{
    pthread_cancel(pthread_self());
    planned_call();
    has_returned = true;
    pthread_testcancel();
    return NULL;
}

static pthread_t start_cancelled_call(void (*call)(void))
{
    planned_call = call;
    return start_thread(call_with_a_cancellation_pending, NULL);
}

static void assert_cancelled_after_returning(pthread_t thread)
{
    void *result = NULL;

    pthread_join(thread, &result);
    assert_ptr_equal(result, PTHREAD_CANCELED);
    assert_true(has_returned);
}

static atomic_uint gate;

static void shut_down(void)
{
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, PATIENCE), 0);
}

static unsigned wait_at_gate(const tw_event *event, void *data)
{
    await_count(&gate, 1);
    return TW_TASK_DONE;
}

TEST(a_shutdown_is_no_cancellation_point)
{
    make_manager();
    start_task(0, wait_at_gate);

    const pthread_t thread = start_cancelled_call(shut_down);

    sleep_for(A_WHILE);
    gate++;
    assert_cancelled_after_returning(thread);
    free_manager();
}

static tw_id shared_id;

static void reset_until_the_gate_opens(void)
{
    while (gate == 0)
        assert_int_equal(tw_manager_reset(manager, shared_id, AN_HOUR), 0);
}

static void *keep_resetting(void *unused)
{
    reset_until_the_gate_opens();
    return NULL;
}

static atomic_uint stalls;

static void stall(int signal)
{
    sleep_for(TW_MS(1));
    stalls++;
}

/* Some of the signals stall a thread that holds the timer's lock, and then the other must nap. */
TAGGED_TEST(nor_is_the_wait_for_a_lock_whose_holder_has_stalled, POLLED)
{
    assert_int_equal(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = stall}, NULL), 0);
    make_manager();
    shared_id = start_task(AN_HOUR, count_call);

    const pthread_t holder = start_thread(keep_resetting, NULL);
    const pthread_t waiter = start_cancelled_call(reset_until_the_gate_opens);

    for (unsigned signals = 1; signals <= 30; signals++) {
        pthread_kill(holder, SIGUSR1);
        await_count(&stalls, signals);
    }
    gate++;
    pthread_join(holder, NULL);
    assert_cancelled_after_returning(waiter);
    free_manager();
}

/* Waiting for workers, closing descriptors and waking a loop are cancellation points underneath. */
static void use_everything(void)
{
    make_manager();
    if (driver == POLLED)
        drive_once();
    assert_int_equal(tw_manager_cancel(manager, start_task(AN_HOUR, count_call)), TW_CANCEL_OK);
    assert_int_equal(tw_manager_reset(manager, start_task(AN_HOUR, count_call), 0), 0);
    if (driver == POLLED)
        drive_once();
    free_manager();

    if (driver == ATTACHED) {
        attach_queue();
        tw_queue_fd(queue);
        tw_timer_start(queue, &timers[0], 0, 0);
        assert_int_equal(tw_queue_reopen(queue), 0);
        close_every_handle(&loop);
        free_queue();
    }
}

TAGGED_TEST(no_call_acts_on_a_pending_cancellation, ANY_DRIVER)
{
    assert_cancelled_after_returning(start_cancelled_call(use_everything));
    if (driver == ATTACHED)
        finish_loop();
    assert_int_equal(releases, 2);
}
