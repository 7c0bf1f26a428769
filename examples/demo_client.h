/*
 * Stands in for the network in the idle_*.c examples: a client that sends a byte every 50 ms, and
 * then goes quiet. A real server has accept() in its place.
 */
#ifndef DEMO_CLIENT_H
#define DEMO_CLIENT_H

#include <err.h>
#include <string.h>
#include <sys/socket.h>

#include <tickwheel/queue.h>

typedef struct {
    int bytes_left;
    int fd;
    tw_timer timer;
} client;

static inline void check(int error, const char *what)
{
    if (error < 0)
        errx(1, "cannot %s: %s", what, strerror(-error));
}

static inline void send_byte(tw_queue *queue, tw_timer *timer)
{
    client *const self = timer->data;

    if (self->bytes_left-- > 0 && send(self->fd, ".", 1, MSG_NOSIGNAL) == 1)
        tw_timer_start(queue, timer, TW_MS(50), 0);
    tw_queue_break(queue); /* let the server read it before any timeout of this pass */
}

/* Returns the server's end of the connection. */
static inline int connect_client(tw_queue *queue, client *self, int socket_flags)
{
    int fds[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | socket_flags, 0, fds) != 0)
        err(1, "socketpair");
    self->fd = fds[1];
    tw_timer_init(&self->timer, send_byte, self);
    tw_timer_start(queue, &self->timer, 0, 0);
    return fds[0];
}

#endif
