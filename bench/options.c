#include "options.h"
#include "text.h"
#include "values.h"
#include "workloads.h"

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TIMERS = 20000000, MAX_SHORTEN = 1000 };

static const char usage[] =
    "Usage: tickwheel-bench [OPTION]...\n"
    "Measures tickwheel and its peers by turns, and checks every expiry.\n"
    "A LIST has commas between its items.\n"
    "\n"
    "  --workloads LIST      which to run (all)\n"
    "  --subjects LIST       which to measure (all)\n"
    "  --sizes LIST          timers in the single-thread workloads (1k,1M)\n"
    "  --load-size N         timers in load, cancel and deadlines-many (1M)\n"
    "  --starters LIST       threads that start timers (1,2,4)\n"
    "  --workers LIST        threads that fire them (1)\n"
    "  --rounds N            measurements of each (3, but 1 of those that take over 4 s)\n"
    "  --shorten N           make measurements up to N times shorter, and judge no target\n"
    "  --peer FILE.so        measure this adapter too, see bench/subject.h; may be repeated\n"
    "  --json FILE           also write the results as JSON\n"
    "  --csv FILE            also write them as CSV, for bench/charts.gp\n"
    "  --help\n"
    "\n"
    "Single-thread subjects: wheel, queue-at, queue-delay, libuv, libevent, libevent-common,\n"
    "libev, libev-lazy, hashed-60, floor. Across threads: manager, manager-batch, plain-libuv,\n"
    "libevent-locked.\n"
    "\n"
    "Workloads:\n";

static const struct option flags[] = {
    {"workloads", required_argument, NULL, 'w'},
    {"subjects", required_argument, NULL, 's'},
    {"sizes", required_argument, NULL, 'n'},
    {"load-size", required_argument, NULL, 'l'},
    {"starters", required_argument, NULL, 't'},
    {"workers", required_argument, NULL, 'k'},
    {"rounds", required_argument, NULL, 'r'},
    {"shorten", required_argument, NULL, 'x'},
    {"peer", required_argument, NULL, 'p'},
    {"json", required_argument, NULL, 'j'},
    {"csv", required_argument, NULL, 'c'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static void print_help(void)
{
    fputs(usage, stdout);
    for (const struct workload *const *each = all_workloads; *each != NULL; each++)
        printf("  %-17s  %s\n", (*each)->name, (*each)->summary);
}

static unsigned count_of(const char *flag, const char *text, unsigned max)
{
    uint64_t count = 0;

    if (!parse_count(text, &count) || count < 1 || count > max) {
        complain("--%s '%s': expected a whole number from 1 to %u, like 8 or 10k", flag, text, max);
        exit(EXIT_USAGE);
    }
    return (unsigned)count;
}

static struct count_list counts_of(const char *flag, char *text, unsigned max)
{
    struct count_list list = {0};

    while (text != NULL) {
        if (list.count == MAX_LIST)
            errx(EXIT_USAGE, "--%s takes at most %d counts", flag, MAX_LIST);
        list.values[list.count++] = count_of(flag, strsep(&text, ","), max);
    }
    return list;
}

static void apply(struct options *options, int flag, char *value)
{
    switch (flag) {
    case 'w':
        options->workloads = value;
        break;
    case 's':
        options->subjects = value;
        break;
    case 'n':
        options->sizes = counts_of("sizes", value, MAX_TIMERS);
        break;
    case 'l':
        options->load_size = count_of("load-size", value, MAX_TIMERS);
        break;
    case 't':
        options->starters = counts_of("starters", value, MAX_THREADS);
        break;
    case 'k':
        options->workers = counts_of("workers", value, MAX_THREADS);
        break;
    case 'r':
        options->rounds = count_of("rounds", value, MAX_ROUNDS);
        options->repeats_slow_jobs = true;
        break;
    case 'x':
        options->shorten = count_of("shorten", value, MAX_SHORTEN);
        break;
    case 'p':
        if (options->peer_count == MAX_LIST)
            errx(EXIT_USAGE, "at most %d peers can be loaded", MAX_LIST);
        options->peers[options->peer_count++] = value;
        break;
    case 'j':
        options->json_path = value;
        break;
    case 'c':
        options->csv_path = value;
        break;
    case 'h':
        print_help();
        exit(EXIT_SUCCESS);
    default:
        errx(EXIT_USAGE, "see --help");
    }
}

struct options parse_options(int argc, char **argv)
{
    struct options options = {
        .sizes = {{1000, 1000000}, 2},
        .load_size = 1000000,
        .starters = {{1, 2, 4}, 3},
        .workers = {{1}, 1},
        .rounds = 3,
        .shorten = 1,
    };
    int flag = 0;

    while ((flag = getopt_long(argc, argv, "h", flags, NULL)) != -1)
        apply(&options, flag, optarg);
    if (optind < argc)
        errx(EXIT_USAGE, "every argument must belong to an option; see --help");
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
