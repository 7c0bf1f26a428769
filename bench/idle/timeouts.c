/*
 * Idle connections time out while busy ones chatter. An idle limit is counted from just before
 * the client's only send to when the client sees the close, so lateness is never understated.
 */
#include "idle.h"

#include "system.h"

#include <err.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <tickwheel/queue.h>

/* How long to wait, past the idle limit, for closes and echoes that are overdue. */
#define PATIENCE TW_SEC(10)

enum { ONE_BUSY_IN = 10, MESSAGES_PER_LIMIT = 10, EVENTS_PER_BATCH = 64 };

typedef struct {
    tw_timer chatter; /* pending on a busy connection */
    tw_ns last_send;
    uint64_t sent, received;
    int fd;
    bool busy;
} client;

typedef struct {
    tw_ns idle;
    tw_queue *queue;
    int epoll_fd;
    size_t idle_open;
    uint64_t bytes_in_flight;
    tw_ns *lateness;
    size_t closed_in_time; /* the length of `lateness` */
    timeout_figures figures;
} crowd;

static unsigned char byte_at(uint64_t offset)
{
    return (unsigned char)(offset % 251);
}

/* A failed send shows soon enough: as a close, and as bytes that never came back. */
static void send_message(tw_queue *queue, tw_timer *timer)
{
    crowd *const all = tw_queue_data(queue);
    client *const one = timer->data;
    unsigned char message[MESSAGE_SIZE];

    for (size_t i = 0; i < sizeof message; i++)
        message[i] = byte_at(one->sent++);
    all->bytes_in_flight += sizeof message;
    all->figures.echoes++;
    one->last_send = read_clock(CLOCK_MONOTONIC);
    send(one->fd, message, sizeof message, MSG_NOSIGNAL);
}

static void open_client(crowd *all, client *one, const server_process *server, bool busy)
{
    const tw_ns interval = all->idle / MESSAGES_PER_LIMIT;

    *one = (client){.fd = client_connect(server), .busy = busy};
    if (epoll_ctl(all->epoll_fd, EPOLL_CTL_ADD, one->fd,
                  &(struct epoll_event){.events = EPOLLIN, .data.ptr = one}) != 0)
        err(EXIT_FAILURE, "cannot watch a connection");
    tw_timer_init(&one->chatter, send_message, one);
    send_message(all->queue, &one->chatter);
    if (busy) {
        tw_timer_start(all->queue, &one->chatter, interval, interval);
        all->figures.busy++;
    } else {
        all->idle_open++;
    }

    const uint64_t open = all->idle_open + all->figures.busy - all->figures.busy_closed;

    if (open > all->figures.most_open)
        all->figures.most_open = open;
}

static void note_close(crowd *all, client *one)
{
    const tw_ns quiet = read_clock(CLOCK_MONOTONIC) - one->last_send;

    if (one->busy)
        all->figures.busy_closed++;
    else if (quiet < all->idle)
        all->figures.closed_early++;
    else
        all->lateness[all->closed_in_time++] = quiet - all->idle;

    if (!one->busy)
        all->idle_open--;
    tw_timer_cancel(all->queue, &one->chatter);

    /* Closing our end now would take long enough to make the next close look late. */
    epoll_ctl(all->epoll_fd, EPOLL_CTL_DEL, one->fd, NULL);
}

static void receive(crowd *all, client *one)
{
    unsigned char bytes[16 * MESSAGE_SIZE];
    const ssize_t length = recv(one->fd, bytes, sizeof bytes, 0);

    if (length <= 0)
        note_close(all, one);
    for (ssize_t i = 0; i < length; i++) {
        if (one->received == one->sent || bytes[i] != byte_at(one->received++))
            errx(EXIT_FAILURE, "the server echoed bytes that were not sent");
        all->bytes_in_flight--;
    }
}

static void take_turn(crowd *all, int timeout_ms)
{
    struct epoll_event events[EVENTS_PER_BATCH];
    const int count = epoll_wait(all->epoll_fd, events, EVENTS_PER_BATCH, timeout_ms);

    for (int i = 0; i < count; i++)
        receive(all, events[i].data.ptr);
    tw_queue_run(all->queue);
}

static void run_out(crowd *all)
{
    /* The busy connections must outlive the idle limit too, even the last to be opened. */
    const tw_ns soonest = read_clock(CLOCK_MONOTONIC) + all->idle + all->idle / 2;
    const tw_ns latest = soonest + PATIENCE;

    while (read_clock(CLOCK_MONOTONIC) < (all->idle_open > 0 ? latest : soonest))
        take_turn(all, 1);

    tw_queue_clear(all->queue, NULL);
    while (all->bytes_in_flight > 0 && read_clock(CLOCK_MONOTONIC) < latest)
        take_turn(all, 1);
}

static int compare_ns(const void *left, const void *right)
{
    const tw_ns a = *(const tw_ns *)left;
    const tw_ns b = *(const tw_ns *)right;

    return (a > b) - (a < b);
}

static void sum_up(crowd *all)
{
    const size_t count = all->closed_in_time;

    all->figures.never_closed = all->idle_open;
    all->figures.bytes_lost = all->bytes_in_flight;
    if (count == 0)
        return;
    qsort(all->lateness, count, sizeof(tw_ns), compare_ns);
    all->figures.p50 = all->lateness[count / 2];
    all->figures.p99 = all->lateness[count * 99 / 100];
    all->figures.max = all->lateness[count - 1];
}

timeout_figures measure_timeouts(size_t connections, tw_ns ramp, tw_ns idle)
{
    const server_process server = server_start(idle, false);
    client *const clients = calloc(connections, sizeof *clients);
    crowd all = {.idle = idle,
                 .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
                 .lateness = calloc(connections, sizeof(tw_ns))};

    if (clients == NULL || all.lateness == NULL || all.epoll_fd < 0 ||
        tw_queue_new(&all.queue, &(tw_queue_options){.data = &all}) != 0)
        err(EXIT_FAILURE, "cannot set up the clients");

    const tw_ns began = read_clock(CLOCK_MONOTONIC);

    for (size_t i = 0; i < connections; i++) {
        while (read_clock(CLOCK_MONOTONIC) < began + ramp * i / connections)
            take_turn(&all, 1);
        open_client(&all, &clients[i], &server, i % ONE_BUSY_IN == 0);
        take_turn(&all, 0);
    }
    run_out(&all);
    sum_up(&all);

    server_stop(&server);
    for (size_t i = 0; i < connections; i++)
        close(clients[i].fd);
    close(all.epoll_fd);
    tw_queue_free(all.queue);
    free(all.lateness);
    free(clients);
    return all.figures;
}
