/*
 * Shows why timers are late. Standard output gets the queue's stats in Prometheus' text format, as
 * a server would answer a scrape. Standard error gets a log of slow callbacks and pending timers.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tickwheel/uv.h>
#include <uv.h>

#define SLOW_CALL TW_MS(100)

static double seconds(tw_ns duration)
{
    return (double)duration / (double)TW_SEC(1);
}

static void describe(const char *name, const char *type, const char *help)
{
    printf("# HELP tickwheel_%s %s\n", name, help);
    printf("# TYPE tickwheel_%s %s\n", name, type);
}

static void print_count(const char *name, const char *type, uint64_t value, const char *help)
{
    describe(name, type, help);
    printf("tickwheel_%s %" PRIu64 "\n", name, value);
}

static void print_seconds(const char *name, tw_ns value, const char *help)
{
    describe(name, "gauge", help);
    printf("tickwheel_%s %.9f\n", name, seconds(value));
}

/* Each of Prometheus' buckets counts all the calls up to its limit. */
static void print_lateness(const tw_stats *stats)
{
    static const tw_ns limits[] = {TW_MS(2), TW_MS(10), TW_MS(100), TW_SEC(1), TW_SEC(10)};
    const uint64_t calls = tw_stats_count_within(stats, TW_NEVER);

    describe("lateness_seconds", "histogram", "From a deadline to the start of its callback.");
    for (size_t i = 0; i < sizeof limits / sizeof limits[0]; i++) {
        printf("tickwheel_lateness_seconds_bucket{le=\"%g\"} %" PRIu64 "\n", seconds(limits[i]),
               tw_stats_count_within(stats, limits[i]));
    }
    printf("tickwheel_lateness_seconds_bucket{le=\"+Inf\"} %" PRIu64 "\n", calls);
    printf("tickwheel_lateness_seconds_sum %.9f\n", seconds(stats->lateness_sum));
    printf("tickwheel_lateness_seconds_count %" PRIu64 "\n", calls);
}

/* A manager's stats, from tw_manager_stats(), print in the same way. */
static void print_metrics(const tw_stats *stats)
{
    print_count("started_total", "counter", stats->started, "Idle timers made pending.");
    print_count("moved_total", "counter", stats->moved, "Pending timers given a new deadline.");
    print_count("fired_total", "counter", stats->fired, "Calls for an expiry.");
    print_count("cancelled_total", "counter", stats->cancelled, "Pending timers cancelled.");
    print_count("missed_total", "counter", stats->missed, "Periods skipped after stalls.");
    print_count("refused_total", "counter", stats->refused, "Timers that a manager refused.");
    print_count("passes_total", "counter", stats->wakeups, "Passes over the timers.");
    print_count("unfinished_passes_total", "counter", stats->unfinished_passes,
                "Passes that ended with work left.");
    print_count("pending", "gauge", stats->pending, "Timers pending now.");
    print_seconds("slowest_pass_seconds", stats->slowest_pass, "The longest pass.");
    print_seconds("worst_lateness_seconds", stats->lateness_max, "The latest call.");
    print_lateness(stats);
}

/* The program's own timers. The data of each is a label. */

static void on_deadline(tw_queue *queue, tw_timer *timer)
{
    (void)queue;
    (void)timer;
}

/* The culprit: it blocks the loop. */
static void write_report(tw_queue *queue, tw_timer *timer)
{
    (void)queue;
    (void)timer;
    uv_sleep(150);
}

/* Without such a function, print the address, and ask a debugger for its name. */
static const char *name_of(tw_timer_fn callback)
{
    return callback == write_report ? "write_report" : "on_deadline";
}

/* If a callback may free its timer's data, print only the pointer. */
static void log_slow_call(const tw_slow_call *call, void *context)
{
    (void)context;
    fprintf(stderr, "slow: %s(%s) took %.3f s\n", name_of((tw_timer_fn)call->callback),
            (const char *)call->data, seconds(call->took));
}

static void log_pending_timer(const tw_timer *timer, void *now)
{
    const tw_ns left = tw_ns_sub(tw_timer_deadline(timer), *(const tw_ns *)now);

    fprintf(stderr, "pending: %s(%s) in %.0f s%s%s\n", name_of(tw_timer_callback(timer)),
            (const char *)timer->data, seconds(left),
            tw_timer_period(timer) > 0 ? ", periodic" : "",
            tw_timer_background(timer) ? ", background" : "");
}

/* A hundred requests wait behind a slow report, which then stays pending for its next hour. */
static void start_timers(tw_queue *queue)
{
    static char report_label[] = "hourly";
    static char request_label[] = "request";
    static tw_timer report;
    static tw_timer requests[100];
    const tw_ns soon = tw_ns_add(tw_queue_now(queue), TW_MS(10));

    tw_timer_init(&report, write_report, report_label);
    tw_timer_set_background(queue, &report, true);
    tw_timer_start_at(queue, &report, soon, TW_SEC(3600));
    for (size_t i = 0; i < sizeof requests / sizeof requests[0]; i++) {
        tw_timer_init(&requests[i], on_deadline, request_label);
        tw_timer_start_at(queue, &requests[i], soon, 0);
    }
}

static void check(int error, const char *what)
{
    if (error != 0) {
        fprintf(stderr, "cannot %s: %s\n", what, strerror(-error));
        exit(1);
    }
}

int main(void)
{
    uv_loop_t *const loop = uv_default_loop();
    tw_queue *queue;
    tw_uv *adapter;

    check(loop == NULL ? UV_ENOMEM : 0, "make the loop");
    check(tw_queue_new(&queue, NULL), "make the queue");
    check(tw_uv_attach(&adapter, loop, queue), "attach the queue");
    tw_queue_on_slow(queue, SLOW_CALL, log_slow_call, NULL);
    start_timers(queue);
    uv_run(loop, UV_RUN_DEFAULT);

    tw_ns now = tw_queue_now(queue);
    tw_stats stats;

    tw_queue_each(queue, log_pending_timer, &now);
    tw_queue_stats(queue, &stats);
    print_metrics(&stats);

    tw_uv_detach(adapter);
    tw_queue_free(queue);
    uv_run(loop, UV_RUN_DEFAULT); /* finishes closing the adapter's handles */
    check(uv_loop_close(loop), "close the loop");
    return 0;
}
