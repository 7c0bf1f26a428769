/* Closes idle connections in an io_uring loop, which polls the queue's descriptor. */
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <liburing.h>
#include <tickwheel/queue.h>

#include "demo_client.h"

#define IDLE_LIMIT TW_MS(300)
#define EXIT_SKIPPED 77

typedef struct {
    int fd;
    size_t received;
    tw_timer idle;
    char buffer[4096];
} connection;

static struct io_uring ring;
static unsigned open_connections;

static struct io_uring_sqe *new_request(void)
{
    if (io_uring_sq_space_left(&ring) == 0 && io_uring_submit(&ring) <= 0)
        errx(1, "the ring is full");
    return io_uring_get_sqe(&ring);
}

static void receive(connection *self)
{
    struct io_uring_sqe *const request = new_request();

    io_uring_prep_recv(request, self->fd, self->buffer, sizeof self->buffer, 0);
    io_uring_sqe_set_data(request, self);
}

/*
 * The kernel still has the buffer, and may have put bytes in it that came in time. So decide
 * nothing here: cancel the receive, and let its result tell.
 */
static void on_idle(tw_queue *queue, tw_timer *timer)
{
    struct io_uring_sqe *const request = new_request();

    (void)queue;
    io_uring_prep_cancel(request, timer->data, 0);
    io_uring_sqe_set_data(request, NULL);
}

static void on_received(tw_queue *queue, connection *self, int count)
{
    if (count > 0) {
        self->received += (size_t)count;
        tw_timer_extend(queue, &self->idle, IDLE_LIMIT);
        receive(self);
        return;
    }

    const bool timed_out = count == -ECANCELED || count == -EINTR;

    printf("closed after %zu bytes: %s\n", self->received, timed_out ? "idle" : "hung up");
    tw_timer_cancel(queue, &self->idle);
    close(self->fd);
    free(self);
    open_connections--;
}

static void open_connection(tw_queue *queue, int fd)
{
    connection *const self = calloc(1, sizeof *self);

    if (self == NULL)
        err(1, "calloc");
    self->fd = fd;
    tw_timer_init(&self->idle, on_idle, self);
    tw_timer_start(queue, &self->idle, IDLE_LIMIT, 0);
    receive(self);
    open_connections++;
}

static void poll_queue(tw_queue *queue)
{
    struct io_uring_sqe *const request = new_request();

    io_uring_prep_poll_add(request, tw_queue_fd(queue), POLLIN);
    io_uring_sqe_set_data(request, queue);
}

/* Handles one batch of completions. Returns true if the queue's poll was among them. */
static bool serve_batch(tw_queue *queue)
{
    const int result = io_uring_submit_and_wait(&ring, 1);
    bool queue_has_work = false;

    if (result < 0 && result != -EINTR)
        errx(1, "io_uring_submit_and_wait: %s", strerror(-result));

    /* Only those that are there now. Busy clients could add more for ever, and starve timers. */
    for (unsigned left = io_uring_cq_ready(&ring); left > 0; left--) {
        struct io_uring_cqe *done;

        if (io_uring_peek_cqe(&ring, &done) != 0)
            break;

        void *const source = io_uring_cqe_get_data(done);

        if (source == queue)
            queue_has_work = true;
        else if (source != NULL)
            on_received(queue, source, done->res);
        io_uring_cqe_seen(&ring, done);
    }
    return queue_has_work;
}

static void run_loop(tw_queue *queue)
{
    poll_queue(queue);
    while (open_connections > 0) {
        if (serve_batch(queue)) {
            tw_queue_run(queue);
            poll_queue(queue);
        }
    }
}

int main(void)
{
    client silent = {.bytes_left = 0};
    client chatty = {.bytes_left = 10};
    const int error = io_uring_queue_init(64, &ring, 0);
    tw_queue *queue;

    if (error != 0)
        errx(EXIT_SKIPPED, "the kernel refuses io_uring: %s", strerror(-error));
    check(tw_queue_new(&queue, NULL), "make the queue");
    check(tw_queue_fd(queue), "get the queue's descriptor");
    open_connection(queue, connect_client(queue, &silent, 0));
    open_connection(queue, connect_client(queue, &chatty, 0));
    run_loop(queue);
    io_uring_queue_exit(&ring);
    tw_queue_free(queue);
    return 0;
}
