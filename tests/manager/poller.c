/*
 * A polled manager on a thread of the test's. The loop runs the manager only when it is told to, so
 * a wake-up that is lost fails the test. It ends with a shutdown, and the test's thread then frees.
 */
#include <pthread.h>

#include "drivers.h"

loop_work poller_work;

static pthread_t thread;
static tw_manager_options options;
static bool (*wait_for_work)(void); /* returns whether the manager has asked for a run */
static int error;
static atomic_uint has_answered;

static void *make_and_run(void *unused)
{
    int result = error = tw_manager_new_polled(&manager, &options);

    has_answered = 1;
    while (result >= 0) {
        if (poller_work != NULL && !poller_work())
            poller_work = NULL;
        if (wait_for_work())
            result = tw_manager_run(manager);
    }
    expect(error != 0 || result == -ESHUTDOWN, "a run failed");
    return NULL;
}

static int make_on_thread(const tw_manager_options *given, bool (*wait)(void), void (*wake)(void *))
{
    options = given != NULL ? *given : (tw_manager_options){0};
    options.wake = wake;
    wait_for_work = wait;
    poller_work = NULL;
    has_answered = 0;
    assert_int_equal(pthread_create(&thread, NULL, make_and_run, NULL), 0);
    await_count(&has_answered, 1);
    if (error != 0)
        pthread_join(thread, NULL);
    return error;
}

static void stop_and_free(tw_manager *made)
{
    tw_manager_shutdown(made, TW_SHUTDOWN_ABORT, 0);
    pthread_join(thread, NULL);
    tw_manager_free(made);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t woken = PTHREAD_COND_INITIALIZER;
static bool is_woken;

static void wake_poller(void *data)
{
    pthread_mutex_lock(&mutex);
    is_woken = true;
    pthread_cond_signal(&woken);
    pthread_mutex_unlock(&mutex);
}

static bool wait_by_timeout(void)
{
    const int timeout_ms = poller_work != NULL ? 0 : tw_manager_timeout_ms(manager);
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

static int make_with_hook(tw_manager **made, const tw_manager_options *given)
{
    return make_on_thread(given, wait_by_timeout, wake_poller);
}

const manager_driver timeout_driver = {"timeout", true, make_with_hook, stop_and_free};

#ifdef HAS_TIMERFD

#include <sys/epoll.h>

/* Edge triggering is the stricter kind. An attached manager's loop uses the other. */
static bool wait_by_descriptor(void)
{
    static int epoll = -1;
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};

    if (epoll < 0)
        epoll = epoll_create1(0);

    /* This adds each manager's descriptor once. It leaves the set when the manager closes it. */
    epoll_ctl(epoll, EPOLL_CTL_ADD, tw_manager_fd(manager), &event);
    return epoll_wait(epoll, &event, 1, poller_work != NULL ? 0 : -1) == 1;
}

static int make_with_descriptor(tw_manager **made, const tw_manager_options *given)
{
    return make_on_thread(given, wait_by_descriptor, NULL);
}

const manager_driver polled_driver = {"polled", true, make_with_descriptor, stop_and_free};

#else

const manager_driver polled_driver = {"polled", true, make_with_hook, stop_and_free};

#endif
