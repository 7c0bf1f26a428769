/* The command line: help, version, and the one line that answers a wrong call. */
#include "program.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void assert_refused(const char *arguments, const char *complaint)
{
    program child = {0};

    assert_int_equal(program_run(&child, arguments), 2);
    assert_string_equal(child.out, "");
    assert_contains(child.err, complaint);
    assert_ptr_equal(strchr(child.err, '\n'), child.err + strlen(child.err) - 1);
}

static void assert_prints(const char *arguments, const char *part)
{
    program child = {0};

    assert_int_equal(program_run(&child, arguments), 0);
    assert_string_equal(child.err, "");
    assert_contains(child.out, part);
}

TEST(help_and_version_go_to_standard_output)
{
    assert_prints("--version", "tickwheel " VERSION "\n");
    assert_prints("--help", "  serve ");
    assert_prints("load -h", "--delay RANGE");
    assert_prints("serve --help", "[127.0.0.1:7000]");
}

TEST(a_missing_or_unknown_command_or_flag_is_refused)
{
    assert_refused("", "expected load, serve");
    assert_refused("lode", "'lode'");
    assert_refused("load -timers 10", "unknown flag '-timers'");
}

TEST(a_bad_value_is_named_with_its_flag_and_what_was_expected)
{
    assert_refused("load --timers=-5", "--timers '-5': expected a whole number from 1 to");
    assert_refused("load --timers 10.000", "ambiguous");
    assert_refused("load --delay 3s..1s", "--delay '3s..1s': expected a duration with its unit");
    assert_refused("load --tick 10", "--tick '10': expected a duration with its unit");
    assert_refused("load --cancel 130%", "--cancel '130%': expected a share");
    assert_refused("serve --listen localhost", "--listen 'localhost': expected HOST:PORT");
}

TEST(values_past_their_limits_are_refused)
{
    assert_refused("load --timers 0", "--timers '0'");
    assert_refused("load --timers 100000001", "to 100,000,000");
    assert_refused("load --workers 257", "from 1 to 256");
    assert_refused("load --threads 0", "--threads '0'");
    assert_refused("load --tick 999ns", "from 1us to 1h");
    assert_refused("load --tick 1h1ns", "from 1us to 1h");
    assert_refused("load --delay 0..200000d", "up to 36500d");
    assert_refused("serve --listen 127.0.0.1:0 --idle 0", "--idle '0'");
    assert_refused("serve --listen 127.0.0.1:0 --max-connections 0", "--max-connections '0'");
}

TEST(period_and_calls_need_each_other)
{
    assert_refused("load --period 1s", "--period '1s': expected --calls");
    assert_refused("load --calls 3", "--calls '3': expected a --period");
    assert_refused("load --calls 3 --period 0", "--calls '3': expected a --period");
    assert_refused("load --calls 1e9 --period 1d", "--calls '1e9': expected the last call within");
    assert_prints("load --timers 1 --delay 0 --period 0 --calls 1", "Finished");
}

TEST(control_characters_in_a_value_are_escaped)
{
    assert_refused("load --timers \033[2J\n\xc2\x9b\u00b5", "'\\x1b[2J\\x0a\\u009b\u00b5'");
    assert_refused("\033c", "'\\x1bc'");
}

TEST(bytes_that_are_not_utf8_are_escaped)
{
    assert_refused("load --timers \x9bH", "'\\x9bH'");
    assert_refused("load --timers \xc0\x9b\xe0\x82\x9b", "'\\xc0\\x9b\\xe0\\x82\\x9b'");
    assert_refused("load --timers \xed\xa0\x80\xf4\x90\x80\x80", "'\\xed\\xa0\\x80\\xf4\\x90");
    assert_refused("load --timers \xff\xe2\x80", "'\\xff\\xe2\\x80'");
    assert_refused("load -\x9b", "'-\\x9b'");
}

TEST(invisible_characters_are_escaped_and_other_text_is_kept)
{
    /* NOLINTBEGIN(misc-misleading-bidirectional) */
    assert_refused("load --delay 1\xe2\x80\xaes", "'1\\u202es'");
    assert_refused("load --\xe2\x81\xa7x", "'--\\u2067x'");
    /* NOLINTEND(misc-misleading-bidirectional) */
    assert_refused("load --timers 1\u00a0000\u200b\U000e0041", "'1\\u00a0000\\u200b\\U000e0041'");
    assert_refused("load --timers \u00db\u4e07\U0001f552", "'\u00db\u4e07\U0001f552'");
}

TEST(a_failed_write_fails_the_run)
{
    program child = {.output = "/dev/full"};

    assert_int_equal(program_run(&child, "--version"), 1);
    assert_int_equal(program_run(&child, "load --timers 1 --delay 0 --json"), 1);
    assert_int_equal(program_run(&child, "serve --listen 127.0.0.1:0"), 1);
}

TEST(a_pipe_with_no_reader_ends_the_program_by_sigpipe)
{
    static const char *const calls[] = {"load --timers 1 --delay 0", "serve --listen 127.0.0.1:0"};
    char path[32];
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[1]);
    for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
        program child = {.output = path};
        int status = 0;

        program_start(&child, calls[i]);
        assert_int_equal(waitpid(child.pid, &status, 0), child.pid);
        assert_true(WIFSIGNALED(status));
        assert_int_equal(WTERMSIG(status), SIGPIPE);
    }
    close(ends[1]);
}

TEST(load_needs_no_standard_input_or_error)
{
    program child = {.closed = {true, false, true}};

    assert_int_equal(program_run(&child, "load --timers 7 --delay 0 --json"), 0);
    assert_int_equal(program_figure(&child, "fired"), 7);
}

TEST(a_closed_standard_output_is_named)
{
    static const char *const calls[] = {"--version", "load --timers 1 --delay 0",
                                        "serve --listen 127.0.0.1:0"};

    for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
        program heard = {.closed[STDOUT_FILENO] = true};
        program unheard = {.closed = {true, true, true}};

        assert_int_equal(program_run(&heard, calls[i]), 1);
        assert_string_equal(
            heard.err, "tickwheel: cannot write to standard output: it is not open for writing\n");
        assert_int_equal(program_run(&unheard, calls[i]), 1);
    }
}
