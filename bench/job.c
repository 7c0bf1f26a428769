#include "job.h"
#include "clock.h"
#include "process.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A fresh process gives every subject the same heap, and memory figures that are its own. */
static bool measure_in_child(const struct job *job, double *figures)
{
    int status = 0;

    fflush(NULL);

    const pid_t child = fork();

    if (child == 0) {
        job->setting.workload->measure(job, figures);
        _exit(EXIT_SUCCESS);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        err(EXIT_FAILURE, "cannot run a measurement");
    if (WIFSIGNALED(status))
        warnx("%s", strsignal(WTERMSIG(status)));
    return status == 0;
}

void job_measure(struct job *job)
{
    static double *figures;
    const struct workload *const workload = job->setting.workload;
    const tw_ns began = real_now();

    if (figures == NULL)
        figures = map_shared(sizeof job->figures[0]);
    if (job->memory == NULL && workload->memory_size > 0)
        job->memory = map_shared(workload->memory_size);
    if (!measure_in_child(job, figures))
        errx(EXIT_FAILURE, "%s failed %s at %zu timers", job->subject_name, workload->name,
             job->setting.timers);
    job->seconds = (double)(real_now() - began) / 1e9;
    memcpy(job->figures[job->rounds++], figures, sizeof job->figures[0]);
}

static int compare_figures(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;

    return (a > b) - (a < b);
}

void summarise_lateness(double *samples, size_t count, double figures[LATENESS_FIGURES])
{
    static const uint64_t percentiles[LATENESS_FIGURES] = {50, 99, 100};

    qsort(samples, count, sizeof *samples, compare_figures);
    for (size_t i = 0; i < LATENESS_FIGURES; i++) {
        const uint64_t rank = (count * percentiles[i] + 99) / 100;

        figures[i] = rank > 0 ? samples[rank - 1] / 1e3 : 0;
    }
}

struct summary job_summary(const struct job *job, size_t metric)
{
    const struct workload *const workload = job->setting.workload;
    const bool only_last = workload->last_is_so_far && metric + 1 == metric_count(workload);
    const unsigned count = only_last ? 1 : job->rounds;
    double sorted[MAX_ROUNDS] = {0};

    for (unsigned i = 0; i < count; i++)
        sorted[i] = job->figures[job->rounds - 1 - i][metric];
    qsort(sorted, count, sizeof *sorted, compare_figures);
    return (struct summary){.median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
                            .min = sorted[0],
                            .max = sorted[count - 1]};
}

size_t metric_count(const struct workload *workload)
{
    size_t count = 0;

    while (workload->metrics[count] != NULL)
        count++;
    return count;
}

bool same_setting(const struct setting *a, const struct setting *b)
{
    return a->workload == b->workload && a->timers == b->timers && a->starters == b->starters &&
           a->workers == b->workers;
}

const struct job *find_job(const struct job_list *list, const struct setting *setting,
                           const char *subject_name)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct job *const job = &list->jobs[i];

        if (same_setting(&job->setting, setting) && strcmp(job->subject_name, subject_name) == 0)
            return job;
    }
    return NULL;
}
