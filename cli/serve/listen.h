/* The listening sockets: one for each worker, all on one port. Each call complains if it fails. */
#ifndef TICKWHEEL_CLI_LISTEN_H
#define TICKWHEEL_CLI_LISTEN_H

#include "values.h"

#include <stdbool.h>

/* The most clients that wait at one listener. The system may hold it to fewer. */
enum { LISTEN_BACKLOG = 4096 };

/* Listens on an address that nobody else may be using. Returns the socket, or -1. */
int listen_first(const host_and_port *address);

/* Listens where `first` does; the kernel shares clients out. Returns the socket, or -1. */
int listen_beside(int first);

/* Prints "listening on HOST:PORT", with the port that was really bound. */
bool announce_listener(int fd);

#endif
