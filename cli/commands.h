/* The program's commands. Each takes its own name as argv[0], and returns the exit status. */
#ifndef TICKWHEEL_CLI_COMMANDS_H
#define TICKWHEEL_CLI_COMMANDS_H

#include <signal.h>

int load_command(int argc, char **argv);
int serve_command(int argc, char **argv);

/*
 * Blocks SIGINT and SIGTERM, and returns them as a set to wait for. Call it before making any
 * thread: threads inherit the mask, so that the signals can then arrive in one place only.
 */
static inline sigset_t block_stop_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

#endif
