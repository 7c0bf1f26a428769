/*
 * A connection's life. It either waits to read, or holds unsent bytes and waits to write. So a
 * client that does not read is not read from, and the end of input is seen only once all is sent.
 * When we end it while some of the echo is still on its way, it lingers before it is closed.
 */
#include "connection.h"

#include "watch.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* The kernel stamps what it sends with a clock that steps by up to this much. */
#define KERNEL_CLOCK_STEP TW_MS(10)

/* No event tells that a client has received everything, so a connection that lingers has to ask. */
#define LINGER_CHECK_INTERVAL TW_MS(25)
#define LONGEST_LINGER TW_SEC(2)

struct echo_connection {
    tw_timer timer;    /* always pending: for the earlier of the two limits, or to check a linger */
    tw_ns end_of_life; /* or the end of the linger */
    echo_connection *next_to_end;
    uint64_t in_kernel; /* the send buffer's length at the last expiry, plus all sent since */
    char *unsent;       /* NULL while waiting to read */
    size_t unsent_from, unsent_to;
    int fd;
    bool lingers;
};

/* What a try at I/O came to. */
typedef enum { IO_BLOCKED, IO_PROGRESS, IO_ENDED, IO_FAILED } io_result;

static void close_connection(connection_set *set, echo_connection *connection)
{
    tw_timer_cancel(set->queue, &connection->timer);
    acceptor_release(set->acceptor, connection->fd);
    free(connection->unsent);
    free(connection);
}

/* The number of bytes that we have sent and the client's kernel has not acknowledged. */
static uint64_t bytes_on_their_way(const echo_connection *connection)
{
    int length = 0;

    return ioctl(connection->fd, TIOCOUTQ, &length) == 0 ? (uint64_t)length : 0;
}

static void on_linger_check(tw_queue *queue, tw_timer *timer)
{
    echo_connection *const connection = timer->data;

    if (bytes_on_their_way(connection) == 0 || tw_queue_now(queue) >= connection->end_of_life)
        close_connection(tw_queue_data(queue), connection);
}

static void plan_linger_checks(connection_set *set, echo_connection *connection)
{
    tw_timer_set_callback(&connection->timer, on_linger_check);
    tw_timer_start(set->queue, &connection->timer, LINGER_CHECK_INTERVAL, LINGER_CHECK_INTERVAL);
}

/*
 * The kernel answers input for a closed socket with a reset, and drops what it had yet to deliver.
 * So while there is any, this only tells the client that no more will come, and stays open.
 * The shutdown fails if the connection is broken, and then nothing can be delivered.
 */
static void end_connection(connection_set *set, echo_connection *connection, close_reason reason)
{
    const bool delivered = bytes_on_their_way(connection) == 0;

    set->totals.closed[reason]++;
    if (shutdown(connection->fd, SHUT_WR) != 0 || delivered || reason == CLOSED_BY_CLIENT ||
        watch(set->epoll_fd, EPOLL_CTL_MOD, connection->fd, EPOLLIN, connection) != 0) {
        close_connection(set, connection);
        return;
    }
    connection->lingers = true;
    connection->end_of_life = tw_ns_add(tw_queue_now(set->queue), LONGEST_LINGER);
    plan_linger_checks(set, connection);
}

/* After the end of input nothing can cause a reset, and the kernel delivers the rest by itself. */
static void discard_input(connection_set *set, echo_connection *connection)
{
    const ssize_t received = recv(connection->fd, set->buffer, sizeof set->buffer, 0);

    if (received == 0 || (received < 0 && errno != EAGAIN))
        close_connection(set, connection);
}

/* The whole cost of an idle timeout: no system call, and usually no move on the wheel. */
static void note_activity(connection_set *set, echo_connection *connection, tw_ns time)
{
    const tw_ns idle_at = tw_ns_add(time, set->limits.idle);

    tw_timer_extend_at(set->queue, &connection->timer,
                       idle_at < connection->end_of_life ? idle_at : connection->end_of_life);
}

/* Returns how many bytes the kernel took, or -1 if the connection is broken. */
static ssize_t send_some(connection_set *set, echo_connection *connection, const char *bytes,
                         size_t length)
{
    /* Without the flag, a client that has gone would end the process with SIGPIPE. */
    const ssize_t sent = send(connection->fd, bytes, length, MSG_NOSIGNAL);

    if (sent < 0)
        return errno == EAGAIN ? 0 : -1;
    connection->in_kernel += (uint64_t)sent;
    set->totals.bytes_echoed += (uint64_t)sent;
    return sent;
}

static io_result wait_for(const connection_set *set, echo_connection *connection, uint32_t events)
{
    const int error = watch(set->epoll_fd, EPOLL_CTL_MOD, connection->fd, events, connection);

    return error == 0 ? IO_PROGRESS : IO_FAILED;
}

static io_result echo(connection_set *set, echo_connection *connection)
{
    const ssize_t received = recv(connection->fd, set->buffer, sizeof set->buffer, 0);

    if (received < 0)
        return errno == EAGAIN ? IO_BLOCKED : IO_FAILED;
    if (received == 0)
        return IO_ENDED; /* the kernel still delivers its send buffer after the close */

    const ssize_t sent = send_some(set, connection, set->buffer, (size_t)received);

    if (sent < 0)
        return IO_FAILED;
    if (sent == received)
        return IO_PROGRESS;

    connection->unsent_from = 0;
    connection->unsent_to = (size_t)(received - sent);
    connection->unsent = malloc(connection->unsent_to);
    if (connection->unsent == NULL)
        return IO_FAILED;
    memcpy(connection->unsent, set->buffer + sent, connection->unsent_to);
    return wait_for(set, connection, EPOLLOUT);
}

static io_result send_unsent(connection_set *set, echo_connection *connection)
{
    const ssize_t sent = send_some(set, connection, connection->unsent + connection->unsent_from,
                                   connection->unsent_to - connection->unsent_from);

    if (sent <= 0)
        return sent == 0 ? IO_BLOCKED : IO_FAILED;
    connection->unsent_from += (size_t)sent;
    if (connection->unsent_from < connection->unsent_to)
        return IO_PROGRESS;

    free(connection->unsent);
    connection->unsent = NULL;
    return wait_for(set, connection, EPOLLIN);
}

static void settle(connection_set *set, echo_connection *connection, io_result result)
{
    if (result == IO_PROGRESS)
        note_activity(set, connection, tw_queue_now(set->queue));
    else if (result == IO_ENDED)
        end_connection(set, connection, CLOSED_BY_CLIENT);
    else if (result == IO_FAILED)
        end_connection(set, connection, CLOSED_ON_ERROR);
}

/* The event's bits do not matter: after EPOLLERR or EPOLLHUP, each call reports the cause. */
void connection_ready(connection_set *set, echo_connection *connection)
{
    if (connection->lingers)
        discard_input(set, connection);
    else if (connection->unsent == NULL)
        settle(set, connection, echo(set, connection));
    else
        settle(set, connection, send_unsent(set, connection));
}

/*
 * A slow reader drains the kernel's send buffer without waking us. Returns how long ago it last
 * did, or TW_NEVER if it has taken nothing since the last look. The length alone would not do, as
 * every echo shortens it; nor would the time alone, as resending to a dead peer renews it.
 */
static tw_ns time_since_drain(echo_connection *connection)
{
    struct tcp_info info;
    socklen_t size = sizeof info;
    const uint64_t length = bytes_on_their_way(connection);

    if (length >= connection->in_kernel)
        return TW_NEVER;
    connection->in_kernel = length;
    if (getsockopt(connection->fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
        return TW_NEVER;
    return TW_MS(info.tcpi_last_data_sent);
}

static void on_timeout(tw_queue *queue, tw_timer *timer)
{
    connection_set *const set = tw_queue_data(queue);
    echo_connection *const connection = timer->data;
    const tw_ns now = tw_queue_now(queue);

    if (now >= connection->end_of_life) {
        end_connection(set, connection, CLOSED_AT_LIFETIME);
        return;
    }

    /* Input may have come since the batch was fetched, or may not have fitted in it. */
    const io_result late_input = connection->unsent == NULL ? echo(set, connection) : IO_BLOCKED;

    if (late_input != IO_BLOCKED) {
        settle(set, connection, late_input);
        return;
    }

    /* A drain within one step of the last activity is that activity's own echo. */
    const tw_ns quiet = time_since_drain(connection);

    if (tw_ns_add(quiet, KERNEL_CLOCK_STEP) < set->limits.idle)
        note_activity(set, connection, now + KERNEL_CLOCK_STEP - quiet);
    else
        end_connection(set, connection, CLOSED_IDLE);
}

void connection_open(connection_set *set, int fd)
{
    echo_connection *const connection = malloc(sizeof *connection);
    const tw_ns now = tw_queue_now(set->queue);

    set->totals.accepted++;
    if (connection == NULL) {
        set->totals.closed[CLOSED_ON_ERROR]++;
        acceptor_release(set->acceptor, fd);
        return;
    }
    *connection = (echo_connection){.fd = fd, .end_of_life = tw_ns_add(now, set->limits.lifetime)};
    tw_timer_init(&connection->timer, on_timeout, connection);
    note_activity(set, connection, now);
    if (watch(set->epoll_fd, EPOLL_CTL_ADD, fd, EPOLLIN, connection) != 0)
        end_connection(set, connection, CLOSED_ON_ERROR);
}

static void add_to_ending(tw_queue *queue, tw_timer *timer)
{
    connection_set *const set = tw_queue_data(queue);
    echo_connection *const connection = timer->data;

    connection->next_to_end = set->to_end;
    set->to_end = connection;
}

/*
 * Every connection has a pending timer, so the queue doubles as the list of them. A timer that was
 * started during the clear might be cleared too, so the lingers begin after it.
 */
void connection_end_all(connection_set *set)
{
    tw_queue_clear(set->queue, add_to_ending);
    while (set->to_end != NULL) {
        echo_connection *const connection = set->to_end;

        set->to_end = connection->next_to_end;
        if (connection->lingers)
            plan_linger_checks(set, connection);
        else
            end_connection(set, connection, CLOSED_AT_EXIT);
    }
}
