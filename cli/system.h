/* What `serve` and the benchmarks ask of Linux, beside threads and sockets. */
#ifndef TICKWHEEL_CLI_SYSTEM_H
#define TICKWHEEL_CLI_SYSTEM_H

#include <signal.h>
#include <stdint.h>
#include <time.h>

#include <tickwheel/ns.h>

tw_ns read_clock(clockid_t clock);
void sleep_ns(tw_ns duration);

/*
 * Blocks SIGINT and SIGTERM, and returns them as a set to wait for. Call it before making any
 * thread: threads inherit the mask, so that the signals can then arrive in one place only.
 */
sigset_t block_stop_signals(void);

/* Raises the soft limit, often 1024 for the sake of select(). Returns the limit now in force. */
uint64_t raise_descriptor_limit(void);

/* The size in bytes on the first line of a kernel file that begins with `label`, if it has one. */
uint64_t read_size(const char *path, const char *label, uint64_t otherwise);

#endif
