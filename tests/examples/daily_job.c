/* examples/daily_job.c on a mock clock. The zones are spelled out, so no zone files are needed. */
#include "support/mock_clock.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *log_file;

#undef stdout
#define stdout log_file
#define main example_main
#include "../../examples/daily_job.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
#define NEW_YORK "EST5EDT,M3.2.0,M11.1.0"
#define LORD_HOWE "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0"

#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

static char *log_text;
static size_t log_length;
static tw_queue *wall_queue;
static jobs both_jobs;

static tw_ns utc_in_2030(int month, int day, int hour)
{
    struct tm time = {.tm_year = 130, .tm_mon = month - 1, .tm_mday = day, .tm_hour = hour};

    return TW_SEC(timegm(&time));
}

static void set_scene(const char *zone, tw_ns time)
{
    setenv("TZ", zone, 1);
    tzset();
    mock_clock_freeze(TW_SEC(100), time);
    log_file = open_memstream(&log_text, &log_length);
    assert_non_null(log_file);
    fflush(log_file);
}

static void begin(const char *zone, tw_ns time)
{
    set_scene(zone, time);
    assert_int_equal(tw_queue_new(&wall_queue, &(tw_queue_options){.clock = TW_CLOCK_WALL}), 0);
    both_jobs.log = log_file;
    start_jobs(wall_queue, &both_jobs);
}

static int end(void **state)
{
    tw_queue_free(wall_queue);
    wall_queue = NULL;
    fclose(log_file);
    free(log_text);
    return 0;
}

TEST_FIXTURE(NULL, end)

/* Sleeps for just as long as the queue says, as a loop does. */
static void live_for(tw_ns duration)
{
    const tw_ns until = mock_clock_now(TW_CLOCK_WALL) + duration;

    tw_queue_run(wall_queue);
    for (tw_ns wake; (wake = tw_queue_next_wake(wall_queue)) <= until;) {
        mock_clock_advance(tw_ns_sub(wake, mock_clock_now(TW_CLOCK_WALL)));
        tw_queue_run(wall_queue);
    }
    mock_clock_advance(until - mock_clock_now(TW_CLOCK_WALL));
}

/* Checks the log's daily lines, and that the rest are so many, each on a whole minute. */
static void expect_log(const char *daily_lines, size_t minutely_count)
{
    const size_t seconds_at = strlen("2030-01-01 00:00");
    char daily[1024] = "";
    size_t length = 0;
    size_t minutely = 0;

    for (const char *line = strtok(log_text, "\n"); line != NULL; line = strtok(NULL, "\n")) {
        if (strstr(line, "minutely") == NULL) {
            length += (size_t)snprintf(daily + length, sizeof daily - length, "%s\n", line);
            assert_at_most(length, sizeof daily - 1);
        } else {
            assert_memory_equal(line + seconds_at, ":00", 3);
            minutely++;
        }
    }
    assert_string_equal(daily, daily_lines);
    assert_int_equal(minutely, minutely_count);
}

enum { MINUTES_A_DAY = 24 * 60 };

static void expect_three_days(const char *daily_lines)
{
    live_for(3 * DAY);
    expect_log(daily_lines, (size_t)3 * MINUTES_A_DAY);
}

TEST(when_summer_time_skips_two_oclock_the_job_runs_at_three)
{
    begin(BERLIN, utc_in_2030(3, 29, 12) + TW_MS(17500));
    expect_three_days("2030-03-30 02:00:00: daily job, and again in 24.0 hours\n"
                      "2030-03-31 03:00:00 summer time: daily job, and again in 23.0 hours\n"
                      "2030-04-01 02:00:00 summer time: daily job, and again in 24.0 hours\n");
}

TEST(when_its_end_repeats_two_oclock_the_job_runs_once)
{
    begin(BERLIN, utc_in_2030(10, 25, 12));
    expect_three_days("2030-10-26 02:00:00 summer time: daily job, and again in 24.0 hours\n"
                      "2030-10-27 02:00:00 summer time: daily job, and again in 25.0 hours\n"
                      "2030-10-28 02:00:00: daily job, and again in 24.0 hours\n");
}

TEST(summer_time_may_end_at_two_oclock)
{
    begin(NEW_YORK, utc_in_2030(11, 1, 12));
    expect_three_days("2030-11-02 02:00:00 summer time: daily job, and again in 25.0 hours\n"
                      "2030-11-03 02:00:00: daily job, and again in 24.0 hours\n"
                      "2030-11-04 02:00:00: daily job, and again in 24.0 hours\n");
}

TEST(summer_time_may_be_half_an_hour)
{
    begin(LORD_HOWE, utc_in_2030(10, 4, 0));
    expect_three_days("2030-10-05 02:00:00: daily job, and again in 24.0 hours\n"
                      "2030-10-06 02:30:00 summer time: daily job, and again in 23.5 hours\n"
                      "2030-10-07 02:00:00 summer time: daily job, and again in 24.0 hours\n");
}

TEST(a_week_asleep_is_made_up_by_one_run_of_each)
{
    begin(BERLIN, utc_in_2030(1, 1, 11));
    mock_clock_suspend(7 * DAY);
    live_for(DAY);
    expect_log("2030-01-08 12:00:00: daily job, and again in 14.0 hours\n"
               "2030-01-09 02:00:00: daily job, and again in 24.0 hours\n",
               1 + MINUTES_A_DAY);
}

TEST(a_clock_that_is_set_back_repeats_no_day_and_silences_no_minute)
{
    begin(BERLIN, utc_in_2030(1, 1, 0));
    live_for(2 * HOUR);
    mock_clock_set_wall(utc_in_2030(1, 1, 0));
    live_for(3 * HOUR);
    expect_log("2030-01-01 02:00:00: daily job, and again in 24.0 hours\n", 300);
}

/* libuv's own timers stay on the real clock. This one moves the mock on, and then types Ctrl-C. */
static void play_the_user(uv_timer_t *timer)
{
    if (mock_clock_now(TW_CLOCK_WALL) % MINUTE != 0) {
        mock_clock_advance(TW_MS(1));
    } else if (strstr(log_text, "daily") != NULL && strstr(log_text, "minutely") != NULL) {
        uv_close((uv_handle_t *)timer, NULL);
        raise(SIGINT);
    }
}

TEST(the_program_runs_both_jobs_until_ctrl_c)
{
    uv_timer_t user;

    set_scene(BERLIN, utc_in_2030(1, 1, 1) - TW_MS(1));
    uv_timer_init(uv_default_loop(), &user);
    uv_timer_start(&user, play_the_user, 1, 1);
    assert_int_equal(example_main(), 0);
    expect_log("2030-01-01 02:00:00: daily job, and again in 24.0 hours\n", 1);
}
