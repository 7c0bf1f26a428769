/*
 * Retry with exponential backoff and jitter. The same code runs twice: in unit tests that cover a
 * day on the manual clock, and on the real clock against a server that is slow to start.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tickwheel/uv.h>
#include <uv.h>

#define FIRST_WAIT TW_MS(100)
#define LONGEST_WAIT TW_SEC(60)

typedef struct retry {
    void (*attempt)(struct retry *self); /* calls retry_later() if it fails, then or afterwards */
    uint64_t (*draw)(void);              /* a random number */
    void *context;
    tw_queue *queue;
    unsigned attempts;
    tw_ns wait;
    tw_timer timer;
} retry;

static void on_retry(tw_queue *queue, tw_timer *timer)
{
    retry *const self = timer->data;

    (void)queue;
    self->attempts++;
    self->attempt(self);
}

/* Makes the first attempt. The caller has filled in the first four fields. */
static void retry_start(retry *self)
{
    self->wait = FIRST_WAIT;
    tw_timer_init(&self->timer, on_retry, self);
    on_retry(self->queue, &self->timer);
}

/* Jitter takes up to half off each wait, so that clients that failed together come back apart. */
static void retry_later(retry *self)
{
    const tw_ns jitter = self->draw() % (self->wait / 2);

    tw_timer_start(self->queue, &self->timer, self->wait - jitter, 0);
    self->wait = self->wait < LONGEST_WAIT / 2 ? self->wait * 2 : LONGEST_WAIT;
}

static void check(int error, const char *what)
{
    if (error != 0) {
        fprintf(stderr, "cannot %s: %s\n", what, strerror(-error));
        exit(1);
    }
}

/* Not rand(): unseeded, it would give every client the same jitter. */
static uint64_t draw_at_random(void)
{
    uint64_t number = 0;

    check(uv_random(NULL, NULL, &number, sizeof number, 0, NULL), "get a random number");
    return number;
}

/* The unit tests. They do not sleep, and with no jitter their counts are exact. */

static uint64_t draw_zero(void)
{
    return 0;
}

static void ask_service(retry *self)
{
    const bool *const service_up = self->context;

    if (!*service_up)
        retry_later(self);
}

static tw_queue *new_queue(tw_clock clock)
{
    tw_queue *queue;

    check(tw_queue_new(&queue, &(tw_queue_options){.clock = clock}), "make a queue");
    return queue;
}

static void advance_to(tw_queue *queue, tw_ns time)
{
    check(tw_queue_advance(queue, tw_ns_sub(time, tw_queue_now(queue))), "advance the clock");
}

static void expect_attempts(const retry *self, tw_ns by_time, unsigned expected)
{
    advance_to(self->queue, by_time);
    if (self->attempts != expected) {
        fprintf(stderr, "test: %u attempts, expected %u\n", self->attempts, expected);
        exit(1);
    }
}

static void test_a_day_long_outage(void)
{
    const tw_ns day = TW_SEC(86400);
    bool service_up = false;
    retry subject = {.attempt = ask_service,
                     .draw = draw_zero,
                     .context = &service_up,
                     .queue = new_queue(TW_CLOCK_MANUAL)};

    retry_start(&subject);
    expect_attempts(&subject, TW_MS(99), 1);
    expect_attempts(&subject, TW_MS(100), 2);
    expect_attempts(&subject, TW_MS(102300), 11); /* ten waits, from 0.1 s to 51.2 s */
    expect_attempts(&subject, day, 11 + 1438);    /* then one a minute */

    service_up = true;
    expect_attempts(&subject, day + LONGEST_WAIT, 1450);
    expect_attempts(&subject, 2 * day, 1450);
    printf("test: a day-long outage took %u attempts\n", subject.attempts);
    tw_queue_free(subject.queue);
}

static void test_many_clients_come_back_apart(void)
{
    enum { CLIENTS = 1000 };
    static retry clients[CLIENTS];
    tw_queue *const queue = new_queue(TW_CLOCK_MANUAL);
    bool service_up = false;

    for (size_t i = 0; i < CLIENTS; i++) {
        clients[i] = (retry){
            .attempt = ask_service, .draw = draw_at_random, .context = &service_up, .queue = queue};
        retry_start(&clients[i]);
    }
    service_up = true;
    for (unsigned ms = 50; ms <= 100; ms += 25) {
        advance_to(queue, TW_MS(ms));
        printf("test: %zu of %d clients were back after %u ms\n", CLIENTS - tw_queue_count(queue),
               CLIENTS, ms);
    }
    tw_queue_free(queue);
}

/* The real thing. The server's port refuses connections until it starts to listen. */

typedef struct {
    uv_loop_t *loop;
    struct sockaddr_in address;
    uv_tcp_t socket;
    uv_connect_t request;
} dialer;

static void on_refused_socket_closed(uv_handle_t *socket)
{
    retry_later(socket->data);
}

static void on_connect(uv_connect_t *request, int status)
{
    const retry *const connecting = request->handle->data;

    if (status == 0) {
        printf("connected on attempt %u\n", connecting->attempts);
        uv_stop(request->handle->loop);
    }
    uv_close((uv_handle_t *)request->handle, status == 0 ? NULL : on_refused_socket_closed);
}

static void try_to_connect(retry *connecting)
{
    dialer *const self = connecting->context;
    const struct sockaddr *const address = (struct sockaddr *)&self->address;

    check(uv_tcp_init(self->loop, &self->socket), "make a socket");
    self->socket.data = connecting;
    if (uv_tcp_connect(&self->request, &self->socket, address, on_connect) != 0)
        uv_close((uv_handle_t *)&self->socket, on_refused_socket_closed);
}

static void ignore_client(uv_stream_t *server, int status)
{
    (void)server;
    (void)status;
}

static void start_listening(tw_queue *queue, tw_timer *timer)
{
    (void)queue;
    check(uv_listen(timer->data, 1, ignore_client), "listen");
}

static void bind_any_port(uv_loop_t *loop, uv_tcp_t *server, struct sockaddr_in *address)
{
    int length = sizeof *address;

    check(uv_ip4_addr("127.0.0.1", 0, address), "read the address");
    check(uv_tcp_init(loop, server), "make a socket");
    check(uv_tcp_bind(server, (struct sockaddr *)address, 0), "bind");
    check(uv_tcp_getsockname(server, (struct sockaddr *)address, &length), "get the port");
}

static void connect_to_a_slow_server(void)
{
    tw_queue *const queue = new_queue(TW_CLOCK_MONOTONIC);
    dialer client = {.loop = uv_default_loop()};
    retry connecting = {
        .attempt = try_to_connect, .draw = draw_at_random, .context = &client, .queue = queue};
    uv_tcp_t server;
    tw_timer startup;
    tw_uv *adapter;

    check(client.loop == NULL ? UV_ENOMEM : 0, "make the loop");
    check(tw_uv_attach(&adapter, client.loop, queue), "attach the queue");
    bind_any_port(client.loop, &server, &client.address);
    retry_start(&connecting);
    tw_timer_init(&startup, start_listening, &server);
    tw_timer_start(queue, &startup, TW_MS(200), 0);
    uv_run(client.loop, UV_RUN_DEFAULT);

    uv_close((uv_handle_t *)&server, NULL);
    tw_uv_detach(adapter);
    tw_queue_free(queue);
    uv_run(client.loop, UV_RUN_DEFAULT);
    check(uv_loop_close(client.loop), "close the loop");
}

int main(void)
{
    test_a_day_long_outage();
    test_many_clients_come_back_apart();
    connect_to_a_slow_server();
    return 0;
}
