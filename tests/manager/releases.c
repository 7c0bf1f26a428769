/* Which thread runs the release of a cancelled timer, and the backlog of those that are a worker's.
 */
#include <pthread.h>

#include "harness.h"

enum { ALWAYS_ALLOWED = 65536, CROWD = 100000 };

static const tw_task counted_on_worker = {.delay = AN_HOUR,
                                          .fn = do_nothing,
                                          .release = count_release,
                                          .flags = TW_FLAG_RELEASE_ON_WORKER};

static tw_id ids[CROWD];

TAGGED_TEST(a_cancel_has_run_the_release_so_none_is_owed_by_a_worker_that_is_stuck, NEEDS_THREADS)
{
    start_manager((tw_manager_options){.max_pending = 10});
    start_held(0);
    for (unsigned i = 1; i <= CROWD; i++) {
        assert_int_equal(start_and_cancel(count_release, 0), TW_CANCEL_OK);
        assert_int_equal(counted.releases, i);
    }

    probe *const timer = start(AN_HOUR, AN_HOUR);

    assert_int_equal(cancel_wait(timer), TW_CANCEL_OK);
    assert_int_equal(timer->releases, 1);
    assert_ptr_equal(timer->thread, this_thread());
    assert_int_equal(current_stats().releases_owed, 0);
}

/* Nothing else wakes the worker, and no advance is needed on the manual clock. */
TEST(the_flag_or_a_users_loop_keeps_the_release_on_the_worker_which_runs_it_promptly)
{
    static const tw_clock clocks[] = {TW_CLOCK_MONOTONIC, TW_CLOCK_MANUAL, TW_CLOCK_WALL};
    const unsigned flags = driver->is_users_loop ? 0 : TW_FLAG_RELEASE_ON_WORKER;

    for (size_t i = 0; i < ARRAY_LENGTH(clocks); i++) {
        start_manager((tw_manager_options){.clock = clocks[i]});
        for (int again = 0; again < 2; again++) {
            const probe *const timer = start_like((tw_task){.delay = AN_HOUR, .flags = flags});

            sleep_for(TW_MS(2));
            assert_int_equal(cancel(timer), TW_CANCEL_OK);
            assert_ends_with(timer, 0, 0);
            assert_ptr_not_equal(timer->thread, this_thread());
        }
        finish_round();
    }
}

/* Its calls go to the very shard whose cancel is running it. */
static void use_the_manager(void *unused)
{
    expect(tw_manager_each(manager, NULL, NULL) == 0, "a cancelled timer was still listed");
    if (++counted.releases < 10)
        expect(start_and_cancel(use_the_manager, 0) == 0, "a release could not use the manager");
    else
        tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, PATIENCE);
}

TEST(the_release_of_a_cancelled_timer_may_use_the_manager)
{
    start_manager((tw_manager_options){.max_pending = 1, .on_worker_stop = count_stop});
    assert_int_equal(start_and_cancel(use_the_manager, 0), TW_CANCEL_OK);
    await_count(&counted.stop_hooks, 1);
}

static void free_the_manager(void *unused)
{
    free_manager();
}

TAGGED_TEST(a_release_that_a_cancel_runs_may_free_the_manager, NEEDS_THREADS)
{
    int (*const cancels[])(tw_manager *, tw_id) = {tw_manager_cancel, tw_manager_cancel_wait};
    const tw_task task = {.delay = AN_HOUR, .fn = do_nothing, .release = free_the_manager};

    for (size_t i = 0; i < 2 * ARRAY_LENGTH(cancels); i++) {
        start_manager((tw_manager_options){.workers = 2,
                                           .clock = i < 2 ? TW_CLOCK_MONOTONIC : TW_CLOCK_MANUAL,
                                           .max_pending = 10});

        const probe *const bystander = start(AN_HOUR, 0);

        start_copies(task, 1, ids);
        assert_int_equal(cancels[i % 2](manager, ids[0]), TW_CANCEL_OK);
        assert_null(manager);
        assert_ends_with(bystander, 0, 1);
    }
}

static int cancel_with_a_release_that_waits(void *unused)
{
    return start_and_cancel(release_at_gate, 0);
}

TAGGED_TEST(no_shutdown_or_advance_waits_for_a_release_that_a_cancel_is_running, NEEDS_THREADS)
{
    start_manual(1);

    side_call *const canceller = call_aside(cancel_with_a_release_that_waits, NULL);

    await_count(&counted.at_the_gate, 1);
    advance(TW_SEC(1));
    finish_shutdown(TW_SHUTDOWN_JOIN);
    open_gate();
    assert_int_equal(result_of(canceller), TW_CANCEL_OK);
}

static atomic_bool releases_crawl;

static void release_at_a_crawl(void *unused)
{
    if (releases_crawl)
        sleep_for(TW_MS(1));
    counted.releases++;
}

/* The first backlog alone would take a minute to clear, and no call below waits for half of it. */
TEST(no_start_waits_for_a_backlog_of_releases_and_timers_go_on)
{
    enum { BACKLOG = 60000 };
    static tw_task batch[CROWD / SHORTEN_BY];

    for (size_t i = 0; i < ARRAY_LENGTH(batch); i++) {
        batch[i] = counted_on_worker;
        batch[i].release = release_at_a_crawl;
    }
    start_real(1);
    start_copies(batch[0], BACKLOG, ids);
    releases_crawl = true;
    cancel_all(ids, BACKLOG);
    assert_int_equal(tw_manager_submit(manager, batch, ARRAY_LENGTH(batch), ids), 0);
    cancel_all(ids, ARRAY_LENGTH(batch));
    await_count(&start(TW_MS(1), TW_MS(1))->expiries, 20);

    const unsigned run_meanwhile = counted.releases;

    releases_crawl = false;
    assert_at_most(run_meanwhile, BACKLOG / 2);
}

static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;

static void release_under_the_mutex(void *unused)
{
    pthread_mutex_lock(&table_mutex);
    counted.releases++;
    pthread_mutex_unlock(&table_mutex);
}

static int serve_under_the_mutex(void *unused)
{
    for (int error = 0;; sleep_for(TW_MS(2))) {
        for (int i = 0; i < 100 / SHORTEN_BY && error == 0; i++) {
            pthread_mutex_lock(&table_mutex);
            error = start_and_cancel(release_under_the_mutex, TW_FLAG_RELEASE_ON_WORKER);
            pthread_mutex_unlock(&table_mutex);
        }
        if (error != 0)
            return error;
    }
}

TEST(threads_that_cancel_under_a_mutex_that_the_release_takes_recover_from_a_burst)
{
    enum { BURST = CROWD / SHORTEN_BY };
    tw_task task = counted_on_worker;

    task.release = release_under_the_mutex;
    start_real(1);
    start_copies(task, BURST, ids);
    start_threads(4, serve_under_the_mutex);
    pthread_mutex_lock(&table_mutex);
    for (size_t i = 0; i < BURST; i++)
        tw_manager_cancel(manager, ids[i]);

    const uint64_t owed = current_stats().releases_owed;

    pthread_mutex_unlock(&table_mutex);
    assert_at_least(owed, BURST - 1);
    assert_eventually(current_stats().releases_owed < BURST / 20);
    assert_int_equal(current_stats().refused, 0);
    begin_shutdown(TW_SHUTDOWN_STOP);
    assert_threads_return(-ESHUTDOWN);
}

static int owe_one_release(void *unused)
{
    return start_and_cancel(count_release, TW_FLAG_RELEASE_ON_WORKER);
}

/* The worker is held. Returns how many releases it owes when a start is first refused. */
static uint64_t owe_releases_until_refused(unsigned at_most)
{
    const tw_task batch[] = {counted_on_worker, {.delay = AN_HOUR, .fn = do_nothing}};
    int error = 0;

    for (unsigned i = 0; i < at_most && error == 0; i++)
        error = owe_one_release(NULL);
    assert_int_equal(error, -EAGAIN);
    assert_int_equal(current_stats().refused, 1);
    assert_int_equal(tw_manager_submit(manager, batch, 2, NULL), -EAGAIN);

    const uint64_t owed = current_stats().releases_owed;

    /* Only a release that would stay on the worker is a reason to refuse. */
    assert_int_equal(start_and_cancel(NULL, TW_FLAG_RELEASE_ON_WORKER), 0);
    assert_int_equal(start_and_cancel(count_release, 0), driver->is_users_loop ? -EAGAIN : 0);

    open_gate();
    assert_eventually(current_stats().releases_owed == 0);
    assert_int_equal(owe_one_release(NULL), 0);
    return owed;
}

/* The limit is on all threads' releases together, and a refusal uses up no room for timers. */
TEST(with_a_limit_starts_are_refused_until_the_worker_has_caught_up_with_its_releases)
{
    static const size_t limits[] = {1000, ALWAYS_ALLOWED + 1000};

    for (size_t i = 0; i < ARRAY_LENGTH(limits); i++) {
        const size_t allowed = limits[i] > ALWAYS_ALLOWED ? limits[i] : ALWAYS_ALLOWED;

        start_manager((tw_manager_options){.max_pending = limits[i]});
        start_held(0);
        assert_int_equal(on_new_thread(owe_one_release, NULL), 0);
        assert_int_equal(owe_releases_until_refused(2 * ALWAYS_ALLOWED), allowed + 1);
        start_copies(counted_on_worker, limits[i], NULL);
        finish_round();
    }
}

TAGGED_TEST(with_no_limit_a_million_more_releases_may_be_owed_than_timers_were_pending,
            NEEDS_THREADS)
{
    enum { ALLOWED = CROWD + (1 << 20) };

    start_real(1);
    start_held(0);
    start_copies(counted_on_worker, CROWD, ids);
    cancel_all(ids, CROWD);
    assert_in_range(owe_releases_until_refused(2 * ALLOWED), ALLOWED, ALLOWED + 2);
}
