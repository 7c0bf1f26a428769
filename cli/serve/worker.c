/* A worker's loop: wait, handle a batch of I/O, run the timers. */
#include "worker.h"

#include "watch.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

/*
 * This only sets how often the timers get a pass. What does not fit is first in the next batch,
 * and a connection has one event at most, so no backlog builds up behind it.
 */
enum { EVENTS_PER_BATCH = 256 };

/* The queue's descriptor wakes the loop more precisely than a timeout for epoll_wait() does. */
static int open_queue(echo_worker *worker)
{
    /* No budget is set, so that on a busy loop the timers get their fair share of the time. */
    const tw_queue_options options = {.data = &worker->connections};
    const int error = tw_queue_new(&worker->queue, &options);

    if (error != 0)
        return error;

    const int fd = tw_queue_fd(worker->queue);

    if (fd < 0)
        return fd == -ENOTSUP ? 0 : fd;
    worker->watches_queue = true;
    return watch(worker->epoll_fd, EPOLL_CTL_ADD, fd, EPOLLIN, worker->queue);
}

int worker_open(echo_worker *worker, echo_server *server, int listen_fd)
{
    worker->server = server;
    worker->acceptor.fd = listen_fd;
    worker->epoll_fd = epoll_create1(EPOLL_CLOEXEC);

    int error = worker->epoll_fd < 0 ? -errno : open_queue(worker);

    if (error == 0)
        error = watch(worker->epoll_fd, EPOLL_CTL_ADD, server->stop_fd, EPOLLIN, &server->stop_fd);
    if (error != 0)
        return error;

    worker->connections.limits = server->limits;
    worker->connections.epoll_fd = worker->epoll_fd;
    worker->connections.queue = worker->queue;
    worker->connections.acceptor = &worker->acceptor;

    worker->acceptor.epoll_fd = worker->epoll_fd;
    worker->acceptor.queue = worker->queue;
    worker->acceptor.places = &server->places;
    return acceptor_start(&worker->acceptor);
}

void worker_close(echo_worker *worker)
{
    tw_queue_free(worker->queue);
    if (worker->epoll_fd >= 0)
        close(worker->epoll_fd);
    close(worker->acceptor.fd);
}

static void on_client(int fd, void *connections)
{
    connection_open(connections, fd);
}

/*
 * Returns false when it is time to exit. A connection has one event in a batch at most, and only
 * that event can free it. A server in which one connection closes another has to mark that one
 * dead instead, and free it after the batch.
 */
static bool handle_batch(echo_worker *worker, const struct epoll_event *events, int count)
{
    for (int i = 0; i < count; i++) {
        void *const source = events[i].data.ptr;

        if (source == &worker->server->stop_fd)
            return false;
        if (source == &worker->acceptor)
            acceptor_ready(&worker->acceptor, on_client, &worker->connections);
        else if (source != worker->queue)
            connection_ready(&worker->connections, source);
    }
    return true;
}

/* Returns false when it is time to exit, or the worker has failed. */
static bool run_once(echo_worker *worker)
{
    struct epoll_event events[EVENTS_PER_BATCH];
    const int timeout = worker->watches_queue ? -1 : tw_queue_timeout_ms(worker->queue);
    const int count = epoll_wait(worker->epoll_fd, events, EVENTS_PER_BATCH, timeout);

    if (count < 0 && errno != EINTR) {
        worker->error = errno;
        kill(getpid(), SIGTERM); /* the main thread waits for nothing else */
        return false;
    }
    if (!handle_batch(worker, events, count))
        return false;

    /* Only after the batch: a timeout frees a connection that an event may point to. */
    tw_queue_run(worker->queue);
    return true;
}

void *worker_run(void *argument)
{
    echo_worker *const worker = argument;
    tw_stats stats;

    while (run_once(worker))
        continue;

    watch(worker->epoll_fd, EPOLL_CTL_DEL, worker->server->stop_fd, 0, NULL);
    acceptor_stop(&worker->acceptor);
    connection_end_all(&worker->connections);
    while (tw_queue_count(worker->queue) > 0 && run_once(worker))
        continue;

    tw_queue_stats(worker->queue, &stats);
    worker->unfinished_passes = stats.unfinished_passes;
    return NULL;
}
