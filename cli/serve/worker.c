/* A worker's loop: wait, handle a batch of I/O, run the timers. */
#include "serve.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { EVENTS_PER_BATCH = 256 };

int worker_watch(const echo_worker *worker, int operation, int fd, uint32_t events, void *source)
{
    struct epoll_event event = {.events = events, .data.ptr = source};

    return epoll_ctl(worker->epoll_fd, operation, fd, &event) == 0 ? 0 : -errno;
}

/* The queue's descriptor wakes the loop more precisely than a timeout for epoll_wait() would. */
static int open_queue(echo_worker *worker)
{
    const int error = tw_queue_new(&worker->queue, &(tw_queue_options){.data = worker});

    if (error != 0)
        return error;

    const int fd = tw_queue_fd(worker->queue);

    return fd < 0 ? fd : worker_watch(worker, EPOLL_CTL_ADD, fd, EPOLLIN, worker->queue);
}

int worker_open(echo_worker *worker)
{
    echo_server *const server = worker->server;

    worker->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (worker->epoll_fd < 0)
        return -errno;

    int error = open_queue(worker);

    if (error == 0)
        error = worker_watch(worker, EPOLL_CTL_ADD, server->stop_fd, EPOLLIN, &server->stop_fd);
    if (error == 0)
        error = acceptor_start(worker);
    return error;
}

void worker_close(echo_worker *worker)
{
    tw_queue_free(worker->queue);
    if (worker->epoll_fd >= 0)
        close(worker->epoll_fd);
    close(worker->listen_fd);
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
        if (source == &worker->listen_fd)
            acceptor_ready(worker);
        else if (source != worker->queue)
            connection_ready(worker, source);
    }
    return true;
}

void *worker_run(void *argument)
{
    echo_worker *const worker = argument;
    struct epoll_event events[EVENTS_PER_BATCH];

    for (;;) {
        const int count = epoll_wait(worker->epoll_fd, events, EVENTS_PER_BATCH, -1);

        if (count < 0 && errno != EINTR) {
            worker->error = errno;
            kill(getpid(), SIGTERM); /* the main thread waits for nothing else */
            break;
        }
        if (!handle_batch(worker, events, count))
            break;

        /* Only after the batch: a timeout frees a connection that an event may point to. */
        tw_queue_run(worker->queue);
    }
    acceptor_stop(worker);
    connection_close_all(worker);
    return NULL;
}
