/* Clients of the servers that the benchmarks start for themselves. */
#ifndef TICKWHEEL_BENCH_LOOPBACK_H
#define TICKWHEEL_BENCH_LOOPBACK_H

#include <stdint.h>

/* Returns a blocking socket: on loopback a small send returns at once. Exits if it fails. */
int connect_on_loopback(uint16_t port);

#endif
