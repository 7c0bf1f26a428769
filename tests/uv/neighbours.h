/* The other users of the guests' loop, which must go on working whatever the guests do. */
#ifndef TICKWHEEL_TESTS_UV_NEIGHBOURS_H
#define TICKWHEEL_TESTS_UV_NEIGHBOURS_H

#include "guests.h"
#include "support/sockets.h"

typedef struct {
    socket_pair sockets;
    uv_poll_t poll;
    unsigned bytes_read;
    unsigned timer_calls_at_last_read;
} connection;

/* The loop reads the connection, which takes the lowest free descriptor and keeps it alive. */
void open_connection(connection *peer);

/* The loop must run again before `peer` goes away. */
void close_connection(connection *peer);

void write_byte(const connection *peer);

/* Writes a byte, and iterates until the loop has read it. */
void assert_is_served(connection *peer);

/*
 * libuv forgets whoever has a descriptor's number when a poll on that number is closed. So, on a
 * new loop, this calls `give_up_descriptor`, lets a neighbour take the number, calls `leave`, and
 * asserts that the neighbour still works. It does so for a socket, and for a second queue.
 */
void assert_neighbours_are_spared(void (*give_up_descriptor)(void), void (*leave)(void));

#endif
