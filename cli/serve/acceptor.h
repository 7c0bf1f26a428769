/* Taking connections in, and leaving them in the backlog while there is no room. */
#ifndef TICKWHEEL_CLI_ACCEPTOR_H
#define TICKWHEEL_CLI_ACCEPTOR_H

#include <stdatomic.h>
#include <stdint.h>

#include <tickwheel/queue.h>

/* The limit on open connections, which all the acceptors share. */
typedef struct {
    uint64_t most;
    atomic_size_t taken;
} connection_places;

/* The caller fills in every field but the last, and owns what they name. */
typedef struct {
    int fd; /* the listener */
    int epoll_fd;
    tw_queue *queue;
    connection_places *places;
    tw_timer retry; /* pending exactly while accepting is paused */
} echo_acceptor;

/* Watches the listener, with the acceptor as its source. Returns 0 or a negative errno. */
int acceptor_start(echo_acceptor *acceptor);

/* Refuses the clients that wait, and all who come later, and gives up the port. */
void acceptor_stop(echo_acceptor *acceptor);

/* Hands `on_client` the socket of each client that waits, as long as there is room. */
void acceptor_ready(echo_acceptor *acceptor, void (*on_client)(int fd, void *context),
                    void *context);

/* Closes such a socket, and gives its place to a client that waits. */
void acceptor_release(echo_acceptor *acceptor, int fd);

#endif
