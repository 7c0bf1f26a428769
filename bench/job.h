/* A job is one subject on one workload at one size. A process measures one job, once. */
#ifndef TICKWHEEL_BENCH_JOB_H
#define TICKWHEEL_BENCH_JOB_H

#include <stddef.h>

enum { MAX_THREADS = 64 };

struct job {
    const void *subject; /* of the type that the workload takes */
    size_t timers;
    unsigned threads; /* that start timers */
    unsigned shorten; /* how many times shorter than usual the measurement is */
};

struct named_subject {
    const char *name;
    const void *subject;
};

struct workload {
    const char *name;
    void (*measure)(const struct job *job); /* reports its figures, or exits with a message */
    const struct named_subject *subjects;
};

/* Each of these lists, and each list of subjects, ends with a NULL name. */
extern const struct workload single_workloads[];
extern const struct workload queue_workloads[];
extern const struct workload evict_workloads[];
extern const struct workload pattern_workloads[];
extern const struct workload firing_workloads[];
extern const struct workload worker_workloads[];
extern const struct workload server_workloads[];
extern const struct workload cpp_workloads[];

/* Prints a figure. The name of a metric ends in its unit. */
void report_figure(const char *metric, double value);

/* Sorts latenesses in ns, and reports their 99th percentile as `p99_ms`. */
void report_lateness(double *samples, size_t count);

#endif
