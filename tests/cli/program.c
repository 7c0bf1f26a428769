#include "program.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void become_program(const program *child, const char *arguments)
{
    char *argv[32] = {"tickwheel"};
    char words[512];
    size_t count = 1;

    snprintf(words, sizeof words, "%s", arguments);
    for (char *word = strtok(words, " "); word != NULL; word = strtok(NULL, " "))
        argv[count++] = word;

    const int file = child->output != NULL ? open(child->output, O_WRONLY | O_NOCTTY) : -1;

    dup2(file >= 0 ? file : child->out_fd, STDOUT_FILENO);
    dup2(file >= 0 ? file : child->err_fd, STDERR_FILENO);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (child->closed[fd])
            close(fd);
    }
    if (child->limit.rlim_cur != 0 && setrlimit(child->resource, &child->limit) != 0)
        _exit(126);
    signal(SIGPIPE, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* a test that fails must not leave a server behind */
    execv(child->path != NULL ? child->path : TICKWHEEL_PROGRAM, argv);
    _exit(127);
}

void program_start(program *child, const char *arguments)
{
    child->out_fd = memfd_create("out", MFD_CLOEXEC);
    child->err_fd = memfd_create("err", MFD_CLOEXEC);
    assert_true(child->out_fd >= 0 && child->err_fd >= 0);

    child->pid = fork();
    assert_true(child->pid >= 0);
    if (child->pid == 0)
        become_program(child, arguments);
}

static void read_streams(program *child)
{
    memset(child->out, 0, sizeof child->out);
    memset(child->err, 0, sizeof child->err);
    assert_true(pread(child->out_fd, child->out, sizeof child->out - 1, 0) >= 0);
    assert_true(pread(child->err_fd, child->err, sizeof child->err - 1, 0) >= 0);
}

void program_await_line(program *child)
{
    const tw_ns give_up = real_now() + PATIENCE;

    do {
        sleep_for(TW_MS(2));
        read_streams(child);
        if (real_now() > give_up)
            fail_msg("no line came; standard error has: %s", child->err);
    } while (strchr(child->out, '\n') == NULL);
}

int program_finish(program *child)
{
    int status = 0;

    assert_int_equal(waitpid(child->pid, &status, 0), child->pid);
    read_streams(child);
    close(child->out_fd);
    close(child->err_fd);
    if (!WIFEXITED(status))
        fail_msg("ended by signal %d: %s", WTERMSIG(status), child->err);
    return WEXITSTATUS(status);
}

int program_run(program *child, const char *arguments)
{
    program_start(child, arguments);
    return program_finish(child);
}

void assert_contains(const char *text, const char *part)
{
    if (strstr(text, part) == NULL)
        fail_msg("no \"%s\" in: %s", part, text);
}

uint64_t program_figure(const program *child, const char *label)
{
    assert_contains(child->out, label);

    const char *number = strstr(child->out, label) + strlen(label);

    number += strspn(number, "\": ");
    assert_true(isdigit((unsigned char)*number));
    return strtoull(number, NULL, 10);
}
