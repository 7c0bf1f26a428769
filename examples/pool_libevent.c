/*
 * Other threads start and cancel timers that fire on a libevent loop. It uses the manager's timeout
 * and its wake hook, so it needs no timerfd. Link with -levent_pthreads too.
 */
#include <errno.h>

#include <event2/event.h>
#include <event2/thread.h>
#include <tickwheel/manager.h>

#include "demo_pool.h"

/* There are two events, because setting the timeout must not undo another thread's wake-up. */
typedef struct {
    tw_manager *manager;
    struct event *woken;
    struct event *timeout;
} driver;

static void wake(void *data)
{
    event_active(((driver *)data)->woken, 0, 0);
}

static void run_timers(evutil_socket_t fd, short what, void *data)
{
    const driver *const self = data;

    (void)fd;
    (void)what;
    if (tw_manager_run(self->manager) == -ESHUTDOWN) {
        event_base_loopbreak(event_get_base(self->timeout));
        return;
    }

    const int ms = tw_manager_timeout_ms(self->manager);
    const struct timeval delay = {ms / 1000, (suseconds_t)(ms % 1000) * 1000};

    if ((ms < 0 ? evtimer_del(self->timeout) : evtimer_add(self->timeout, &delay)) != 0)
        errx(1, "cannot set the timeout");
}

int main(void)
{
    /* Before the base is made, or event_active() is not safe from other threads. */
    if (evthread_use_pthreads() != 0)
        errx(1, "cannot turn on libevent's locks");

    struct event_base *const base = event_base_new();
    driver timers = {0};
    const tw_manager_options options = {.wake = wake, .data = &timers};

    if (base == NULL)
        errx(1, "cannot make the loop");
    timers.woken = event_new(base, -1, 0, run_timers, &timers);
    timers.timeout = evtimer_new(base, run_timers, &timers);
    if (timers.woken == NULL || timers.timeout == NULL)
        errx(1, "cannot make the events");
    check(tw_manager_new_polled(&timers.manager, &options), "make the manager");

    start_pool(timers.manager);
    if (event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY) < 0)
        errx(1, "the loop has failed");

    join_pool();
    tw_manager_free(timers.manager); /* before the event that wake() uses */
    event_free(timers.woken);
    event_free(timers.timeout);
    event_base_free(base);
    return 0;
}
