/* Threads that are cancelled, or that end, while they use a manager. */
#include <pthread.h>

#include "guests.h"

static atomic_uint callbacks_held;
static atomic_uint gate;
static atomic_uint calls_begun;
static atomic_uint calls_returned;
static tw_id held_id;

static void wait_at_gate(void)
{
    callbacks_held++;
    await_count(&gate, 1);
}

static unsigned hold_worker(const tw_event *event, void *data)
{
    wait_at_gate();
    return TW_TASK_DONE;
}

static void start_held(void)
{
    start_workers(1);
    held_id = start_task(0, hold_worker);
    await_count(&callbacks_held, 1);
}

static void *call_then_heed_cancellation(void *call)
{
    calls_begun++;
    ((const process_case *)call)->run();
    calls_returned++;
    sleep_for(PATIENCE);
    return NULL;
}

static void assert_cancelled_after_returning(pthread_t thread)
{
    void *result = NULL;

    pthread_join(thread, &result);
    assert_ptr_equal(result, PTHREAD_CANCELED);
    assert_int_equal(calls_returned, 1);
}

/* Cancels a thread whose call is waiting for the gate. */
static void cancel_during(void (*call)(void))
{
    process_case argument = {.run = call};
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, call_then_heed_cancellation, &argument), 0);
    await_count(&calls_begun, 1);
    await_count(&callbacks_held, 1);
    sleep_for(A_WHILE);
    pthread_cancel(thread);
    sleep_for(A_WHILE);
    gate++;
    assert_cancelled_after_returning(thread);
}

static void assert_manager_ends(void)
{
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, PATIENCE), 0);
    free_manager();
}

static void shut_down(void)
{
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER), 0);
}

static void a_shutdown_is_no_cancellation_point(void)
{
    start_held();
    cancel_during(shut_down);
    assert_manager_ends();
}

static void cancel_and_wait(void)
{
    const int result = tw_manager_cancel_wait(manager, held_id);

    /* On a loaded machine the gate may open first. */
    assert_true(result == TW_CANCEL_RUNNING || result == -ENOENT);
}

static void nor_is_cancel_wait(void)
{
    start_held();
    cancel_during(cancel_and_wait);
    start_task(0, count_call);
    assert_manager_ends();
    assert_int_equal(expiries, 1);
}

static void nor_is_free(void)
{
    start_held();
    cancel_during(free_manager);
    assert_int_equal(stops, 1);
}

static void advance(void)
{
    assert_int_equal(tw_manager_advance(manager, TW_SEC(1)), 0);
}

static void nor_is_advance(void)
{
    assert_int_equal(tw_manager_new(&manager, &(tw_manager_options){.clock = TW_CLOCK_MANUAL}), 0);
    start_task(0, hold_worker);
    cancel_during(advance);
    advance();
    assert_int_equal(tw_manager_now(manager), TW_SEC(2));
    assert_manager_ends();
}

static void hold_start(unsigned worker, uv_loop_t *its_loop, void *data)
{
    wait_at_gate();
}

static void make_slowly(void)
{
    const tw_manager_options options = {.on_worker_start = hold_start};

    assert_int_equal(tw_manager_new(&manager, &options), 0);
}

static void nor_is_new(void)
{
    cancel_during(make_slowly);
    assert_manager_ends();
}

static void hold_report(const tw_slow_call *call, void *context)
{
    wait_at_gate();
}

static void remove_slow_hook(void)
{
    tw_manager_on_slow(manager, 0, NULL, NULL);
}

static void nor_is_replacing_the_slow_hook(void)
{
    start_workers(1);
    tw_manager_on_slow(manager, 0, hold_report, NULL);
    start_task(0, count_call);
    await_count(&callbacks_held, 1);
    cancel_during(remove_slow_hook);
    assert_manager_ends();
}

/* Opening and closing descriptors, and waking a loop, are cancellation points underneath. */
static void use_everything_with_a_cancellation_pending(void)
{
    pthread_cancel(pthread_self());
    start_workers(1);
    assert_int_equal(tw_manager_cancel(manager, start_task(AN_HOUR, count_call)), TW_CANCEL_OK);
    assert_int_equal(tw_manager_reset(manager, start_task(AN_HOUR, count_call), 0), 0);
    free_manager();

    attach_manager();
    start_task(0, count_call);
    free_manager();

    attach_queue();
    tw_timer_start(queue, &timer, 0, 0);
    assert_int_equal(tw_queue_reopen(queue), 0);
    free_queue();
}

static void no_call_acts_on_a_pending_cancellation(void)
{
    process_case argument = {.run = use_everything_with_a_cancellation_pending};
    pthread_t thread;

    open_loop();
    assert_int_equal(pthread_create(&thread, NULL, call_then_heed_cancellation, &argument), 0);
    assert_cancelled_after_returning(thread);
    finish_loop();
    assert_int_equal(releases, 3);
}

static void *make_and_start(void *unused)
{
    start_workers(2);
    start_task(A_WHILE, count_call);
    return NULL;
}

static void a_manager_and_its_timers_outlive_the_thread_that_made_them(void)
{
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, make_and_start, NULL), 0);
    pthread_join(thread, NULL);
    assert_manager_ends();
    assert_int_equal(expiries, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        process_test(a_shutdown_is_no_cancellation_point),
        process_test(nor_is_cancel_wait),
        process_test(nor_is_free),
        process_test(nor_is_advance),
        process_test(nor_is_new),
        process_test(nor_is_replacing_the_slow_hook),
        process_test(no_call_acts_on_a_pending_cancellation),
        process_test(a_manager_and_its_timers_outlive_the_thread_that_made_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
