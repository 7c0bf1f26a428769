/* The ways in which a process, or a guest's owner, can end while timers are pending. */
#include "runner.h"

static unsigned count_for_ever(const tw_event *event, void *data)
{
    expiries++;
    return TW_TASK_CONTINUE;
}

static void make_busy_manager(tw_manager_options options)
{
    assert_int_equal(try_manager(options), 0);
    for (unsigned i = 0; i < worker_count(); i++)
        assert_int_equal(tw_manager_schedule(manager, 0, TW_US(1), count_for_ever, NULL, NULL), 0);
    if (options.clock != TW_CLOCK_MANUAL)
        drive_until(&expiries, worker_count());
}

static void drive_for_ever(void)
{
    static atomic_uint never;

    drive_until(&never, 1);
}

TAGGED_TEST(a_process_may_exit_without_freeing_anything, ANY_DRIVER)
{
    make_busy_manager((tw_manager_options){0});

    /* LeakSanitizer must find the only pointer to this. */
    assert_int_equal(tw_manager_schedule(manager, AN_HOUR, 0, count_call, malloc(1), NULL), 0);
    if (driver == ATTACHED) {
        attach_queue();
        tw_timer_start(queue, &timers[0], 0, TW_MS(1));
        run_until(&timer_calls, 1);
    }
}

/* How many workers must have stopped when the exit handler's free returns. */
static unsigned stops_expected;

static void free_and_check(void)
{
    free_manager();
    assert_int_equal(stops, stops_expected);
}

static void free_at_exit(unsigned expected)
{
    stops_expected = expected;
    assert_int_equal(atexit(free_and_check), 0);
}

TAGGED_TEST(an_exit_handler_may_free_the_manager, THREADED | POLLED)
{
    make_busy_manager((tw_manager_options){0});
    free_at_exit(worker_count());
}

static void *exit_once_shutting_down(void *unused)
{
    while (tw_manager_schedule(manager, 0, 0, count_call, NULL, NULL) == 0)
        sleep_for(TW_MS(1));
    exit(0);
}

TEST(another_thread_may_exit_while_this_one_waits_in_a_shutdown)
{
    make_busy_manager((tw_manager_options){0});
    free_at_exit(worker_count());
    start_thread(exit_once_shutting_down, NULL);
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER), 0);
    drive_for_ever();
}

static unsigned exit_in_callback(const tw_event *event, void *data)
{
    exit(0);
}

static void exit_in_release(void *data)
{
    exit(0);
}

static void exit_on_first_worker(unsigned worker, uv_loop_t *its_loop, void *data)
{
    if (worker == 0)
        exit(0);
}

/* The handler's free waits for every worker but the one that is exiting. */
static void prepare_to_exit_on_a_worker(tw_manager_options options)
{
    make_busy_manager(options);
    free_at_exit(worker_count() - 1);
}

TAGGED_TEST(a_callback_may_exit_through_a_handler_that_frees_the_manager, ANY_DRIVER)
{
    prepare_to_exit_on_a_worker((tw_manager_options){0});
    start_task(0, exit_in_callback);
    drive_for_ever();
}

TAGGED_TEST(so_may_a_release, ANY_DRIVER)
{
    const tw_task task = {.fn = count_call, .release = exit_in_release};

    prepare_to_exit_on_a_worker((tw_manager_options){0});
    assert_int_equal(tw_manager_submit(manager, &task, 1, NULL), 0);
    drive_for_ever();
}

/* With threads the shutdown must never return. On its own worker it cannot wait. */
static void abort_and_expect_exit(void)
{
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, TW_NEVER), -EDEADLK);
    drive_for_ever();
}

TAGGED_TEST(so_may_the_last_call_of_a_shutdown, ANY_DRIVER)
{
    prepare_to_exit_on_a_worker((tw_manager_options){0});
    start_task(AN_HOUR, exit_in_callback);
    abort_and_expect_exit();
}

TAGGED_TEST(so_may_a_callback_in_an_advance, ANY_DRIVER)
{
    prepare_to_exit_on_a_worker((tw_manager_options){.clock = TW_CLOCK_MANUAL});
    start_task(TW_MS(5), exit_in_callback);
    tw_manager_advance(manager, AN_HOUR);
    fail_msg("the advance did not wait for the callback");
}

TAGGED_TEST(so_may_a_start_hook, ANY_DRIVER)
{
    free_at_exit(worker_count() - 1);
    try_manager((tw_manager_options){.on_worker_start = exit_on_first_worker});
    fail_msg("the manager did not wait for its start hook");
}

TAGGED_TEST(so_may_a_stop_hook, ANY_DRIVER)
{
    make_busy_manager((tw_manager_options){.on_worker_stop = exit_on_first_worker});
    free_at_exit(0);
    abort_and_expect_exit();
}

static void free_in_release(void *data)
{
    free_manager();
    assert_int_equal(stops, worker_count() - 1);
}

/* As when a timer's capture is the last owner of the object that holds the manager. */
static void hand_manager_to_a_timer(void)
{
    const tw_task task = {.delay = TW_MS(1), .fn = count_call, .release = free_in_release};

    make_manager();
    for (unsigned i = 0; i < worker_count(); i++)
        start_task(AN_HOUR, count_call);
    assert_int_equal(tw_manager_submit(manager, &task, 1, NULL), 0);
}

static void assert_all_has_ended(void)
{
    assert_int_equal(cancellations, worker_count());
    assert_int_equal(releases, worker_count());
    assert_int_equal(stops, worker_count());
}

TAGGED_TEST(a_release_may_free_the_manager_and_leaves_nothing_open, ANY_DRIVER)
{
    /* libuv keeps a pipe from its first loop on. */
    if (driver == THREADED)
        open_loop();

    const unsigned open_before = count_descriptors();

    hand_manager_to_a_timer();
    drive_until(&stops, worker_count());
    assert_all_has_ended();
    if (driver == ATTACHED)
        run_until_done();
    while (count_descriptors() != open_before)
        sleep_for(TW_MS(1));
}

TEST(a_process_whose_main_thread_has_gone_ends_with_its_last_worker)
{
    /* The sanitizers need the main thread: to find what cmocka holds, and to end their own. */
    skip_if(UNDER_A_SANITIZER);
    assert_int_equal(atexit(assert_all_has_ended), 0);
    hand_manager_to_a_timer();
    pthread_exit(NULL);
}

static void free_queue_in_timer(tw_queue *its_queue, tw_timer *timer)
{
    timer_calls++;
    free_queue();
}

static void free_queue_in_hook(const tw_slow_call *call, void *context)
{
    assert_non_null(queue);
    free_queue();
}

/* Either the first timer frees the queue, or else the hook that follows it does. */
static void assert_first_call_is_the_last(tw_clock clock, tw_timer_fn first)
{
    const unsigned open_before = count_descriptors();

    timer_calls = 0;
    make_queue(&(tw_queue_options){.clock = clock});
    tw_queue_on_slow(queue, 0, free_queue_in_hook, NULL);
    tw_timer_set_callback(&timers[0], first);
    tw_timer_start(queue, &timers[0], 0, TW_MS(1));
    tw_timer_start(queue, &timers[1], 0, 0);
    if (clock == TW_CLOCK_MANUAL)
        assert_int_equal(tw_queue_advance(queue, AN_HOUR), 0);
    else
        attach();
    run_until_done();
    assert_int_equal(timer_calls, 1);
    assert_false(tw_timer_pending(&timers[0]) || tw_timer_pending(&timers[1]));
    assert_int_equal(count_descriptors(), open_before);
}

TEST(a_callback_that_frees_its_queue_is_the_last)
{
    open_loop();
    assert_first_call_is_the_last(TW_CLOCK_MONOTONIC, free_queue_in_timer);
    assert_first_call_is_the_last(TW_CLOCK_MANUAL, free_queue_in_timer);
    assert_first_call_is_the_last(TW_CLOCK_MONOTONIC, count_timer_call);
    finish_loop();
}
