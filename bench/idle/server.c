/* The server under measurement, as a child process. */
#include "idle.h"

#include "system.h"
#include "values.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void become_server(tw_ns idle, bool traced, int output)
{
    char limit[32] = "none";

    if (idle != TW_NEVER)
        snprintf(limit, sizeof limit, "%" PRIu64 "ns", idle);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(output, STDOUT_FILENO);

    /* With -D the server stays our own child, and strace runs beside it. */
    if (traced)
        execlp("strace", "strace", "-D", "-f", "-c", "-U", "calls,name", "-o", "/dev/stdout",
               TICKWHEEL_PROGRAM, "serve", "--listen=127.0.0.1:0", "--idle", limit, (char *)NULL);
    else
        execl(TICKWHEEL_PROGRAM, "tickwheel", "serve", "--listen=127.0.0.1:0", "--idle", limit,
              (char *)NULL);
    warn("cannot run %s", traced ? "strace (--echoes 0 does without it)" : TICKWHEEL_PROGRAM);
    _exit(EXIT_FAILURE);
}

server_process server_start(tw_ns idle, bool traced)
{
    static const char greeting[] = "listening on ";
    host_and_port address;
    char line[128];
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        err(EXIT_FAILURE, "cannot make a pipe");

    const pid_t pid = fork();

    if (pid < 0)
        err(EXIT_FAILURE, "cannot fork");
    if (pid == 0)
        become_server(idle, traced, ends[1]);
    close(ends[1]);

    FILE *const output = fdopen(ends[0], "r");

    if (output == NULL || fgets(line, sizeof line, output) == NULL ||
        strncmp(line, greeting, strlen(greeting)) != 0 ||
        !parse_address(line + strlen(greeting), &address))
        errx(EXIT_FAILURE, "the server did not start");
    return (server_process){.pid = pid, .output = output, .port = address.port};
}

uint64_t server_stop(const server_process *server)
{
    uint64_t system_calls = 0;
    char line[128];
    int status = 0;

    kill(server->pid, SIGTERM);
    while (fgets(line, sizeof line, server->output) != NULL) {
        if (strstr(line, " total\n") != NULL)
            system_calls = strtoull(line, NULL, 10);
    }
    fclose(server->output);
    if (waitpid(server->pid, &status, 0) < 0 || status != 0)
        errx(EXIT_FAILURE, "the server failed");
    return system_calls;
}

/* Unlike the counters in `status`, this file is exact. */
uint64_t server_memory(const server_process *server)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/smaps_rollup", (int)server->pid);

    const uint64_t bytes = read_size(path, "Anonymous:", 0);

    if (bytes == 0)
        errx(EXIT_FAILURE, "cannot read %s", path);
    return bytes;
}

tw_ns server_cpu(const server_process *server)
{
    clockid_t clock = 0;

    if (clock_getcpuclockid(server->pid, &clock) != 0)
        errx(EXIT_FAILURE, "cannot read the server's CPU time");
    return read_clock(clock);
}
