/* tickwheel-bench: measures tickwheel and its peers by turns. */
#include "plan.h"
#include "report.h"
#include "text.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The largest heaps would be most of a default run, if they were measured in every round. */
enum { SLOW_SECONDS = 4 };

/* Files are opened before the run, so that a bad path does not waste it. */
static FILE *open_output(const char *flag_name, const char *path)
{
    if (path == NULL)
        return NULL;

    FILE *const file = fopen(path, "we");

    if (file == NULL) {
        complain("%s '%s': %s", flag_name, path, strerror(errno));
        exit(EXIT_USAGE);
    }
    return file;
}

static void write_output(FILE *out, void (*format)(FILE *, const struct job_list *),
                         const struct job_list *list)
{
    if (out == NULL)
        return;
    format(out, list);
    if (ferror(out) || fclose(out) != 0)
        err(EXIT_FAILURE, "cannot write the results");
}

/* Jobs that are compared run one after another, so a slow spell of the machine meets them all. */
static void run_rounds(const struct job_list *list, const struct options *options)
{
    const unsigned rounds = (unsigned)options->rounds;
    const bool shows_progress = isatty(STDERR_FILENO);

    for (unsigned round = 1; round <= rounds; round++) {
        for (struct job *job = list->jobs; job < list->jobs + list->count; job++) {
            if (job->seconds > SLOW_SECONDS && !options->repeats_slow_jobs)
                continue;
            if (shows_progress)
                fprintf(stderr, "round %u of %u: %s, %zu timers, %s ", round, rounds,
                        job->setting.workload->name, job->setting.timers, job->subject_name);
            job_measure(job);
            if (shows_progress)
                fputs("\r\033[K", stderr);
        }
    }
}

int main(int argc, char **argv)
{
    const struct options options = parse_options(argc, argv);
    const struct job_list list = plan_jobs(&options);
    FILE *const json = open_output("--json", options.json_path);
    FILE *const csv = open_output("--csv", options.csv_path);

    run_rounds(&list, &options);
    write_output(json, write_json, &list);
    write_output(csv, write_csv, &list);
    write_output(stdout, write_tables, &list);
    free(list.jobs);
    return EXIT_SUCCESS;
}
