#include "acceptor.h"

#include "listen.h"
#include "watch.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define RETRY_DELAY TW_MS(50)

/* This cannot fail: the listener is in the set already, so there is nothing to allocate. */
static void watch_listener(echo_acceptor *acceptor, uint32_t events)
{
    watch(acceptor->epoll_fd, EPOLL_CTL_MOD, acceptor->fd, events, acceptor);
}

/*
 * The listener would stay readable and make the loop spin, and closing it would reset the clients
 * that wait. It takes a timer to resume, since it may be another worker that makes room.
 */
static void pause_accepting(echo_acceptor *acceptor)
{
    watch_listener(acceptor, 0);
    tw_timer_start(acceptor->queue, &acceptor->retry, RETRY_DELAY, 0);
}

static void on_retry(tw_queue *queue, tw_timer *timer)
{
    (void)queue;
    watch_listener(timer->data, EPOLLIN);
}

int acceptor_start(echo_acceptor *acceptor)
{
    tw_timer_init(&acceptor->retry, on_retry, acceptor);
    return watch(acceptor->epoll_fd, EPOLL_CTL_ADD, acceptor->fd, EPOLLIN, acceptor);
}

void acceptor_stop(echo_acceptor *acceptor)
{
    tw_timer_cancel(acceptor->queue, &acceptor->retry);
    watch(acceptor->epoll_fd, EPOLL_CTL_DEL, acceptor->fd, 0, NULL);
    shutdown(acceptor->fd, SHUT_RD);
}

/* Returns a socket or a negative errno. The place comes first, or two workers could share it. */
static int accept_within_limit(const echo_acceptor *acceptor)
{
    connection_places *const places = acceptor->places;
    int result = -EMFILE;

    if (atomic_fetch_add(&places->taken, 1) < places->most) {
        const int fd = accept4(acceptor->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        result = fd >= 0 ? fd : -errno;
    }
    if (result < 0)
        atomic_fetch_sub(&places->taken, 1);
    return result;
}

static bool means_no_room(int error)
{
    return error == -EMFILE || error == -ENFILE || error == -ENOBUFS || error == -ENOMEM;
}

/*
 * The listener has one turn in each round of all the busy connections. With a small count per
 * turn, clients would be let in more slowly the busier the server was. So a turn may take a whole
 * backlog, but no more: a flood of new clients must not shut out the old ones, or their timers.
 */
void acceptor_ready(echo_acceptor *acceptor, void (*on_client)(int fd, void *context),
                    void *context)
{
    for (int i = 0; i < LISTEN_BACKLOG; i++) {
        const int fd = accept_within_limit(acceptor);

        /* Any other error is an empty backlog, or one client's own: epoll tells if more wait. */
        if (fd < 0) {
            if (means_no_room(fd))
                pause_accepting(acceptor);
            return;
        }
        on_client(fd, context);
    }
}

void acceptor_release(echo_acceptor *acceptor, int fd)
{
    close(fd); /* it has no copy, so this also takes it out of the epoll set */
    atomic_fetch_sub(&acceptor->places->taken, 1);
    if (tw_timer_cancel(acceptor->queue, &acceptor->retry))
        watch_listener(acceptor, EPOLLIN);
}
