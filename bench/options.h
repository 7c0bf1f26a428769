/* The command line. */
#ifndef TICKWHEEL_BENCH_OPTIONS_H
#define TICKWHEEL_BENCH_OPTIONS_H

#include "flags.h"

struct options {
    const char *workloads; /* names with commas between them; NULL for all */
    const char *subjects;  /* likewise */
    count_list sizes;
    uint64_t load_size;
    count_list starters;
    count_list workers;
    count_list in_flight;
    uint64_t rounds;
    bool repeats_slow_jobs;
    uint64_t shorten;
    text_list peers;
    const char *json_path; /* NULL for none */
    const char *csv_path;
};

/* Exits after --help, or with a message after a mistake. */
struct options parse_options(int argc, char **argv);

/* Whether `name` is one of the names in `list`, which has commas between them. NULL has all. */
bool in_list(const char *list, const char *name);

#endif
