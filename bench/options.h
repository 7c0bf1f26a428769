/* The command line. */
#ifndef TICKWHEEL_BENCH_OPTIONS_H
#define TICKWHEEL_BENCH_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_LIST = 16, EXIT_USAGE = 2 };

struct count_list {
    unsigned values[MAX_LIST];
    size_t count;
};

struct options {
    const char *workloads; /* names with commas between them; NULL for all */
    const char *subjects;  /* likewise */
    struct count_list sizes;
    unsigned load_size;
    struct count_list starters;
    struct count_list workers;
    struct count_list in_flight;
    unsigned rounds;
    bool repeats_slow_jobs;
    unsigned shorten;
    const char *peers[MAX_LIST];
    size_t peer_count;
    const char *json_path; /* NULL for none */
    const char *csv_path;
};

/* Exits after --help, or with a message after a mistake. */
struct options parse_options(int argc, char **argv);

/* Whether `name` is one of the names in `list`, which has commas between them. NULL has all. */
bool in_list(const char *list, const char *name);

#endif
