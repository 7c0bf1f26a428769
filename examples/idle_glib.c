/* Closes idle connections in a GLib main loop, which watches the queue's descriptor. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include <glib-unix.h>
#include <tickwheel/queue.h>

#include "demo_client.h"

#define IDLE_LIMIT TW_MS(300)

typedef struct {
    tw_queue *queue;
    int fd;
    guint source;
    size_t received;
    tw_timer idle;
} connection;

static void close_connection(connection *self, const char *why)
{
    printf("closed after %zu bytes: %s\n", self->received, why);
    tw_timer_cancel(self->queue, &self->idle);
    g_source_remove(self->source);
    close(self->fd);
    g_free(self);
}

/* Returns false if there was nothing to read. */
static bool receive(connection *self)
{
    char buffer[4096];
    const ssize_t count = read(self->fd, buffer, sizeof buffer);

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

/* A byte may have come in time, but since the loop last polled. */
static void on_idle(tw_queue *queue, tw_timer *timer)
{
    (void)queue;
    if (!receive(timer->data))
        close_connection(timer->data, "idle");
}

static gboolean on_readable(int fd, GIOCondition condition, void *self)
{
    (void)fd;
    (void)condition;
    receive(self);
    return G_SOURCE_CONTINUE;
}

static void open_connection(tw_queue *queue, int fd)
{
    connection *const self = g_new0(connection, 1);

    self->queue = queue;
    self->fd = fd;
    self->source = g_unix_fd_add(fd, G_IO_IN, on_readable, self);
    tw_timer_init(&self->idle, on_idle, self);
    tw_timer_start(queue, &self->idle, IDLE_LIMIT, 0);
}

/* A queue in the main loop. Its one source is by turns a watch, and a call to run the timers. */
typedef struct {
    tw_queue *queue;
    guint source;
} queue_driver;

static gboolean run_timers(void *data);

/*
 * GLib calls the sources of one priority in the order in which they were added, so a new one runs
 * after the I/O of every connection. At a lower priority, a busy loop would never run it at all.
 */
static gboolean on_queue_readable(int fd, GIOCondition condition, void *data)
{
    queue_driver *const driver = data;

    (void)fd;
    (void)condition;
    driver->source = g_idle_add_full(G_PRIORITY_DEFAULT, run_timers, driver, NULL);
    return G_SOURCE_REMOVE;
}

static void watch_queue(queue_driver *driver)
{
    const int fd = tw_queue_fd(driver->queue);

    check(fd, "get the queue's descriptor");
    driver->source = g_unix_fd_add(fd, G_IO_IN, on_queue_readable, driver);
}

static gboolean run_timers(void *data)
{
    queue_driver *const driver = data;

    tw_queue_run(driver->queue);
    watch_queue(driver);
    return G_SOURCE_REMOVE;
}

int main(void)
{
    client silent = {.bytes_left = 0};
    client chatty = {.bytes_left = 10};
    tw_queue *queue;

    check(tw_queue_new(&queue, NULL), "make the queue");

    /* This is all that a program with g_main_loop_run() needs, too. */
    queue_driver driver = {.queue = queue};

    watch_queue(&driver);
    open_connection(queue, connect_client(queue, &silent, SOCK_NONBLOCK));
    open_connection(queue, connect_client(queue, &chatty, SOCK_NONBLOCK));
    while (tw_queue_count(queue) > 0)
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(driver.source);
    tw_queue_free(queue);
    return 0;
}
