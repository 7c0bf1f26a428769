/* A test's own server on loopback, and clients for it. A wait that outlasts PATIENCE fails. */
#ifndef TICKWHEEL_TESTS_CLIENT_H
#define TICKWHEEL_TESTS_CLIENT_H

#include "cli/program.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    program process;
    char host[64], port[8];
} test_server;

/* A test has one server at a time. */
extern test_server server;

/* Starts `tickwheel serve` on a free port of 127.0.0.1, unless the flags say otherwise. */
void server_start(const char *flags);

/* The same, for a process that needs the settings of `process`. */
void server_start_as(program process, const char *flags);

/* Sends SIGTERM, and expects a clean exit. */
void server_stop(void);

/* Returns once the server stands still. SIGCONT lets it go on. */
void server_freeze(void);

/* One of the totals of a server that has stopped. */
uint64_t server_total(const char *label);

/* Asserts that the server uses under 10% of a core for a while. */
void assert_does_not_spin(void);

/* Connects with small socket buffers, so that back-pressure comes soon. */
int client_connect(void);

/* Closes with a reset. */
void client_reset(int fd);

/* Every client sends the same endless pattern, and `offset` is a place in it. */

/* Sends up to `length` bytes without waiting, and returns how many. */
size_t send_pattern(int fd, size_t offset, size_t length);

/* Sends until the server has stopped reading, or this much. Returns how many bytes that took. */
enum { BEYOND_ALL_BUFFERS = 128 << 20 };
size_t send_until_blocked(int fd);

/* Waits for `length` bytes, and checks them. */
void expect_pattern(int fd, size_t offset, size_t length);

void assert_echoes(int fd);

bool readable_within(int fd, tw_ns timeout);

/* Waits for the end of input or a reset, with no byte before it. Returns the time. */
tw_ns await_close(int fd);

#endif
