/* A job is one subject on one workload at one size. It is measured once per round. */
#ifndef TICKWHEEL_BENCH_JOB_H
#define TICKWHEEL_BENCH_JOB_H

#include "subject.h"

enum { MAX_METRICS = 7, MAX_ROUNDS = 99, MAX_THREADS = 64 };

/* What summarise_lateness() stores. */
enum { P50, P99, WORST, LATENESS_FIGURES };

struct job;

/* A subject of a workload on the real clock. */
struct entrant {
    const char *name;
    const void *subject; /* of the type that the workload takes */
};

/* Where a workload's number of timers comes from. */
enum sizing { BY_SIZES, BY_LOAD_SIZE, BY_IN_FLIGHT, FIXED_SIZE };

struct workload {
    const char *name;
    const char *summary;
    const char *baseline;       /* the subject that ratios are taken against, if any */
    const char *const *metrics; /* names that end in their unit, and then NULL */

    /*
     * Runs in a process of its own and stores a figure for each metric, or exits with a message.
     * A metric that the subject does not have is NaN.
     */
    void (*measure)(const struct job *job, double *figures);

    size_t memory_size;  /* of the job's `memory` */
    bool last_is_so_far; /* the last metric covers all rounds so far: only its last figure counts */

    const struct entrant *entrants; /* up to one with no name; NULL to take every bench_subject */
    enum sizing sizing;
    size_t timers; /* for FIXED_SIZE */

    /* The last two take their counts from --starters and --workers. */
    enum { NO_THREADS, ONE_STARTER, ANY_STARTERS, SEVERAL_STARTERS } threads;
};

/* Jobs with equal settings do the same work, and are compared. */
struct setting {
    const struct workload *workload;
    size_t timers;
    unsigned starters; /* threads that start timers; 0 in a single-thread workload */
    unsigned workers;
};

struct job {
    struct setting setting;
    const char *subject_name;
    const void *subject; /* of the type that the workload takes */
    bool is_other_wheel; /* a timing wheel that is not ours */
    unsigned shorten;    /* how many times shorter than usual a measurement may be */
    void *memory;        /* zero at first, and kept from round to round */
    unsigned rounds;     /* measured so far */
    double seconds;      /* that the latest round took, with its set-up and its checks */
    double figures[MAX_ROUNDS][MAX_METRICS];
};

struct job_list {
    struct job *jobs;
    size_t count;
};

struct summary {
    double median, min, max;
};

/* Measures one more round in a child process. If that fails, so does the program. */
void job_measure(struct job *job);

struct summary job_summary(const struct job *job, size_t metric);

/* Sorts samples in ns, and stores their median, 99th percentile and maximum in us, or else 0. */
void summarise_lateness(double *samples, size_t count, double figures[LATENESS_FIGURES]);

size_t metric_count(const struct workload *workload);

bool same_setting(const struct setting *a, const struct setting *b);

/* Returns NULL if the list has no such job. */
const struct job *find_job(const struct job_list *list, const struct setting *setting,
                           const char *subject_name);

#endif
