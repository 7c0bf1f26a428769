/*
 * An echo server that closes idle connections. Each worker is a thread with its own listener,
 * epoll set and timer queue, so nothing is locked.
 *
 *   worker.c      the loop: a batch of I/O, then the timers
 *   connection.c  a connection's life, and its one timer
 *   acceptor.c    taking connections in, and pausing when there is no room
 *   listen.c      the listening sockets
 *   command.c     flags, threads and signals
 */
#ifndef TICKWHEEL_CLI_SERVE_H
#define TICKWHEEL_CLI_SERVE_H

#include "values.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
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

/* What the workers share. Only `connections` changes while they run. */
typedef struct {
    tw_ns idle, lifetime; /* TW_NEVER for no limit */
    uint64_t max_connections;
    atomic_size_t connections;
    int stop_fd; /* becomes readable, and stays so, when it is time to exit */
} echo_server;

typedef struct {
    uint64_t accepted;
    uint64_t closed[CLOSE_REASONS];
    uint64_t bytes_echoed;
} echo_totals;

typedef struct {
    echo_server *server;
    pthread_t thread;
    int epoll_fd;
    int listen_fd;
    tw_queue *queue;       /* its data is this worker */
    tw_timer accept_retry; /* pending exactly while accepting is paused */
    echo_totals totals;
    int error;              /* the errno that ended the loop, or 0 */
    char buffer[64 * 1024]; /* every connection reads into this, so an idle one needs none */
} echo_worker;

typedef struct echo_connection echo_connection;

/* worker.c */

/* Sets up a worker that has its `server` and `listen_fd`. Returns 0 or a negative errno. */
int worker_open(echo_worker *worker);

/* A thread's function: serves until `stop_fd` is readable, then closes every connection. */
void *worker_run(void *argument);

/* Undoes worker_open(), also one that failed. */
void worker_close(echo_worker *worker);

/* epoll_ctl() on the worker's set. Returns 0 or a negative errno. */
int worker_watch(const echo_worker *worker, int operation, int fd, uint32_t events, void *source);

/* connection.c */

/* Takes over a socket that has a place under `max_connections`. A failure closes it. */
void connection_open(echo_worker *worker, int fd);

/* Handles any epoll event. It may free this connection, and no other. */
void connection_ready(echo_worker *worker, echo_connection *connection);

/* Closes every connection. No other timer may be pending on the worker's queue. */
void connection_close_all(echo_worker *worker);

/* acceptor.c */

/* Starts to watch the listener, with `&listen_fd` as its source. Returns 0 or a negative errno. */
int acceptor_start(echo_worker *worker);
void acceptor_ready(echo_worker *worker);
void acceptor_stop(echo_worker *worker);

/* Closes an accepted socket, and gives its place to a client that waits. */
void acceptor_release(echo_worker *worker, int fd, close_reason reason);

/* listen.c. Each complains when it fails. */

/* Listens on an address that nobody else may be using. Returns the socket, or -1. */
int listen_first(const host_and_port *address);

/* Listens where `first` does; the kernel shares clients out. Returns the socket, or -1. */
int listen_beside(int first);

/* Prints "listening on HOST:PORT", with the port that was really bound. */
bool announce_listener(int fd);

#endif
