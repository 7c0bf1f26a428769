/*
 * A user's loop runs on a thread of the test's until a shutdown has ended, and the test's own
 * thread then frees the manager. A polled manager is run only when it asks, so a lost wake-up
 * shows.
 */
#include "drivers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <uv.h>

#ifdef HAS_TIMERFD
#include <sys/epoll.h>
#endif

const manager_driver *driver;

static struct host_state {
    pthread_t thread;
    tw_manager_options options;
    int error;
    atomic_uint has_answered;
    loop_work polled_work;
} host;

static int make_on_host(void *(*run)(void *), const tw_manager_options *options)
{
    host = (struct host_state){0};
    if (options != NULL)
        host.options = *options;
    assert_int_equal(pthread_create(&host.thread, NULL, run, NULL), 0);
    await_count(&host.has_answered, 1);
    if (host.error != 0)
        pthread_join(host.thread, NULL);
    return host.error;
}

static void stop_and_free(tw_manager *made)
{
    tw_manager_shutdown(made, TW_SHUTDOWN_ABORT, 0);
    pthread_join(host.thread, NULL);
    tw_manager_free(made);
}

static void close_left_over(uv_handle_t *handle, void *unused)
{
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

/* The tests' own handles on this loop must be unreferenced. */
static void *run_attached(void *unused)
{
    uv_loop_t loop;

    uv_loop_init(&loop);
    host.error = tw_manager_attach(&manager, &loop, &host.options);
    host.has_answered = 1;
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_walk(&loop, close_left_over, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    expect(uv_loop_close(&loop) == 0, "the loop could not be closed");
    return NULL;
}

static int make_attached(tw_manager **made, const tw_manager_options *options)
{
    return make_on_host(run_attached, options);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t woken = PTHREAD_COND_INITIALIZER;
static bool is_woken;

static void wake_host(void *data)
{
    pthread_mutex_lock(&mutex);
    is_woken = true;
    pthread_cond_signal(&woken);
    pthread_mutex_unlock(&mutex);
}

/* Each of the two ways to wait returns whether the manager has asked for a run. */
static bool wait_by_timeout(void)
{
    const int timeout_ms = host.polled_work != NULL ? 0 : tw_manager_timeout_ms(manager);
    const tw_ns end = read_clock(CLOCK_REALTIME) + (timeout_ms < 0 ? AN_HOUR : TW_MS(timeout_ms));
    const struct timespec until = {.tv_sec = (time_t)(end / TW_SEC(1)),
                                   .tv_nsec = (long)(end % TW_SEC(1))};

    pthread_mutex_lock(&mutex);
    if (!is_woken && timeout_ms != 0)
        pthread_cond_timedwait(&woken, &mutex, &until);
    is_woken = false;
    pthread_mutex_unlock(&mutex);
    return tw_manager_timeout_ms(manager) == 0;
}

#ifdef HAS_TIMERFD
/* Edge triggering is the stricter kind. An attached manager's loop uses the other. */
static bool wait_by_descriptor(void)
{
    static int epoll = -1;
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};

    if (epoll < 0)
        epoll = epoll_create1(0);

    /* This adds each manager's descriptor once. It leaves the set when the manager closes it. */
    epoll_ctl(epoll, EPOLL_CTL_ADD, tw_manager_fd(manager), &event);
    return epoll_wait(epoll, &event, 1, host.polled_work != NULL ? 0 : -1) == 1;
}
#endif

static void *run_polled(void *unused)
{
    bool (*wait)(void) = wait_by_timeout;

#ifdef HAS_TIMERFD
    if (strcmp(driver->name, "polled") == 0)
        wait = wait_by_descriptor;
#endif
    host.options.wake = wait == wait_by_timeout ? wake_host : NULL;
    host.error = tw_manager_new_polled(&manager, &host.options);

    int result = host.error;

    host.has_answered = 1;
    while (result >= 0) {
        if (host.polled_work != NULL && !host.polled_work())
            host.polled_work = NULL;
        if (wait())
            result = tw_manager_run(manager);
    }
    expect(host.error != 0 || result == -ESHUTDOWN, "a run failed");
    return NULL;
}

static int make_polled(tw_manager **made, const tw_manager_options *options)
{
    return make_on_host(run_polled, options);
}

static const manager_driver drivers[] = {{"threads", false, tw_manager_new, tw_manager_free},
                                         {"attached", true, make_attached, stop_and_free},
                                         {"polled", true, make_polled, stop_and_free},
                                         {"timeout", true, make_polled, stop_and_free}};

static loop_work other_work;

static void do_other_work(uv_idle_t *idle)
{
    if (!other_work())
        uv_close((uv_handle_t *)idle, NULL);
}

static unsigned begin_other_work(const tw_event *event, void *unused)
{
    static uv_idle_t idle;

    if (event->loop == NULL) {
        host.polled_work = other_work;
    } else {
        uv_idle_init(event->loop, &idle);
        uv_idle_start(&idle, do_other_work);
        uv_unref((uv_handle_t *)&idle);
    }
    return TW_TASK_DONE;
}

void keep_loop_busy(loop_work work)
{
    other_work = work;
    assert_int_equal(tw_manager_schedule(manager, 0, 0, begin_other_work, NULL, NULL), 0);
}

static bool suits_the_driver(const test_case *test, struct CMUnitTest *unit)
{
    unit->teardown_func = finish_test;
    if (test->tag == NEEDS_THREADS)
        return !driver->is_users_loop;
    return test->tag != NEEDS_LIBUV || driver->make != make_polled;
}

int main(int argc, char **argv)
{
    const char *const name = argc > 1 ? argv[1] : "threads";

    for (driver = drivers; driver < drivers + ARRAY_LENGTH(drivers); driver++) {
        if (strcmp(driver->name, name) == 0)
            return run_cases(name, suits_the_driver);
    }
    print_error("The driver is `threads`, `attached`, `polled` or `timeout`, not `%s`.\n", name);
    return EXIT_FAILURE;
}
