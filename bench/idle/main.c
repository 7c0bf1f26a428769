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

/* The targets, beside those of 0. */
static const tw_ns most_p99 = TW_MS(5);
static const double most_bytes = 256;
static const double most_cpu_percent = 0.1;

static const command_help help = {
    "tickwheel-bench-idle",
    "Measures servers of its own on loopback. The exit status is 1 if a connection\n"
    "was closed when it should not be, or was left open, or if a byte was lost.",
};

static void print_row(const char *label, figure value)
{
    printf("%-44s%10s\n", label, value.text);
}

static void print_judged_row(const char *label, figure value, figure limit, bool is_met)
{
    printf("%-44s%10s   at most %-6s  %s\n", label, value.text, limit.text,
           is_met ? "met" : "missed");
}

static void print_faults(const char *label, uint64_t count)
{
    print_judged_row(label, format_count(count), format_count(0), count == 0);
}

static figure format_real(double value, int decimals)
{
    figure number;

    snprintf(number.text, sizeof number.text, "%.*f", decimals, value);
    return number;
}

/* Returns whether the server did everything right. */
static bool report_timeouts(size_t connections, tw_ns ramp, tw_ns idle)
{
    const timeout_figures got = measure_timeouts(connections, ramp, idle);

    printf("%s connections, %s of them busy; idle limit %s; %s echoes\n\n",
           format_count(connections).text, format_count(got.busy).text, format_duration(idle).text,
           format_count(got.echoes).text);
    print_row("most open at once", format_count(got.most_open));
    print_faults("idle connections closed early", got.closed_early);
    print_faults("idle connections never closed", got.never_closed);
    print_faults("busy connections closed", got.busy_closed);
    print_faults("bytes lost", got.bytes_lost);
    print_row("from idle limit to close, p50", format_duration(got.p50));
    print_judged_row("from idle limit to close, p99", format_duration(got.p99),
                     format_duration(most_p99), got.p99 <= most_p99);
    print_row("from idle limit to close, max", format_duration(got.max));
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
    const double bytes = growth / (double)(connections - 1);
    const tw_ns cpu_before = server_cpu(&server);

    sleep_ns(rest);

    const double cpu_percent = 100 * (double)(server_cpu(&server) - cpu_before) / (double)rest;

    print_judged_row("server's bytes per idle connection", format_real(bytes, 0),
                     format_real(most_bytes, 0), bytes <= most_bytes);
    print_judged_row("CPU while all are idle, % of a core", format_real(cpu_percent, 4),
                     format_real(most_cpu_percent, 1), cpu_percent <= most_cpu_percent);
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

    print_row("system calls per echo, with no limit", format_real(without, 3));
    print_row("system calls per echo, with the idle limit", format_real(with, 3));

    /* A server with a limit also sets its alarm now and then, which is not the refresh's doing. */
    print_judged_row("system calls that the refresh adds", format_real(with - without, 3),
                     format_count(0), with - without < 0.001);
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
