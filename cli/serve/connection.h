/* One worker's connections, each with one timer for its idle limit and its lifetime. */
#ifndef TICKWHEEL_CLI_CONNECTION_H
#define TICKWHEEL_CLI_CONNECTION_H

#include "acceptor.h"

#include <stdint.h>

#include <tickwheel/queue.h>

/* Why a connection ended. */
typedef enum {
    CLOSED_BY_CLIENT,
    CLOSED_IDLE,
    CLOSED_AT_LIFETIME,
    CLOSED_ON_ERROR,
    CLOSED_AT_EXIT,
    CLOSE_REASONS
} close_reason;

typedef struct {
    tw_ns idle, lifetime; /* TW_NEVER for no limit */
} time_limits;

typedef struct {
    uint64_t accepted;
    uint64_t closed[CLOSE_REASONS];
    uint64_t bytes_echoed;
} echo_totals;

typedef struct echo_connection echo_connection;

/* The caller fills in the first four fields, owns what they name, and zeroes the rest. */
typedef struct {
    time_limits limits;
    int epoll_fd;
    tw_queue *queue;         /* its data is this set */
    echo_acceptor *acceptor; /* where the sockets come from, and go back to */
    echo_totals totals;
    echo_connection *to_end; /* a list, used only by connection_end_all() */
    char buffer[64 * 1024];  /* every connection reads into this, so an idle one needs none */
} connection_set;

/* Takes over a socket from the acceptor, with the connection as its source. A failure closes it. */
void connection_open(connection_set *set, int fd);

/* Handles any epoll event. It may free this connection, and no other. */
void connection_ready(connection_set *set, echo_connection *connection);

/*
 * Ends every connection. No other timer may be pending on the queue. Some may linger, so go on with
 * the loop until the queue is empty.
 */
void connection_end_all(connection_set *set);

#endif
