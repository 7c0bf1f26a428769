#include "runner.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void die_with_parent(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static pid_t fork_dependent(void)
{
    const pid_t child = fork();

    assert_int_not_equal(child, -1);
    if (child == 0)
        die_with_parent();
    return child;
}

pid_t start_child(void (*run)(void))
{
    const pid_t child = fork_dependent();

    if (child == 0) {
        run();
        _exit(0);
    }
    return child;
}

void assert_ends_well(pid_t child)
{
    const tw_ns deadline = real_now() + PATIENCE;
    int status = 0;

    while (waitpid(child, &status, WNOHANG) != child) {
        if (real_now() > deadline) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            fail_msg("process %d hung", child);
        }
        sleep_for(TW_US(500));
    }
    if (WIFSIGNALED(status))
        fail_msg("process %d ended with: %s", child, strsignal(WTERMSIG(status)));
    assert_int_equal(WEXITSTATUS(status), 0);
}

void in_child(void (*run)(void))
{
    assert_ends_well(start_child(run));
}

void run_case(void **state)
{
    const process_case *const test = *state;

    if (test->skipped)
        skip();
    fflush(NULL);

    const pid_t child = fork_dependent();

    if (child == 0) {
        /* The first fork handler to run, so that a child which hangs in another still dies. */
        pthread_atfork(NULL, NULL, die_with_parent);

        /* Otherwise cmocka would go on to the next case in this process too. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        test->run();
        exit(0);
    }
    assert_ends_well(child);
}
