/* Closes idle connections in a libuv loop, which runs the queue through the adapter. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tickwheel/uv.h>
#include <uv.h>

#define IDLE_LIMIT TW_MS(300)

typedef struct {
    uv_tcp_t stream;
    size_t received;
    bool overdue;
    tw_timer idle;
} connection;

static void check(int error, const char *what)
{
    if (error != 0) {
        fprintf(stderr, "cannot %s: %s\n", what, strerror(-error));
        exit(1);
    }
}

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

/* A byte may have come in time, but since the loop last polled. So let it poll once more. */
static void on_idle(tw_queue *queue, tw_timer *timer)
{
    connection *const self = timer->data;

    if (self->overdue) {
        close_connection(queue, self, "idle");
    } else {
        self->overdue = true;
        tw_timer_start(queue, timer, 0, 0);
    }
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
        self->overdue = false;
        tw_timer_extend(queue, &self->idle, IDLE_LIMIT);
    } else if (count < 0) {
        close_connection(queue, self, "hung up");
    }
}

static void open_stream(uv_loop_t *loop, uv_tcp_t *stream, uv_os_sock_t socket)
{
    check(uv_tcp_init(loop, stream), "make a stream");
    check(uv_tcp_open(stream, socket), "open a connection");
}

static void open_connection(tw_queue *queue, uv_loop_t *loop, uv_os_sock_t socket)
{
    connection *const self = calloc(1, sizeof *self);

    check(self == NULL ? UV_ENOMEM : 0, "make a connection");
    open_stream(loop, &self->stream, socket);
    self->stream.data = self;
    check(uv_read_start((uv_stream_t *)&self->stream, lend_buffer, on_read), "read");
    tw_timer_init(&self->idle, on_idle, self);
    tw_timer_start(queue, &self->idle, IDLE_LIMIT, 0);
}

/* Stands in for the network: a client that sends a byte every 50 ms, and then goes quiet. */
typedef struct {
    int bytes_left;
    uv_tcp_t stream;
    tw_timer timer;
} client;

static void send_byte(tw_queue *queue, tw_timer *timer)
{
    client *const self = timer->data;
    char byte = '.';
    const uv_buf_t buffer = uv_buf_init(&byte, 1);

    if (self->bytes_left-- > 0 && uv_try_write((uv_stream_t *)&self->stream, &buffer, 1) == 1)
        tw_timer_start(queue, timer, TW_MS(50), 0);
    tw_queue_break(queue); /* let the server read it before any timeout of this pass */
}

/* Returns the server's end of the connection. */
static uv_os_sock_t connect_client(tw_queue *queue, uv_loop_t *loop, client *self)
{
    uv_os_sock_t ends[2];

    check(uv_socketpair(SOCK_STREAM, 0, ends, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE), "connect");
    open_stream(loop, &self->stream, ends[1]);
    tw_timer_init(&self->timer, send_byte, self);
    tw_timer_start(queue, &self->timer, 0, 0);
    return ends[0];
}

int main(void)
{
    client silent = {.bytes_left = 0};
    client chatty = {.bytes_left = 10};
    uv_loop_t *const loop = uv_default_loop();
    tw_queue *queue;
    tw_uv *adapter;

#ifdef SIGPIPE
    signal(SIGPIPE, SIG_IGN); /* or a write to a peer that has gone would end the program */
#endif
    check(loop == NULL ? UV_ENOMEM : 0, "make the loop");
    check(tw_queue_new(&queue, NULL), "make the queue");
    check(tw_uv_attach(&adapter, loop, queue), "attach the queue");
    loop->data = queue;
    open_connection(queue, loop, connect_client(queue, loop, &silent));
    open_connection(queue, loop, connect_client(queue, loop, &chatty));
    uv_run(loop, UV_RUN_DEFAULT);

    uv_close((uv_handle_t *)&silent.stream, NULL);
    uv_close((uv_handle_t *)&chatty.stream, NULL);
    tw_uv_detach(adapter);
    tw_queue_free(queue);
    uv_run(loop, UV_RUN_DEFAULT); /* finishes closing the handles */
    check(uv_loop_close(loop), "close the loop");
    return 0;
}
