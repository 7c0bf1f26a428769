/* Threads that cause releases faster than the worker runs them. */
#include "harness.h"

enum { ALWAYS_ALLOWED = 65536, MOST_THREADS = 32 };

static atomic_uint caused;
static atomic_uint releases;

static void count_release(void *unused)
{
    releases++;
}

static void release_slowly(void *unused)
{
    for (const tw_ns end = real_now() + TW_US(1); real_now() < end;)
        continue;
    releases++;
}

static int cause_releases(void *count)
{
    int error = 0;

    while (error == 0 && caused++ < *(const unsigned *)count)
        error = start_and_cancel(release_slowly);
    return error;
}

static int cause_twice_the_allowance(void *unused)
{
    int error = 0;

    for (int i = 0; i < 2 * ALWAYS_ALLOWED && error == 0; i++)
        error = start_and_cancel(count_release);
    return error;
}

static void starts_do_not_wait_for_a_worker_that_is_stuck(void **state)
{
    releases = 0;
    start_real(1);
    start_held(0);
    assert_int_equal(result_of(call_aside(cause_twice_the_allowance, NULL)), 0);
    assert_int_equal(current_stats().releases_owed, 2 * ALWAYS_ALLOWED);
    open_gate();
    await_count(&releases, 2 * ALWAYS_ALLOWED);
}

static void with_a_limit_they_are_refused_until_it_has_caught_up(void **state)
{
    static const size_t limits[] = {1000, ALWAYS_ALLOWED + 1000};

    for (size_t i = 0; i < ARRAY_LENGTH(limits); i++) {
        const unsigned allowed = limits[i] > ALWAYS_ALLOWED ? (unsigned)limits[i] : ALWAYS_ALLOWED;

        releases = 0;
        start_manager((tw_manager_options){.max_pending = limits[i]});
        start_held(0);
        assert_int_equal(cause_twice_the_allowance(NULL), -EAGAIN);

        const tw_stats stats = current_stats();

        assert_int_equal(stats.releases_owed, allowed + 1);
        assert_int_equal(stats.refused, 1);
        assert_int_equal(stats.pending, 1);
        open_gate();
        await_count(&releases, allowed + 1);
        assert_int_equal(start_and_cancel(NULL), 0);
        assert_int_equal(finish_test(state), 0);
    }
}

static unsigned cause_releases_in_callback(probe *self, const tw_event *event)
{
    self->answers[0] = cause_twice_the_allowance(NULL);
    return TW_TASK_CONTINUE;
}

static void a_worker_does_not_wait_but_the_limit_holds_for_it_too(void **state)
{
    for (size_t limit = 0; limit <= 10; limit += 10) {
        releases = 0;
        start_manager((tw_manager_options){.max_pending = limit});

        const probe *const timer = start_acting(cause_releases_in_callback, 0, 0);

        assert_ends_with(timer, 1, 0);
        assert_int_equal(timer->answers[0], limit == 0 ? 0 : -EAGAIN);
        await_count(&releases, limit == 0 ? 2 * ALWAYS_ALLOWED : ALWAYS_ALLOWED + 1);
        assert_int_equal(finish_test(state), 0);
    }
}

static atomic_bool releases_crawl;

static void release_at_a_crawl(void *unused)
{
    if (releases_crawl)
        sleep_for(TW_MS(1));
    releases++;
}

static tw_task crowd[ALWAYS_ALLOWED];

/* Leaves a backlog that would take over a minute to clear. */
static void cancel_a_crowd_with_slow_releases(void)
{
    static tw_id ids[ALWAYS_ALLOWED];

    releases = 0;
    releases_crawl = true;
    start_real(1);
    for (size_t i = 0; i < ALWAYS_ALLOWED; i++)
        crowd[i] = (tw_task){.delay = AN_HOUR, .fn = do_nothing, .release = release_at_a_crawl};
    assert_int_equal(tw_manager_submit(manager, crowd, ALWAYS_ALLOWED, ids), 0);
    for (size_t i = 0; i < ALWAYS_ALLOWED; i++)
        assert_int_equal(tw_manager_cancel(manager, ids[i]), TW_CANCEL_OK);
}

/* The backlog is another thread's, so this shard is made to owe too. */
static int cancel_some_and_submit(void *unused)
{
    tw_id ids[1000];
    const int error = tw_manager_submit(manager, crowd, ARRAY_LENGTH(ids), ids);

    for (size_t i = 0; i < ARRAY_LENGTH(ids) && error == 0; i++)
        tw_manager_cancel(manager, ids[i]);
    return error != 0 ? error : tw_manager_submit(manager, crowd, ALWAYS_ALLOWED, NULL);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(starts_do_not_wait_for_a_worker_that_is_stuck),
        manager_test(with_a_limit_they_are_refused_until_it_has_caught_up),
        manager_test(a_worker_does_not_wait_but_the_limit_holds_for_it_too),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
