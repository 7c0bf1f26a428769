/* The load on the libuv server, from a process of its own. */
#ifndef TICKWHEEL_BENCH_SERVER_CLIENT_H
#define TICKWHEEL_BENCH_SERVER_CLIENT_H

#include <stddef.h>
#include <stdint.h>

#include <tickwheel/ns.h>

/* A message is one byte. The server sends BEGIN and END once each, on any one connection. */
enum message { REQUEST = '?', REPLY = '!', HEARTBEAT = '.', BEGIN = '(', END = ')' };

struct load {
    size_t connections;
    size_t in_flight; /* requests at once, each on the connection that has been idle longest */
    tw_ns pause;      /* the least time from one request to the next */
};

/* Connects, and sends requests from BEGIN to END. Returns the worst round trip, or exits. */
tw_ns run_client(uint16_t port, const struct load *load);

#endif
