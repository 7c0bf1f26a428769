/* Measures `tickwheel serve` from outside, on loopback. Whatever fails here ends the program. */
#ifndef TICKWHEEL_BENCH_IDLE_H
#define TICKWHEEL_BENCH_IDLE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include <tickwheel/ns.h>

enum { MESSAGE_SIZE = 64 };

typedef struct {
    pid_t pid;
    FILE *output;
    uint16_t port;
} server_process;

typedef struct {
    uint64_t busy, most_open, echoes;
    uint64_t closed_early, never_closed, busy_closed, bytes_lost;
    tw_ns p50, p99, max; /* from the idle limit to the close */
} timeout_figures;

/* server.c */

/* `idle` may be TW_NEVER. If `traced`, strace counts the server's system calls. */
server_process server_start(tw_ns idle, bool traced);

/* Returns the number of system calls that a traced server made. */
uint64_t server_stop(const server_process *server);

/* Its heap and stacks: not its code, nor the kernel's memory for its sockets. */
uint64_t server_memory(const server_process *server);

tw_ns server_cpu(const server_process *server);

/* client.c */

int client_connect(const server_process *server);

/* Sends one message, and waits until it is back. */
void client_echo(int fd);

/* timeouts.c */

/* Opens connections evenly over `ramp`, keeps a tenth busy, and waits for the rest to be closed. */
timeout_figures measure_timeouts(size_t connections, tw_ns ramp, tw_ns idle);

#endif
