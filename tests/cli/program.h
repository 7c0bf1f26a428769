/* Runs the tickwheel program as a child, and keeps what it prints. */
#ifndef TICKWHEEL_TESTS_PROGRAM_H
#define TICKWHEEL_TESTS_PROGRAM_H

#include "support/clock.h"
#include "support/test.h"

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

/* How long to wait for something that should happen at once. */
#define PATIENCE TW_SEC(20)

typedef struct {
    /* Set these first, or leave them zero. */
    const char *path;   /* another build of the program */
    const char *output; /* a file for both streams, which are then not kept */
    int resource;       /* to be held to `limit`, unless that is all zero */
    struct rlimit limit;
    bool closed[3]; /* the standard descriptors that the program starts without */

    pid_t pid;
    int out_fd, err_fd;
    char out[4096], err[4096];
} program;

/* The arguments are split at spaces. */
void program_start(program *child, const char *arguments);

/* Returns once `out` holds a whole line. */
void program_await_line(program *child);

/* Waits for the exit, fills `out` and `err`, and returns the status. Death by a signal fails. */
int program_finish(program *child);

/* Both of those. */
int program_run(program *child, const char *arguments);

/* The number after `label` on standard output. */
uint64_t program_figure(const program *child, const char *label);

void assert_contains(const char *text, const char *part);

#endif
