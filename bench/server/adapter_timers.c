/* The server on our queue and its adapter, with default options. */
#include "clock.h"
#include "process.h"
#include "samples.h"
#include "timers.h"

#include <err.h>
#include <stddef.h>
#include <stdlib.h>

#include <tickwheel/uv.h>

/* The queue reads the clock just before a callback, and we read it just after one has begun. */
enum { MOST_US_BETWEEN_READS = 10 };

static tw_queue *queue;

static struct {
    struct samples lateness; /* of every call, as in the stats */
    uv_prepare_t before_poll;
    bool in_pass;
    uint64_t reads_at_last_return;
    uint64_t gaps, reads_in_gaps; /* between two callbacks of a pass */
} watched;

static void open_timers(uv_loop_t *loop)
{
    tw_uv *adapter = NULL;

    require(tw_queue_new(&queue, NULL), "tw_queue_new");
    require(tw_uv_attach(&adapter, loop, queue), "tw_uv_attach");
}

static void on_expiry(tw_queue *owner, tw_timer *ours)
{
    const struct server_timer *const timer =
        (struct server_timer *)((char *)ours - offsetof(struct server_timer, ours));

    (void)owner;
    timer->call(ours->data);
}

static void init(struct server_timer *timer, void *data)
{
    tw_timer_init(&timer->ours, on_expiry, data);
}

static void start(struct server_timer *timer, uint64_t delay_ms, uint64_t period_ms)
{
    tw_timer_start(queue, &timer->ours, delay_ms * TW_MS(1), period_ms * TW_MS(1));
}

static void extend(struct server_timer *timer, uint64_t delay_ms)
{
    tw_timer_extend(queue, &timer->ours, delay_ms * TW_MS(1));
}

const struct server_timers adapter_timers = {
    .open = open_timers,
    .init = init,
    .start = start,
    .extend = extend,
};

static void note_end_of_pass(uv_prepare_t *handle)
{
    (void)handle;
    watched.in_pass = false;
}

static void on_slow_call(const tw_slow_call *call, void *context)
{
    (void)call;
    (void)context;
    errx(EXIT_FAILURE, "a callback was said to take an hour");
}

/* The slow hook is never called. It is set so that the count of clock reads includes its cost. */
static void open_audited(uv_loop_t *loop)
{
    open_timers(loop);
    tw_queue_on_slow(queue, TW_SEC(3600), on_slow_call, NULL);
    watched.lateness = samples_new();
    uv_prepare_init(loop, &watched.before_poll);
    uv_prepare_start(&watched.before_poll, note_end_of_pass);
}

static void on_audited_expiry(tw_queue *owner, tw_timer *ours)
{
    const tw_ns now = real_now();

    samples_add(&watched.lateness, now, tw_queue_due(owner));
    if (watched.in_pass) {
        watched.gaps++;
        watched.reads_in_gaps += clock_reads_so_far() - watched.reads_at_last_return;
    }
    on_expiry(owner, ours);
    watched.in_pass = true;
    watched.reads_at_last_return = clock_reads_so_far();
}

static void init_audited(struct server_timer *timer, void *data)
{
    tw_timer_init(&timer->ours, on_audited_expiry, data);
}

const struct server_timers audited_adapter_timers = {
    .open = open_audited,
    .init = init_audited,
    .start = start,
    .extend = extend,
};

/* Passes also read the clock now and then between moves. Hundredths leave that out. */
static double reads_per_gap(void)
{
    const uint64_t hundredths = watched.gaps > 0 ? 100 * watched.reads_in_gaps / watched.gaps : 0;

    return (double)hundredths / 100;
}

struct audit audit_so_far(void)
{
    double own_us[LATENESS_FIGURES];
    tw_stats stats;

    tw_queue_stats(queue, &stats);
    summarise_lateness(watched.lateness.values, watched.lateness.count, own_us);

    const double p99_us = (double)tw_stats_lateness(&stats, 0.99) / 1e3;
    const double max_us = (double)stats.lateness_max / 1e3;
    struct audit audit = {.p99_ratio = p99_us / own_us[P99],
                          .max_ratio = max_us / own_us[WORST],
                          .clock_reads = reads_per_gap()};

    audit.understated += p99_us + MOST_US_BETWEEN_READS < own_us[P99];
    audit.understated += max_us + MOST_US_BETWEEN_READS < own_us[WORST];
    return audit;
}
