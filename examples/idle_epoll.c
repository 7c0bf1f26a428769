/* Closes idle connections in an epoll loop, which sleeps for as long as the queue says. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <tickwheel/queue.h>

#include "demo_client.h"

#define IDLE_LIMIT TW_MS(300)
#define BATCH 64

typedef struct {
    int fd;
    size_t received;
    tw_timer idle;
} connection;

static void close_connection(tw_queue *queue, connection *self, const char *why)
{
    printf("closed after %zu bytes: %s\n", self->received, why);
    tw_timer_cancel(queue, &self->idle);
    close(self->fd);
    free(self);
}

/* Returns false if there was nothing to read. */
static bool receive(tw_queue *queue, connection *self)
{
    char buffer[4096];
    const ssize_t count = read(self->fd, buffer, sizeof buffer);

    if (count < 0 && errno == EAGAIN)
        return false;
    if (count > 0) {
        self->received += (size_t)count;
        tw_timer_extend(queue, &self->idle, IDLE_LIMIT);
    } else {
        close_connection(queue, self, "hung up");
    }
    return true;
}

/* A byte may have come in time, but after the batch was fetched, or with no room in the batch. */
static void on_idle(tw_queue *queue, tw_timer *timer)
{
    if (!receive(queue, timer->data))
        close_connection(queue, timer->data, "idle");
}

static void open_connection(tw_queue *queue, int epoll, int fd)
{
    connection *const self = calloc(1, sizeof *self);
    struct epoll_event interest = {.events = EPOLLIN, .data.ptr = self};

    if (self == NULL || epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &interest) != 0)
        err(1, "cannot open a connection");
    self->fd = fd;
    tw_timer_init(&self->idle, on_idle, self);
    tw_timer_start(queue, &self->idle, IDLE_LIMIT, 0);
}

static void run_loop(tw_queue *queue, int epoll)
{
    while (tw_queue_count(queue) > 0) {
        struct epoll_event events[BATCH];
        const int count = epoll_wait(epoll, events, BATCH, tw_queue_timeout_ms(queue));

        if (count < 0 && errno != EINTR)
            err(1, "epoll_wait");
        for (int i = 0; i < count; i++)
            receive(queue, events[i].data.ptr);

        /* After the batch, not inside it: a timeout frees what a later event may point to. */
        tw_queue_run(queue);
    }
}

int main(void)
{
    client silent = {.bytes_left = 0};
    client chatty = {.bytes_left = 10};
    const int epoll = epoll_create1(EPOLL_CLOEXEC);
    tw_queue *queue;

    if (epoll < 0)
        err(1, "epoll_create1");
    check(tw_queue_new(&queue, NULL), "make the queue");
    open_connection(queue, epoll, connect_client(queue, &silent, SOCK_NONBLOCK));
    open_connection(queue, epoll, connect_client(queue, &chatty, SOCK_NONBLOCK));
    run_loop(queue, epoll);
    tw_queue_free(queue);
    close(epoll);
    return 0;
}
