/*
 * tickwheel load: real timers on the manager, every one of them checked.
 *
 *   command.c   the flags
 *   run.c       the manager and the threads, from the first start to the last call
 *   ledger.c    what each timer should do, and what it did
 *   console.c   the terminal and Ctrl-C
 *   memory.c    how much memory there is, and how much is in use
 *   report.c    the report, the histogram, the JSON and the progress bar
 */
#ifndef TICKWHEEL_CLI_LOAD_H
#define TICKWHEEL_CLI_LOAD_H

#include "values.h"

#include <stdbool.h>
#include <stdint.h>

#include <tickwheel/stats.h>

#define MAX_CALLS 1000000000
#define MAX_THREADS 256

typedef struct {
    uint64_t timers;
    duration_range delay;
    uint64_t seed;
    tw_ns period;   /* 0 for one-shot timers */
    uint64_t calls; /* for each timer */
    uint64_t cancel_share;
    uint64_t workers, threads;
    tw_ns tick;
} load_plan;

/* A timer that was started either makes all its calls, or is cancelled, aborted or lost. */
typedef struct {
    uint64_t started, cancelled, aborted, lost; /* timers */
    uint64_t fired, early;                      /* calls */
    uint64_t too_often;                         /* timers called past their count or their cancel */
    tw_stats lateness;                          /* only its histogram is used */
    tw_ns starting;                             /* summed over the threads that start timers */
    tw_ns cpu, elapsed;
    uint64_t passes, unfinished_passes; /* the workers', as the library counts them */
    uint64_t peak_rss;
    double library_bytes_per_timer; /* 0 if too few were pending at once to tell */
    bool interrupted;
} load_result;

/* run.c: returns false, after complaining, if the plan could not be carried out. */
bool run_load(const load_plan *plan, load_result *result);

/* memory.c, all in bytes */
uint64_t memory_available(void);
uint64_t memory_resident(void);

/* report.c */
void print_report(const load_plan *plan, const load_result *result);
void print_json(const load_result *result);

typedef struct {
    char text[128];
} progress_bar;

progress_bar format_progress(uint64_t started, uint64_t calls_settled, const load_plan *plan);

#endif
