/* Threads that are cancelled, or that end, while they use a manager. */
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

static atomic_uint workers_held;
static atomic_uint gate;
static tw_id held_id;

static void wait_at_gate(void)
{
    workers_held++;
    await_count(&gate, 1);
}

static unsigned hold_worker(const tw_event *event, void *data)
{
    wait_at_gate();
    return TW_TASK_DONE;
}

static void make_held_manager(void)
{
    make_manager();
    held_id = start_task(0, hold_worker);
    await_count(&workers_held, 1);
}

/* `call` waits for a worker that is at the gate. */
static void assert_waits_to_the_end(void (*call)(void))
{
    const pthread_t thread = start_cancelled_call(call);

    await_count(&workers_held, 1);
    sleep_for(A_WHILE);
    gate++;
    assert_cancelled_after_returning(thread);
    if (call != free_manager)
        free_manager();
    assert_int_equal(stops, worker_count());
}

static void shut_down(void)
{
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, PATIENCE), 0);
}

TEST(a_shutdown_is_no_cancellation_point)
{
    make_held_manager();
    assert_waits_to_the_end(shut_down);
}

static void cancel_and_wait(void)
{
    const int result = tw_manager_cancel_wait(manager, held_id);

    /* On a loaded machine the gate may open first. */
    assert_true(result == TW_CANCEL_RUNNING || result == -ENOENT);
}

TEST(nor_is_cancel_wait)
{
    make_held_manager();
    assert_waits_to_the_end(cancel_and_wait);
}

TEST(nor_is_free)
{
    make_held_manager();
    assert_waits_to_the_end(free_manager);
}

static void hold_start(unsigned worker, uv_loop_t *its_loop, void *data)
{
    wait_at_gate();
}

static void make_slowly(void)
{
    assert_int_equal(try_manager((tw_manager_options){.on_worker_start = hold_start}), 0);
}

TEST(nor_is_new)
{
    assert_waits_to_the_end(make_slowly);
}

static void reset_until_the_gate_opens(void)
{
    while (gate == 0)
        assert_int_equal(tw_manager_reset(manager, held_id, AN_HOUR), 0);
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
    held_id = start_task(AN_HOUR, count_call);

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

/* Opening and closing descriptors, and waking a loop, are cancellation points underneath. */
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

static void *make_and_start(void *unused)
{
    make_manager();
    start_task(A_WHILE, count_call);
    return NULL;
}

TAGGED_TEST(a_manager_and_its_timers_outlive_the_thread_that_made_them, ANY_DRIVER)
{
    pthread_join(start_thread(make_and_start, NULL), NULL);
    drive_until(&expiries, 1);
    end_manager();
    assert_int_equal(stops, worker_count());
}
