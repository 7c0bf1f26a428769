/*
 * An echo server that closes idle connections. Each worker is a thread with its own listener,
 * epoll set and timer queue, so nothing is locked. Each file uses only those below it.
 *
 *   command.c     flags, threads and signals
 *   worker.c      the loop: a batch of I/O, then the timers
 *   connection.c  a connection's life, and its one timer
 *   acceptor.c    taking connections in, and pausing when there is no room
 *   listen.c      the listening sockets
 */
#ifndef TICKWHEEL_CLI_WORKER_H
#define TICKWHEEL_CLI_WORKER_H

#include "acceptor.h"
#include "connection.h"

#include <pthread.h>
#include <stdbool.h>

#include <tickwheel/queue.h>

/* What the workers share. Only `places` changes while they run. */
typedef struct {
    time_limits limits;
    connection_places places;
    int stop_fd; /* becomes readable, and stays so, when it is time to exit */
} echo_server;

typedef struct {
    echo_server *server;
    pthread_t thread;
    int epoll_fd;
    tw_queue *queue;
    bool watches_queue;         /* false if the library was built without timerfd, by TW_PORTABLE */
    int error;                  /* the errno that ended the loop, or 0 */
    uint64_t unfinished_passes; /* of the queue, once the loop has ended */
    echo_acceptor acceptor;
    connection_set connections;
} echo_worker;

/* Sets up a zeroed worker, which takes over the listener. Returns 0 or a negative errno. */
int worker_open(echo_worker *worker, echo_server *server, int listen_fd);

/* A thread's function: serves until `stop_fd` is readable, then ends every connection. */
void *worker_run(void *argument);

/* Undoes worker_open(), also one that failed. */
void worker_close(echo_worker *worker);

#endif
