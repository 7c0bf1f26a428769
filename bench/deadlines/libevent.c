/*
 * libevent at its best for this work: locks on, a common timeout, and events that are embedded and
 * used again. An event needs no release, since its owner may free it once event_del() returns.
 */
#include "keeper.h"
#include "process.h"

#include <err.h>
#include <event2/event.h>
#include <event2/event_struct.h>
#include <event2/thread.h>
#include <pthread.h>
#include <stdlib.h>

static struct event_base *base;
static const struct timeval *common_timeout;
static pthread_t loop_thread;
static uint64_t fired;

static void *run_loop(void *unused)
{
    event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY);
    return unused;
}

/* A base has one loop, however many workers the manager beside it has. */
static void open_base(unsigned workers, bool with_release)
{
    (void)workers;
    (void)with_release;
    if (evthread_use_pthreads() != 0)
        errx(EXIT_FAILURE, "libevent has no locks");
    base = event_base_new();
    if (base == NULL)
        errx(EXIT_FAILURE, "event_base_new failed");
    common_timeout =
        event_base_init_common_timeout(base, &(struct timeval){.tv_sec = DEADLINE_SECONDS});
    require(pthread_create(&loop_thread, NULL, run_loop, NULL), "pthread_create");
}

static void on_expiry(evutil_socket_t fd, short what, void *data)
{
    (void)fd;
    (void)what;
    (void)data;
    fired++;
}

static void init(void *event)
{
    evtimer_assign(event, base, on_expiry, NULL);
}

static void start(void *event)
{
    if (evtimer_add(event, common_timeout) != 0)
        errx(EXIT_FAILURE, "event_add failed");
}

static void cancel(void *event)
{
    if (evtimer_del(event) != 0)
        errx(EXIT_FAILURE, "event_del failed");
}

static uint64_t close_base(uint64_t started)
{
    (void)started;
    event_base_loopexit(base, NULL);
    pthread_join(loop_thread, NULL);
    return fired;
}

const struct deadline_keeper libevent_keeper = {
    .handle_size = sizeof(struct event),
    .open = open_base,
    .init = init,
    .start = start,
    .cancel = cancel,
    .close = close_base,
};
