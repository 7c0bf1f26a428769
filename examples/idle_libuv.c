/* Closes idle connections in a libuv loop, which runs the queue through the adapter. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include <tickwheel/uv.h>
#include <uv.h>

#define IDLE_LIMIT TW_MS(300)

typedef struct {
    uv_pipe_t stream;
    size_t received;
    tw_timer idle;
} connection;

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void close_connection(tw_queue *queue, connection *self, const char *why)
{
    printf("closed after %zu bytes: %s\n", self->received, why);
    tw_timer_cancel(queue, &self->idle); /* unlike a uv_timer_t, it needs no closing */
    uv_close((uv_handle_t *)&self->stream, on_closed);
}

static void on_idle(tw_queue *queue, tw_timer *timer)
{
    close_connection(queue, timer->data, "idle");
}

static void lend_buffer(uv_handle_t *handle, size_t suggested_size, uv_buf_t *buffer)
{
    static char bytes[4096];

    (void)handle;
    (void)suggested_size;
    *buffer = uv_buf_init(bytes, sizeof bytes);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    tw_queue *const queue = stream->loop->data;
    connection *const self = stream->data;

    (void)buffer;
    if (count > 0) {
        self->received += (size_t)count;
        tw_timer_extend(queue, &self->idle, IDLE_LIMIT);
    } else if (count < 0) {
        close_connection(queue, self, "hung up");
    }
}

static void open_connection(tw_queue *queue, uv_loop_t *loop, int fd)
{
    connection *const self = calloc(1, sizeof *self);

    if (self == NULL || uv_pipe_init(loop, &self->stream, 0) != 0 ||
        uv_pipe_open(&self->stream, fd) != 0)
        errx(1, "cannot open a connection");
    self->stream.data = self;
    uv_read_start((uv_stream_t *)&self->stream, lend_buffer, on_read);
    tw_timer_init(&self->idle, on_idle, self);
    tw_timer_start(queue, &self->idle, IDLE_LIMIT, 0);
}

/* Stands in for the network: a client that sends a byte every 50 ms, and then goes quiet. */
typedef struct {
    int bytes_left;
    int fd;
    tw_timer timer;
} client;

static void send_byte(tw_queue *queue, tw_timer *timer)
{
    client *const self = timer->data;

    if (self->bytes_left-- > 0 && send(self->fd, ".", 1, MSG_NOSIGNAL) == 1)
        tw_timer_start(queue, timer, TW_MS(50), 0);
    tw_queue_break(queue); /* let the server read it before any timeout of this pass */
}

/* Returns the server's end of the connection. */
static int connect_client(tw_queue *queue, client *self)
{
    int fds[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds) != 0)
        err(1, "socketpair");
    self->fd = fds[1];
    tw_timer_init(&self->timer, send_byte, self);
    tw_timer_start(queue, &self->timer, 0, 0);
    return fds[0];
}

int main(void)
{
    client silent = {.bytes_left = 0};
    client chatty = {.bytes_left = 10};
    uv_loop_t *const loop = uv_default_loop();
    tw_queue *queue;
    tw_uv *adapter;

    if (loop == NULL || tw_queue_new(&queue, NULL) != 0 || tw_uv_attach(&adapter, loop, queue) != 0)
        errx(1, "cannot make the loop and its queue");
    loop->data = queue;
    open_connection(queue, loop, connect_client(queue, &silent));
    open_connection(queue, loop, connect_client(queue, &chatty));
    uv_run(loop, UV_RUN_DEFAULT);

    tw_uv_detach(adapter);
    tw_queue_free(queue);
    uv_run(loop, UV_RUN_DEFAULT); /* finishes closing the adapter's handles */
    return uv_loop_close(loop) == 0 ? 0 : 1;
}
