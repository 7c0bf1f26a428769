/* Closes idle connections in a libevent loop, which watches the queue's descriptor. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <event2/event.h>
#include <tickwheel/queue.h>

#include "demo_client.h"

#define IDLE_LIMIT TW_MS(300)

typedef struct {
    tw_queue *queue;
    struct event *readable;
    size_t received;
    tw_timer idle;
} connection;

static void close_connection(connection *self, const char *why)
{
    const int fd = event_get_fd(self->readable);

    printf("closed after %zu bytes: %s\n", self->received, why);
    tw_timer_cancel(self->queue, &self->idle);
    event_free(self->readable);
    close(fd);
    free(self);
}

/* Returns false if there was nothing to read. */
static bool receive(connection *self)
{
    char buffer[4096];
    const ssize_t count = read(event_get_fd(self->readable), buffer, sizeof buffer);

    if (count < 0 && errno == EAGAIN)
        return false;
    if (count > 0) {
        self->received += (size_t)count;
        tw_timer_extend(self->queue, &self->idle, IDLE_LIMIT);
    } else {
        close_connection(self, "hung up");
    }
    return true;
}

/* A byte may have come in time, but after the batch was fetched, or with no room in the batch. */
static void on_idle(tw_queue *queue, tw_timer *timer)
{
    (void)queue;
    if (!receive(timer->data))
        close_connection(timer->data, "idle");
}

static void on_readable(int fd, short what, void *self)
{
    (void)fd;
    (void)what;
    receive(self);
}

static void open_connection(tw_queue *queue, struct event_base *base, int fd)
{
    connection *const self = calloc(1, sizeof *self);

    if (self == NULL)
        err(1, "calloc");
    self->queue = queue;
    self->readable = event_new(base, fd, EV_READ | EV_PERSIST, on_readable, self);
    if (self->readable == NULL || event_add(self->readable, NULL) != 0)
        errx(1, "cannot open a connection");
    tw_timer_init(&self->idle, on_idle, self);
    tw_timer_start(queue, &self->idle, IDLE_LIMIT, 0);
}

static void run_timers(int fd, short what, void *queue)
{
    (void)fd;
    (void)what;
    tw_queue_run(queue);
}

/* A newly active event goes to the back of the line, so the timers run after this batch of I/O. */
static void on_queue_readable(int fd, short what, void *run)
{
    (void)fd;
    event_active(run, what, 0);
}

/* Keeps the loop running exactly while a timer is pending. */
static void on_alive(bool alive, void *wake)
{
    if ((alive ? event_add(wake, NULL) : event_del(wake)) != 0)
        errx(1, "cannot watch the queue");
}

static void run_loop(tw_queue *queue, struct event_base *base)
{
    const int fd = tw_queue_fd(queue);
    struct event *const run = event_new(base, -1, 0, run_timers, queue);
    struct event *const wake = event_new(base, fd, EV_READ | EV_PERSIST, on_queue_readable, run);

    check(fd, "get the queue's descriptor");
    if (run == NULL || wake == NULL)
        errx(1, "cannot make the events");
    check(tw_queue_watch(queue, on_alive, wake), "watch the queue");
    if (event_base_dispatch(base) < 0)
        errx(1, "the loop has failed");
    tw_queue_watch(queue, NULL, NULL);
    event_free(wake);
    event_free(run);
}

int main(void)
{
    client silent = {.bytes_left = 0};
    client chatty = {.bytes_left = 10};
    struct event_base *const base = event_base_new();
    tw_queue *queue;

    if (base == NULL)
        errx(1, "cannot make the loop");
    check(tw_queue_new(&queue, NULL), "make the queue");
    open_connection(queue, base, connect_client(queue, &silent, SOCK_NONBLOCK));
    open_connection(queue, base, connect_client(queue, &chatty, SOCK_NONBLOCK));
    run_loop(queue, base);
    tw_queue_free(queue);
    event_base_free(base);
    return 0;
}
