/*
 * Runs one job on each minute, and another each day at 02:00 local time, until Ctrl-C.
 *
 * A queue on the wall clock keeps both right when the clock is set or the machine sleeps. It knows
 * no calendar, so each daily run works out the next: a local day is not always 24 hours long.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <tickwheel/uv.h>
#include <uv.h>

#define MINUTE TW_SEC(60)

/* Every time zone's hours begin on a quarter of a UTC hour. */
#define QUARTER_HOUR (15 * MINUTE)

enum { DAILY_HOUR = 2 };

typedef struct {
    FILE *log;
    tw_timer minutely, daily;
} jobs;

/* localtime() is for one thread only. With more, use localtime_r() or localtime_s(). */
static struct tm local_time(tw_ns time)
{
    const time_t seconds = (time_t)(time / TW_SEC(1));

    return *localtime(&seconds);
}

static tw_ns next_multiple(tw_ns time, tw_ns unit)
{
    return time - time % unit + unit;
}

/*
 * The first moment of the next day's run, or of today's if that is still to come. When summer time
 * skips 02:00 that is 03:00, and when it repeats 02:00 it is the first of the two. mktime() leaves
 * both cases to the system, so this searches instead.
 */
static tw_ns next_daily_run(tw_ns now)
{
    const struct tm today = local_time(now);
    const bool done_today = today.tm_hour >= DAILY_HOUR;

    for (tw_ns time = next_multiple(now, QUARTER_HOUR);; time += QUARTER_HOUR) {
        const struct tm then = local_time(time);

        if (then.tm_hour >= DAILY_HOUR && !(done_today && then.tm_yday == today.tm_yday))
            return time;
    }
}

static void print_time(FILE *log, tw_ns time)
{
    const struct tm local = local_time(time);
    char text[32];

    strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &local);
    fprintf(log, "%s%s", text, local.tm_isdst > 0 ? " summer time" : "");
}

static void on_minute(tw_queue *queue, tw_timer *timer)
{
    const jobs *const self = timer->data;

    print_time(self->log, tw_queue_now(queue));
    fprintf(self->log, ": minutely job\n");
    fflush(self->log);
}

/* Counting from now means that a machine that slept for a week makes up one run, not seven. */
static void on_day(tw_queue *queue, tw_timer *timer)
{
    const jobs *const self = timer->data;
    const tw_ns now = tw_queue_now(queue);

    /* The clock may have been set back since this call became due. */
    const tw_ns next = next_daily_run(now > tw_queue_due(queue) ? now : tw_queue_due(queue));

    print_time(self->log, now);
    fprintf(self->log, ": daily job, and again in %.1f hours\n",
            (double)tw_ns_sub(next, now) / (double)TW_SEC(3600));
    fflush(self->log);
    tw_timer_start_at(queue, timer, next, 0);
}

static void start_jobs(tw_queue *queue, jobs *self)
{
    const tw_ns now = tw_queue_now(queue);

    /* A period counts from the deadline before, so this stays on the minute. It goes on when the
     * clock is set back, and so may see a minute twice. The daily one-shot never repeats a day. */
    tw_timer_init(&self->minutely, on_minute, self);
    tw_timer_start_at(queue, &self->minutely, next_multiple(now, MINUTE), MINUTE);
    tw_timer_init(&self->daily, on_day, self);
    tw_timer_start_at(queue, &self->daily, next_daily_run(now), 0);
}

static void on_interrupt(uv_signal_t *interrupt, int number)
{
    (void)number;
    tw_queue_clear(interrupt->data, NULL);
    uv_close((uv_handle_t *)interrupt, NULL);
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
    const tw_queue_options options = {.clock = TW_CLOCK_WALL};
    jobs both = {.log = stdout};
    uv_signal_t interrupt;
    tw_queue *queue;
    tw_uv *adapter;

    check(loop == NULL ? UV_ENOMEM : 0, "make the loop");
    check(tw_queue_new(&queue, &options), "make the queue");
    check(tw_uv_attach(&adapter, loop, queue), "attach the queue");
    check(uv_signal_init(loop, &interrupt), "make a signal handle");
    check(uv_signal_start(&interrupt, on_interrupt, SIGINT), "catch Ctrl-C");
    interrupt.data = queue;
    start_jobs(queue, &both);
    uv_run(loop, UV_RUN_DEFAULT);

    tw_uv_detach(adapter);
    tw_queue_free(queue);
    uv_run(loop, UV_RUN_DEFAULT); /* finishes closing the adapter's handles */
    check(uv_loop_close(loop), "close the loop");
    return 0;
}
