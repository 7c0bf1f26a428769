#include "options.h"
#include "workloads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TIMERS = 20000000, MAX_SHORTEN = 1000, USUAL_ROUNDS = 3 };

static const command_help help = {
    "tickwheel-bench",
    "Measures tickwheel and its peers by turns, and checks every expiry.\n"
    "A list has commas between its items. bench/README.md has the method.",
};

static void print_names(void)
{
    puts("\nSubjects:\n"
         "  on one thread      wheel, queue-at, queue-delay, libuv, libevent, libevent-common,\n"
         "                     libev, libev-lazy, asio (if it was found), hashed-60, floor\n"
         "  in clear           queue-clear, queue-free\n"
         "  across threads     manager, manager-batch, plain-libuv, libevent-locked\n"
         "  in a server        adapter, uv-timer\n"
         "  peers              all that --peer has loaded\n"
         "\nWorkloads:");
    for (const struct workload *const *each = all_workloads; *each != NULL; each++)
        printf("  %-17s  %s\n", (*each)->name, (*each)->summary);
}

struct options parse_options(int argc, char **argv)
{
    struct options options = {0};
    flag flags[] = {
        {"workloads", FLAG_TEXT, &options.workloads, NULL, "a list of those to run [all]", 0, 0},
        {"subjects", FLAG_TEXT, &options.subjects, NULL, "a list of those to measure [all]", 0, 0},
        {"sizes", FLAG_COUNTS, &options.sizes, "100,1k,1M", "timers on one thread", 1, MAX_TIMERS},
        {"load-size", FLAG_COUNT, &options.load_size, "1M",
         "timers in load, cancel, deadlines-many and leases-*", 1, MAX_TIMERS},
        {"starters", FLAG_COUNTS, &options.starters, "1,2,4", "threads that start timers", 1,
         MAX_THREADS},
        {"workers", FLAG_COUNTS, &options.workers, "1", "threads that fire them", 1, MAX_THREADS},
        {"in-flight", FLAG_COUNTS, &options.in_flight, "500,2k,14k",
         "requests at once in the saturated server", 1, SERVER_CONNECTIONS},
        {"rounds", FLAG_COUNT, &options.rounds, NULL,
         "measurements of each [3, but 1 of those that take over 4 s]", 1, MAX_ROUNDS},
        {"shorten", FLAG_COUNT, &options.shorten, "1",
         "measure up to N times shorter; above 1, judge no target", 1, MAX_SHORTEN},
        {"peer", FLAG_TEXTS, &options.peers, NULL,
         "a FILE.so with one more subject, see bench/subject.h; may be repeated", 0, 0},
        {"json", FLAG_TEXT, &options.json_path, NULL, "also write the results to this file as JSON",
         0, 0},
        {"csv", FLAG_TEXT, &options.csv_path, NULL, "also write them to this file as CSV", 0, 0},
        {0},
    };
    int status = EXIT_SUCCESS;

    if (!read_flags(argc, argv, &help, flags, &status)) {
        if (status == EXIT_SUCCESS)
            print_names();
        exit(status);
    }
    options.repeats_slow_jobs = options.rounds != 0;
    if (options.rounds == 0)
        options.rounds = USUAL_ROUNDS;
    return options;
}

bool in_list(const char *list, const char *name)
{
    if (list == NULL)
        return true;

    for (;;) {
        const size_t length = strcspn(list, ",");

        if (length == strlen(name) && strncmp(list, name, length) == 0)
            return true;
        if (list[length] == '\0')
            return false;
        list += length + 1;
    }
}
