/* tickwheel-bench: takes one measurement and prints its figures. bench/run calls it by turns. */
#include "job.h"
#include "single/subject.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2, MAX_TIMERS = 20000000, MAX_SHORTEN = 1000 };

static const struct workload *const families[] = {
    single_workloads,  queue_workloads,  evict_workloads,
    pattern_workloads, firing_workloads, worker_workloads,
    server_workloads,  cpp_workloads,    NULL,
};

void report_figure(const char *metric, double value)
{
    printf("%s %g\n", metric, value);
}

static int compare_samples(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;

    return (a > b) - (a < b);
}

void report_lateness(double *samples, size_t count)
{
    if (count == 0)
        errx(EXIT_FAILURE, "no timer fired");
    qsort(samples, count, sizeof *samples, compare_samples);
    report_figure("p99_ms", samples[count - 1 - count / 100] / 1e6);
}

static const struct workload *find_workload(const char *name)
{
    for (const struct workload *const *family = families; *family != NULL; family++) {
        for (const struct workload *each = *family; each->name != NULL; each++) {
            if (strcmp(each->name, name) == 0)
                return each;
        }
    }
    errx(EXIT_USAGE, "there is no workload '%s'", name);
}

static const bench_subject *load_peer(const char *path)
{
    void *const library = dlopen(path, RTLD_NOW);
    const bench_subject *const peer = library != NULL ? dlsym(library, "bench_peer") : NULL;

    if (peer == NULL)
        errx(EXIT_USAGE, "%s", dlerror());
    return peer;
}

static const void *find_subject(const struct workload *workload, const char *name)
{
    if (strchr(name, '/') != NULL && workload->subjects == single_workloads->subjects)
        return load_peer(name);
    for (const struct named_subject *each = workload->subjects; each->name != NULL; each++) {
        if (strcmp(each->name, name) == 0)
            return each->subject;
    }
    errx(EXIT_USAGE, "%s has no subject '%s'", workload->name, name);
}

static unsigned parse_count(const char *what, const char *text, unsigned most)
{
    char *end = NULL;
    const unsigned long count = strtoul(text, &end, 10);

    if (*end != '\0' || count < 1 || count > most)
        errx(EXIT_USAGE, "%s must be from 1 to %u, not '%s'", what, most, text);
    return (unsigned)count;
}

int main(int argc, char **argv)
{
    if (argc != 6)
        errx(EXIT_USAGE, "expected WORKLOAD SUBJECT TIMERS THREADS SHORTEN; see bench/run --help");

    const struct workload *const workload = find_workload(argv[1]);
    const struct job job = {
        .subject = find_subject(workload, argv[2]),
        .timers = parse_count("TIMERS", argv[3], MAX_TIMERS),
        .threads = parse_count("THREADS", argv[4], MAX_THREADS),
        .shorten = parse_count("SHORTEN", argv[5], MAX_SHORTEN),
    };

    workload->measure(&job);
    if (fflush(stdout) != 0)
        err(EXIT_FAILURE, "cannot print the figures");

    /* No measurement cleans up, and some leave threads running. */
    _Exit(EXIT_SUCCESS);
}
