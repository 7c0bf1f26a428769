/*
 * A callback or a worker's release frees the manager, while the call that caused it is still
 * returning. ThreadSanitizer reports a call that touches the manager afterwards, whichever wins.
 */
#include "harness.h"

static tw_manager *doomed;
static tw_id victim;

static void free_in_release(void *unused)
{
    tw_manager_free(doomed);
}

static unsigned free_in_callback(const tw_event *event, void *unused)
{
    if (event->status == 0)
        tw_manager_free(doomed);
    return TW_TASK_DONE;
}

static void run_until_freed(tw_task victims_task, int (*cause)(void), int expected)
{
    const tw_manager_options options = {
        .workers = 2, .max_pending = 100000, .on_worker_stop = count_stop};

    for (int round = 0; round < 10; round++) {
        assert_int_equal(tw_manager_new(&doomed, &options), 0);
        assert_int_equal(tw_manager_submit(doomed, &victims_task, 1, &victim), 0);
        assert_int_equal(cause(), expected);
        await_count(&counted.stop_hooks, 2);
        finish_round();
    }

    /* The worker that freed the manager is detached, and needs a moment to end. */
    sleep_for(A_WHILE);
}

static const tw_task bystander = {.delay = AN_HOUR, .fn = do_nothing};

static int start_one(void)
{
    return tw_manager_schedule(doomed, 0, 0, free_in_callback, NULL, NULL);
}

/* The first task has fired long before the last is in. */
static int start_batch(void)
{
    static tw_task tasks[5000] = {{.fn = free_in_callback}};

    for (size_t i = 1; i < ARRAY_LENGTH(tasks); i++)
        tasks[i] = bystander;
    return tw_manager_submit(doomed, tasks, ARRAY_LENGTH(tasks), NULL);
}

static int reset_victim(void)
{
    return tw_manager_reset(doomed, victim, 0);
}

TAGGED_TEST(a_callback_may_free_the_manager_during_the_start_or_reset_that_caused_it, NEEDS_THREADS)
{
    run_until_freed(bystander, start_one, 0);
    run_until_freed(bystander, start_batch, 0);
    run_until_freed((tw_task){.delay = AN_HOUR, .fn = free_in_callback}, reset_victim, 0);
}

static int cancel_victim(void)
{
    return tw_manager_cancel(doomed, victim);
}

static void cancel_shown_timer(tw_id id, const tw_task *task, void *unused)
{
    tw_manager_cancel(doomed, id);
    await_count(&counted.stop_hooks, 2);
}

static int cancel_during_a_listing(void)
{
    return (int)tw_manager_each(doomed, cancel_shown_timer, NULL);
}

TAGGED_TEST(a_release_may_free_the_manager_during_the_listing_that_cancelled_it, NEEDS_THREADS)
{
    const tw_task task = {.delay = AN_HOUR, .fn = do_nothing, .release = free_in_release};

    run_until_freed(task, cancel_during_a_listing, 1);
}

static unsigned run_until_cancelled(const tw_event *event, void *unused)
{
    tw_ns remaining;

    counted.calls++;
    while (tw_manager_remaining(event->manager, event->id, &remaining) == 0)
        sleep_for(TW_US(100));
    return TW_TASK_DONE;
}

static int wait_for_victim(void)
{
    await_count(&counted.calls, 1);
    return tw_manager_cancel_wait(doomed, victim);
}

TAGGED_TEST(a_workers_release_may_free_the_manager_during_the_cancel_that_caused_it, NEEDS_THREADS)
{
    const tw_task pending = {.delay = AN_HOUR,
                             .fn = do_nothing,
                             .release = free_in_release,
                             .flags = TW_FLAG_RELEASE_ON_WORKER};
    const tw_task running = {.fn = run_until_cancelled, .release = free_in_release};

    run_until_freed(pending, cancel_victim, TW_CANCEL_OK);
    run_until_freed(running, wait_for_victim, TW_CANCEL_RUNNING);
}
