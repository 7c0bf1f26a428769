/* What idle timeouts cost `tickwheel serve`, and how well it keeps them. */
#include "idle.h"

#include "flags.h"
#include "system.h"
#include "text.h"

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

/* Descriptors that each process needs for things other than connections. */
enum { SPARE_DESCRIPTORS = 16, FEWEST_CONNECTIONS = 10 };

static const command_help help = {
    "tickwheel-bench-idle",
    "Measures servers of its own on loopback. The exit status is 1 if a connection\n"
    "was closed when it should not be, or was left open, or if a byte was lost.",
};

static void print_row(const char *label, const char *value, const char *target)
{
    printf("%-44s%10s%s%s\n", label, value, *target != '\0' ? "   target: " : "", target);
}

static void print_real_row(const char *label, double value, int decimals, const char *target)
{
    figure number;

    snprintf(number.text, sizeof number.text, "%.*f", decimals, value);
    print_row(label, number.text, target);
}

/* Returns whether the server did everything right. */
static bool report_timeouts(size_t connections, tw_ns ramp, tw_ns idle)
{
    const timeout_figures got = measure_timeouts(connections, ramp, idle);

    printf("%s connections, %s of them busy; idle limit %s; %s echoes\n\n",
           format_count(connections).text, format_count(got.busy).text, format_duration(idle).text,
           format_count(got.echoes).text);
    print_row("most open at once", format_count(got.most_open).text, "");
    print_row("idle connections closed early", format_count(got.closed_early).text, "0");
    print_row("idle connections never closed", format_count(got.never_closed).text, "0");
    print_row("busy connections closed", format_count(got.busy_closed).text, "0");
    print_row("bytes lost", format_count(got.bytes_lost).text, "0");
    print_row("from idle limit to close, p50", format_duration(got.p50).text, "");
    print_row("from idle limit to close, p99", format_duration(got.p99).text, "5ms");
    print_row("from idle limit to close, max", format_duration(got.max).text, "");
    return got.closed_early + got.never_closed + got.busy_closed + got.bytes_lost == 0;
}

/* Every connection has echoed once, and its timer is due a minute after the rest is over. */
static void report_rest(size_t connections, tw_ns rest)
{
    const server_process server = server_start(rest + TW_SEC(60), false);
    int *const fds = calloc(connections, sizeof *fds);
    uint64_t memory_for_one = 0;

    if (fds == NULL)
        err(EXIT_FAILURE, "cannot set up the clients");
    for (size_t i = 0; i < connections; i++) {
        fds[i] = client_connect(&server);
        client_echo(fds[i]);
        if (i == 0)
            memory_for_one = server_memory(&server);
    }

    const double growth = (double)server_memory(&server) - (double)memory_for_one;
    const tw_ns cpu_before = server_cpu(&server);

    sleep_ns(rest);
    print_real_row("server's bytes per idle connection", growth / (double)(connections - 1), 0,
                   "256");
    print_real_row("CPU while all are idle, % of a core",
                   100 * (double)(server_cpu(&server) - cpu_before) / (double)rest, 4, "under 0.1");

    server_stop(&server);
    for (size_t i = 0; i < connections; i++)
        close(fds[i]);
    free(fds);
}

static double count_system_calls(tw_ns idle, uint64_t echoes)
{
    const server_process server = server_start(idle, true);
    const int fd = client_connect(&server);

    for (uint64_t i = 0; i < echoes; i++)
        client_echo(fd);

    const uint64_t calls = server_stop(&server);

    close(fd);
    if (calls == 0)
        errx(EXIT_FAILURE, "strace counted no system calls");
    return (double)calls;
}

/* A run of one echo is subtracted, to leave out the server's start and exit. */
static double system_calls_per_echo(tw_ns idle, uint64_t echoes)
{
    return (count_system_calls(idle, 1 + echoes) - count_system_calls(idle, 1)) / (double)echoes;
}

static void report_system_calls(tw_ns idle, uint64_t echoes)
{
    const double without = system_calls_per_echo(TW_NEVER, echoes);
    const double with = system_calls_per_echo(idle, echoes);

    print_real_row("system calls per echo, with no limit", without, 3, "");
    print_real_row("system calls per echo, with the idle limit", with, 3, "");
    print_real_row("system calls that the refresh adds", with - without, 3, "0");
}

static size_t connections_allowed(uint64_t wanted)
{
    const uint64_t descriptors = raise_descriptor_limit();

    if (descriptors >= wanted + SPARE_DESCRIPTORS)
        return (size_t)wanted;
    if (descriptors < FEWEST_CONNECTIONS + SPARE_DESCRIPTORS)
        errx(EXIT_FAILURE, "too few descriptors are allowed");
    warnx("only %s descriptors are allowed", format_count(descriptors).text);
    return (size_t)(descriptors - SPARE_DESCRIPTORS);
}

int main(int argc, char **argv)
{
    uint64_t wanted = 0;
    uint64_t echoes = 0;
    tw_ns ramp = 0;
    tw_ns idle = 0;
    tw_ns rest = 0;
    flag flags[] = {
        {"connections", FLAG_COUNT, &wanted, "15k", "or as many as descriptors allow",
         FEWEST_CONNECTIONS, 500000},
        {"ramp", FLAG_DURATION, &ramp, "2.5s", "open them over this long; 0 is flat out", 0,
         TW_SEC(3600)},
        {"idle", FLAG_DURATION, &idle, "3s", "the server's idle limit", TW_MS(10), TW_SEC(3600)},
        {"rest", FLAG_DURATION, &rest, "5s", "how long to watch the idle server's CPU", TW_MS(1),
         TW_SEC(3600)},
        {"echoes", FLAG_COUNT, &echoes, "10k", "how many to count under strace; 0 skips that", 0,
         UINT32_MAX},
        {0},
    };
    int status = EXIT_SUCCESS;

    if (!read_flags(argc, argv, &help, flags, &status))
        return status;

    const size_t connections = connections_allowed(wanted);
    const bool correct = report_timeouts(connections, ramp, idle);

    report_rest(connections, rest);
    if (echoes > 0)
        report_system_calls(idle, echoes);
    return flush_output() && correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
