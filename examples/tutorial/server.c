/* Answers a line that holds a number with the count of primes below it. See docs/tutorial.md. */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tickwheel/manager.h>
#include <tickwheel/uv.h>
#include <uv.h>

static uv_loop_t *loop;
static tw_queue *queue;
static unsigned open_connections;

/* tickwheel returns 0 or a negative errno, as libuv does on Unix. */
static void check(int error, const char *what)
{
    if (error != 0) {
        fprintf(stderr, "cannot %s: %s\n", what, strerror(-error));
        exit(1);
    }
}

static void on_report(tw_queue *timers, tw_timer *timer)
{
    (void)timers;
    (void)timer;
    printf("%u connections are open\n", open_connections);
}

static void start_reports(void)
{
    static tw_timer report;

    tw_timer_init(&report, on_report, NULL);
    tw_timer_set_background(queue, &report, true);
    tw_timer_start(queue, &report, TW_SEC(1), TW_SEC(5));
}

#define IDLE_LIMIT TW_SEC(10)

typedef struct {
    uv_tcp_t stream;
    tw_timer idle;
    char request[32];
    unsigned length;

    uv_work_t work;
    unsigned long primes;
    atomic_bool answered; /* set on the loop, and read in the thread pool */
    bool refused;
} connection;

static void start_job(connection *self);

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void close_connection(connection *self)
{
    tw_timer_cancel(queue, &self->idle); /* a pending timer must not be freed */
    uv_close((uv_handle_t *)&self->stream, on_closed);
    open_connections--;
}

static void on_idle(tw_queue *timers, tw_timer *timer)
{
    (void)timers;
    close_connection(timer->data);
}

/* With the buffer full this lends no room, which on_read() gets as an error. */
static void lend_buffer(uv_handle_t *handle, size_t suggested_size, uv_buf_t *buffer)
{
    connection *const self = handle->data;
    const unsigned room = sizeof self->request - 1;

    (void)suggested_size;
    *buffer = uv_buf_init(self->request + self->length, room - self->length);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    connection *const self = stream->data;

    if (count < 0) {
        close_connection(self);
    } else if (count > 0) {
        self->length += (unsigned)count;
        tw_timer_extend(queue, &self->idle, IDLE_LIMIT);
        if (memchr(buffer->base, '\n', (size_t)count) != NULL)
            start_job(self);
    }
}

static void on_connection(uv_stream_t *server, int status)
{
    if (status != 0)
        return;

    connection *const self = calloc(1, sizeof *self);

    check(self == NULL ? UV_ENOMEM : uv_tcp_init(loop, &self->stream), "make a connection");
    self->stream.data = self;
    open_connections++;
    tw_timer_init(&self->idle, on_idle, self);
    tw_timer_start(queue, &self->idle, IDLE_LIMIT, 0);
    if (uv_accept(server, (uv_stream_t *)&self->stream) != 0 ||
        uv_read_start((uv_stream_t *)&self->stream, lend_buffer, on_read) != 0)
        close_connection(self);
}

static uv_tcp_t listener;
static struct sockaddr_in address;

static void start_listening(void)
{
    int size = sizeof address;

    check(uv_ip4_addr("127.0.0.1", 0, &address), "read the address"); /* 0 is any free port */
    check(uv_tcp_init(loop, &listener), "make a socket");
    check(uv_tcp_bind(&listener, (struct sockaddr *)&address, 0), "bind");
    check(uv_listen((uv_stream_t *)&listener, SOMAXCONN, on_connection), "listen");
    check(uv_tcp_getsockname(&listener, (struct sockaddr *)&address, &size), "get the port");
    printf("listening on port %d\n", ntohs(address.sin_port));
    fflush(stdout);
}

#define JOB_LIMIT TW_SEC(1)

static tw_manager *manager;

/* Sends the first answer only. One short line fits in the socket, unless the client has gone. */
static void answer(connection *self, const char *text)
{
    char line[32];
    const int length = snprintf(line, sizeof line, "%s\n", text);
    const uv_buf_t buffer = uv_buf_init(line, (unsigned)length);

    if (self->answered)
        return;
    self->answered = true;
    if (uv_try_write((uv_stream_t *)&self->stream, &buffer, 1) != length)
        fprintf(stderr, "a client has left without its answer\n");
}

/* On the loop, so it may use the loop's handles. */
static unsigned on_deadline(const tw_event *event, void *data)
{
    if (event->status == 0)
        answer(data, "too slow");
    return TW_TASK_CONTINUE;
}

/* On a thread of the pool, which may use the manager, but not the queue or the loop. */
static void count_primes(uv_work_t *work)
{
    connection *const self = work->data;
    const unsigned long limit = strtoul(self->request, NULL, 10);
    tw_id deadline;

    self->refused = tw_manager_schedule(manager, JOB_LIMIT, 0, on_deadline, self, &deadline) != 0;
    if (self->refused)
        return;
    for (unsigned long number = 2; number < limit && !self->answered; number++) {
        unsigned long divisor = 2;

        while (divisor * divisor <= number && number % divisor != 0)
            divisor++;
        self->primes += divisor * divisor > number;
    }
    tw_manager_cancel(manager, deadline); /* harmless if it has fired */
}

/* On the loop again. */
static void after_job(uv_work_t *work, int status)
{
    connection *const self = work->data;
    char count[24];

    snprintf(count, sizeof count, "%lu", self->primes);
    answer(self, status != 0 || self->refused ? "unavailable" : count);
    close_connection(self);
}

/* Nothing else closes the connection until after_job() does. */
static void start_job(connection *self)
{
    uv_read_stop((uv_stream_t *)&self->stream);
    tw_timer_cancel(queue, &self->idle);
    self->work.data = self;
    check(uv_queue_work(loop, &self->work, count_primes, after_job), "queue a job");
}

static uv_signal_t interrupt, terminate;

static void close_if_connection(tw_queue *timers, tw_timer *timer)
{
    (void)timers;
    if (tw_timer_callback(timer) == on_idle)
        close_connection(timer->data);
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)handle;
    (void)number;
    uv_close((uv_handle_t *)&interrupt, NULL);
    uv_close((uv_handle_t *)&terminate, NULL);
    uv_close((uv_handle_t *)&listener, NULL);
    tw_queue_clear(queue, close_if_connection);
    check(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, 0), "shut down");
}

int main(void)
{
    tw_uv *adapter;

#ifdef SIGPIPE
    signal(SIGPIPE, SIG_IGN); /* or a write to a client that has gone would end the program */
#endif
    loop = uv_default_loop();
    check(loop == NULL ? UV_ENOMEM : tw_queue_new(&queue, NULL), "make the loop and the queue");
    check(tw_uv_attach(&adapter, loop, queue), "attach the queue");
    check(tw_manager_attach(&manager, loop, NULL), "attach the manager");
    check(uv_signal_init(loop, &interrupt), "make a signal handle");
    check(uv_signal_start(&interrupt, on_signal, SIGINT), "catch Ctrl-C");
    check(uv_signal_init(loop, &terminate), "make a signal handle");
    check(uv_signal_start(&terminate, on_signal, SIGTERM), "catch SIGTERM");
    start_reports();
    start_listening();
    uv_run(loop, UV_RUN_DEFAULT);

    tw_manager_free(manager); /* no job is left, so no other thread uses it */
    tw_uv_detach(adapter);
    tw_queue_free(queue);
    uv_run(loop, UV_RUN_DEFAULT); /* finishes closing their handles */
    check(uv_loop_close(loop), "close the loop");
    return 0;
}
