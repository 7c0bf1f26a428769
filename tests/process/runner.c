#include "runner.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { SKIPPED = 77 };

void skip_if(bool condition)
{
    if (condition)
        _exit(SKIPPED);
}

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

/* A child that hangs is killed. */
static int exit_status_of(pid_t child)
{
    const tw_ns deadline = real_now() + PATIENCE;
    int status = 0;

    while (waitpid(child, &status, WNOHANG) != child) {
        if (real_now() > deadline) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            fail_msg("with driver %d, process %d hung", driver, child);
        }
        sleep_for(TW_US(500));
    }
    if (WIFSIGNALED(status))
        fail_msg("with driver %d, a process ended with: %s", driver, strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status);
}

void in_child(void (*run)(void))
{
    const pid_t child = fork_dependent();

    if (child == 0) {
        run();
        _exit(0);
    }
    assert_int_equal(exit_status_of(child), 0);
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, run, argument), 0);
    return thread;
}

unsigned count_inheritable(void)
{
    unsigned count = 0;

    for (int fd = 0; fd < 128; fd++)
        count += fcntl(fd, F_GETFD) == 0;
    return count;
}

static void run_in_new_process(const test_case *test)
{
    fflush(NULL);

    const pid_t child = fork_dependent();

    if (child == 0) {
        /* The first fork handler to run, so that a child which hangs in another still dies. */
        pthread_atfork(NULL, NULL, die_with_parent);

        /* Otherwise cmocka would go on to the next case in this process too. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        if (driver == ATTACHED)
            open_loop();
        test->run(NULL);
        exit(0);
    }

    const int status = exit_status_of(child);

    if (status == SKIPPED)
        skip();
    assert_int_equal(status, 0);
}

/* A skip ends the case, so THREADED, which sanitizers can least often run, comes last. */
static void run_with_each_driver(void **state)
{
    const test_case *const test = *state;
    const int drivers = test->tag != 0 ? test->tag : THREADED;

    for (driver = POLLED; driver >= THREADED; driver /= 2) {
        if (drivers & driver)
            run_in_new_process(test);
    }
}

static bool give_own_process(const test_case *test, struct CMUnitTest *unit)
{
    unit->test_func = run_with_each_driver;
    unit->initial_state = (void *)test;
    return true;
}

int main(void)
{
    return run_cases("process", give_own_process);
}
