/* tickwheel load, run for real at small sizes. */
#include "program.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void assert_nothing_wrong(const program *child)
{
    assert_string_equal(child->err, "");
    assert_int_equal(program_figure(child, "early"), 0);
    assert_int_equal(program_figure(child, "lost"), 0);
    assert_int_equal(program_figure(child, "often"), 0);
}

static program run_cleanly(const char *arguments)
{
    program child = {0};

    assert_int_equal(program_run(&child, arguments), 0);
    assert_nothing_wrong(&child);
    return child;
}

TEST(json_is_one_line_whose_figures_agree)
{
    const program child = run_cleanly("load --timers 1k --delay 1ms..20ms --json");

    assert_string_equal(strchr(child.out, '\n') - 1, "}\n");
    assert_in_range(program_figure(&child, "\"p50\""), 1, program_figure(&child, "\"p99\""));
    assert_in_range(program_figure(&child, "\"p999\""), program_figure(&child, "\"p99\""),
                    program_figure(&child, "\"max\""));
    assert_at_least(program_figure(&child, "\"cpu_ns_per_timer\""), 1);
    assert_contains(child.out, "\"library_bytes_per_timer\": null");
}

TEST(cancelled_timers_are_weighed_and_not_waited_for)
{
    const program child = run_cleanly("load --timers 50k --delay 1h --cancel 100% --json");

    assert_int_equal(program_figure(&child, "cancelled"), 50000);
    assert_at_least(program_figure(&child, "library_bytes_per_timer"), 24);
}

TEST(a_timer_that_races_its_cancel_counts_once)
{
    const program child =
        run_cleanly("load --timers 30k --delay 0..20ms --tick 10us --cancel 1 --workers 2 --json");

    assert_int_equal(program_figure(&child, "fired") + program_figure(&child, "cancelled"), 30000);
}

static size_t count_threads(pid_t pid)
{
    char path[32];
    struct stat status;

    snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
    assert_int_equal(stat(path, &status), 0);
    return status.st_nlink - 2;
}

/* Returns once the run has begun: the signals are caught before any worker is made. */
static void start_and_await_workers(program *child, const char *arguments)
{
    const tw_ns give_up = real_now() + PATIENCE;

    program_start(child, arguments);
    while (count_threads(child->pid) < 3) {
        assert_at_most(real_now(), give_up);
        sleep_for(TW_MS(1));
    }
}

static void signal_other_threads(pid_t pid, int signal)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/task", (int)pid);

    DIR *const threads = opendir(path);

    assert_non_null(threads);
    for (const struct dirent *each; (each = readdir(threads)) != NULL;) {
        const long thread = strtol(each->d_name, NULL, 10);

        if (thread > 0 && thread != pid)
            syscall(SYS_tgkill, pid, thread, signal);
    }
    closedir(threads);
}

static void assert_reports_what_ran(program *child)
{
    assert_int_equal(program_finish(child), 0);
    assert_nothing_wrong(child);
    assert_contains(child->out, "\"interrupted\": true");
    assert_int_equal(program_figure(child, "fired"), 0);
    assert_int_equal(program_figure(child, "aborted"), program_figure(child, "started"));
}

/* The kernel may give a signal to any thread that does not block it, and the workers block none. */
TEST(ctrl_c_or_sigterm_on_any_thread_reports_what_ran)
{
    program child = {0};

    start_and_await_workers(&child, "load --timers 1M --delay 1h --workers 2 --json");
    kill(child.pid, SIGINT);
    assert_reports_what_ran(&child);

    start_and_await_workers(&child, "load --timers 1 --delay 1h --workers 2 --json");
    signal_other_threads(child.pid, SIGTERM);
    assert_reports_what_ran(&child);
}

TEST(piped_output_is_plain_text)
{
    const program child = run_cleanly("load --timers 1k --delay 120ms");

    assert_contains(child.out, "fired             1,000\n");
    assert_contains(child.out, "p99 ");
    assert_null(strpbrk(child.out, "\033\r#"));
}

/* Returns all that a run wrote to a terminal. */
static const char *run_on_terminal(unsigned short columns)
{
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    static char screen[64 * 1024];
    size_t length = 0;

    assert_int_equal(unlockpt(terminal), 0);
    assert_int_equal(ioctl(terminal, TIOCSWINSZ, &(struct winsize){.ws_col = columns}), 0);

    program child = {.output = ptsname(terminal)};

    program_start(&child, "load --timers 1k --delay 200ms..500ms");
    for (ssize_t got; (got = read(terminal, screen + length, sizeof screen - 1 - length)) > 0;)
        length += (size_t)got;
    screen[length] = '\0';
    close(terminal);
    assert_int_equal(program_finish(&child), 0);
    return screen;
}

TEST(a_terminal_gets_a_progress_bar_and_a_histogram)
{
    const char *const screen = run_on_terminal(0);

    assert_contains(screen, "%  1,000 started");
    assert_contains(screen, "late by");
    assert_contains(screen, "########################################");
}

TEST(the_progress_bar_fits_a_narrow_terminal)
{
    const char *const bar = strchr(run_on_terminal(40), '[');

    assert_non_null(bar);
    assert_int_equal(strcspn(bar, "\r"), 39);
}

TEST(timers_that_cannot_fit_in_memory_are_refused_at_once)
{
    static const int resources[] = {RLIMIT_AS, RLIMIT_DATA};

    for (size_t i = 0; i < ARRAY_LENGTH(resources); i++) {
        program child = {.resource = resources[i], .limit = {256 << 20, 256 << 20}};

        if (SANITIZED)
            skip(); /* a sanitizer cannot start in so little address space */
        assert_int_equal(program_run(&child, "load --timers 10M"), 2);
        assert_contains(child.err, "--timers '10M': expected no more than fit in memory");
        assert_int_equal(program_run(&child, "load --timers 10k --delay 0"), 0);
    }
}

static void assert_fault_found(const char *fault, const char *arguments, const char *complaint)
{
    program child = {.path = FAULTY_PROGRAM};

    setenv("FAULT", fault, 1);
    assert_int_equal(program_run(&child, arguments), 1);
    assert_contains(child.err, complaint);
}

TEST(each_fault_of_a_manager_fails_the_run)
{
    assert_fault_found("hurry", "load --timers 5 --delay 1h", "5 early, 0 lost, 0 called");
    assert_fault_found("drop", "load --timers 5 --delay 0", "0 early, 5 lost, 0 called");
    assert_fault_found("stall", "load --timers 5 --delay 0", "0 early, 5 lost, 0 called");
    assert_fault_found("repeat", "load --timers 5 --delay 0", "0 lost, 5 called too often");
    assert_fault_found("", "load --timers 4 --delay 50ms --cancel 50%", "2 called too often");
    assert_fault_found("refuse", "load --timers 5", "could start only 0 timers");
}
