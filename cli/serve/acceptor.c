/* Taking connections in, and leaving them in the backlog while there is no room. */
#include "serve.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define RETRY_DELAY TW_MS(50)

/* A flood of new clients must not hold up the old ones, or their timers. */
enum { ACCEPTS_PER_TURN = 64 };

/* This cannot fail: the listener is in the set already, so there is nothing to allocate. */
static void watch_listener(echo_worker *worker, uint32_t events)
{
    worker_watch(worker, EPOLL_CTL_MOD, worker->listen_fd, events, &worker->listen_fd);
}

/*
 * The listener would stay readable and make the loop spin, and closing it would reset the clients
 * that wait. It takes a timer to resume, since it may be another worker that makes room.
 */
static void pause_accepting(echo_worker *worker)
{
    watch_listener(worker, 0);
    tw_timer_start(worker->queue, &worker->accept_retry, RETRY_DELAY, 0);
}

static void on_retry(tw_queue *queue, tw_timer *timer)
{
    (void)timer;
    watch_listener(tw_queue_data(queue), EPOLLIN);
}

int acceptor_start(echo_worker *worker)
{
    tw_timer_init(&worker->accept_retry, on_retry, NULL);
    return worker_watch(worker, EPOLL_CTL_ADD, worker->listen_fd, EPOLLIN, &worker->listen_fd);
}

void acceptor_stop(echo_worker *worker)
{
    tw_timer_cancel(worker->queue, &worker->accept_retry);
}

/* Returns a socket or a negative errno. The place comes first, or two workers could share it. */
static int accept_within_limit(const echo_worker *worker)
{
    echo_server *const server = worker->server;
    int result = -EMFILE;

    if (atomic_fetch_add(&server->connections, 1) < server->max_connections) {
        const int fd = accept4(worker->listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        result = fd >= 0 ? fd : -errno;
    }
    if (result < 0)
        atomic_fetch_sub(&server->connections, 1);
    return result;
}

static bool means_no_room(int error)
{
    return error == -EMFILE || error == -ENFILE || error == -ENOBUFS || error == -ENOMEM;
}

void acceptor_ready(echo_worker *worker)
{
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        const int fd = accept_within_limit(worker);

        /* Any other error is an empty backlog, or one client's own: epoll tells if more wait. */
        if (fd < 0) {
            if (means_no_room(fd))
                pause_accepting(worker);
            return;
        }
        worker->totals.accepted++;
        connection_open(worker, fd);
    }
}

void acceptor_release(echo_worker *worker, int fd, close_reason reason)
{
    close(fd); /* it has no copy, so this also takes it out of the epoll set */
    worker->totals.closed[reason]++;
    atomic_fetch_sub(&worker->server->connections, 1);
    if (tw_timer_cancel(worker->queue, &worker->accept_retry))
        watch_listener(worker, EPOLLIN);
}
