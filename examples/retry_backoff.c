/*
 * Retry with exponential backoff. The same code runs twice: in a unit test that covers a day on
 * the manual clock, and on the real clock against a server that is slow to start.
 */
#include <arpa/inet.h>
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include <tickwheel/queue.h>

#define FIRST_WAIT TW_MS(100)
#define LONGEST_WAIT TW_SEC(60)

typedef struct {
    bool (*attempt)(void *context); /* true on success */
    void *context;
    unsigned attempts;
    tw_ns wait;
    tw_timer timer;
} retry;

static void on_retry(tw_queue *queue, tw_timer *timer)
{
    retry *const self = timer->data;

    self->attempts++;
    if (self->attempt(self->context))
        return;
    tw_timer_start(queue, timer, self->wait, 0);
    self->wait = self->wait < LONGEST_WAIT / 2 ? self->wait * 2 : LONGEST_WAIT;
}

/* Makes the first attempt now, and more until one succeeds. */
static void retry_start(tw_queue *queue, retry *self, bool (*attempt)(void *), void *context)
{
    *self = (retry){.attempt = attempt, .context = context, .wait = FIRST_WAIT};
    tw_timer_init(&self->timer, on_retry, self);
    on_retry(queue, &self->timer);
}

/* The unit test. It does not sleep, and its counts are exact. */

static bool read_flag(void *flag)
{
    return *(const bool *)flag;
}

static void expect_attempts(tw_queue *queue, const retry *self, tw_ns by_time, unsigned expected)
{
    tw_queue_advance(queue, by_time - tw_queue_now(queue));
    if (self->attempts != expected)
        errx(1, "test: %u attempts, expected %u", self->attempts, expected);
}

static void test_a_day_long_outage(void)
{
    const tw_ns day = TW_SEC(86400);
    bool service_up = false;
    tw_queue *queue;
    retry subject;

    if (tw_queue_new(&queue, &(tw_queue_options){.clock = TW_CLOCK_MANUAL}) != 0)
        errx(1, "cannot make the queue");
    retry_start(queue, &subject, read_flag, &service_up);
    expect_attempts(queue, &subject, TW_MS(99), 1);
    expect_attempts(queue, &subject, TW_MS(100), 2);
    expect_attempts(queue, &subject, TW_MS(102300), 11); /* ten waits, from 0.1 s to 51.2 s */
    expect_attempts(queue, &subject, day, 11 + 1438);    /* then one a minute */

    service_up = true;
    expect_attempts(queue, &subject, day + LONGEST_WAIT, 1450);
    expect_attempts(queue, &subject, 2 * day, 1450);
    printf("test: a day-long outage took %u attempts\n", subject.attempts);
    tw_queue_free(queue);
}

/* The real thing. The server's port refuses connections until it starts to listen. */

static bool try_to_connect(void *address)
{
    const int fd = socket(AF_INET, SOCK_STREAM, 0);

    if (fd < 0)
        return false;

    const bool connected = connect(fd, address, sizeof(struct sockaddr_in)) == 0;

    close(fd);
    return connected;
}

static void start_listening(tw_queue *queue, tw_timer *timer)
{
    (void)queue;
    if (listen(*(const int *)timer->data, 1) != 0)
        err(1, "listen");
}

static void connect_to_a_slow_server(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0);
    tw_queue *queue;
    tw_timer startup;
    retry connecting;

    if (server < 0 || bind(server, (struct sockaddr *)&address, length) != 0 ||
        getsockname(server, (struct sockaddr *)&address, &length) != 0)
        err(1, "cannot bind a port");
    if (tw_queue_new(&queue, NULL) != 0)
        errx(1, "cannot make the queue");
    retry_start(queue, &connecting, try_to_connect, &address);
    tw_timer_init(&startup, start_listening, &server);
    tw_timer_start(queue, &startup, TW_MS(200), 0);

    while (tw_queue_count(queue) > 0) {
        poll(NULL, 0, tw_queue_timeout_ms(queue));
        tw_queue_run(queue);
    }
    printf("connected on attempt %u\n", connecting.attempts);
    tw_queue_free(queue);
    close(server);
}

int main(void)
{
    test_a_day_long_outage();
    connect_to_a_slow_server();
    return 0;
}
