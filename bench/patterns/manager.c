/* Our manager. A handle is an id. */
#include "job.h"
#include "keeper.h"
#include "polled.h"
#include "process.h"

#include <err.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <tickwheel/manager.h>

/* The limit is there to be counted against. It leaves room for every short timer of a run. */
enum { SPARE_QUOTA = 100000 };

static tw_manager *manager;
static tw_task task;

/* These fill a cache line of their own, so that counting does not slow the callers' reads. */
static struct {
    _Alignas(64) _Atomic uint64_t fired;
    _Atomic uint64_t short_fired;
    _Atomic uint64_t cancelled_too_late;
} counts;

static unsigned on_expiry(const tw_event *event, void *data)
{
    (void)event;
    (void)data;
    counts.fired++;
    return TW_TASK_DONE;
}

static unsigned on_short_expiry(const tw_event *event, void *data)
{
    (void)event;
    (void)data;
    counts.short_fired++;
    return TW_TASK_DONE;
}

/* Releases run on the callers, which must not share a counter. The worker may need one too. */
static struct {
    _Alignas(128) uint64_t count;
} releases[MAX_THREADS + 1];

static void on_release(void *data)
{
    static atomic_size_t counters_taken;
    static _Thread_local uint64_t *count;

    (void)data;
    if (count == NULL)
        count = &releases[counters_taken++].count;
    ++*count;
}

static void choose_task(const struct keeper_options *options)
{
    task = (tw_task){.delay = options->delay_seconds * TW_SEC(1),
                     .fn = on_expiry,
                     .release = options->with_release ? on_release : NULL};
}

static void open_unlimited(const struct keeper_options *options)
{
    choose_task(options);
    require(tw_manager_new(&manager, NULL), "tw_manager_new");
}

static void open_limited(const struct keeper_options *options)
{
    const tw_manager_options limit = {.max_pending = options->in_flight + SPARE_QUOTA};

    choose_task(options);
    require(tw_manager_new(&manager, &limit), "tw_manager_new");
}

static void open_polled(const struct keeper_options *options)
{
    choose_task(options);
    manager = start_polled_manager((tw_manager_options){0});
}

static void start(void *id)
{
    if (task.release != NULL)
        require(tw_manager_submit(manager, &task, 1, id), "tw_manager_submit");
    else
        require(tw_manager_schedule(manager, task.delay, 0, task.fn, NULL, id),
                "tw_manager_schedule");
}

static void reset(void *id)
{
    require(tw_manager_reset(manager, *(tw_id *)id, task.delay), "tw_manager_reset");
}

static void start_short(void)
{
    require(tw_manager_schedule(manager, TW_MS(SHORT_DELAY_MS), 0, on_short_expiry, NULL, NULL),
            "tw_manager_schedule");
}

static void cancel(void *id)
{
    if (tw_manager_cancel(manager, *(tw_id *)id) != TW_CANCEL_OK)
        counts.cancelled_too_late++;
}

static uint64_t close_manager(struct started started)
{
    require(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER), "tw_manager_shutdown");

    const uint64_t fired = counts.fired;
    const uint64_t too_late = counts.cancelled_too_late;
    const uint64_t short_fired = counts.short_fired;
    uint64_t released = 0;

    for (size_t i = 0; i < sizeof releases / sizeof releases[0]; i++)
        released += releases[i].count;
    if (fired != too_late)
        errx(EXIT_FAILURE, "%" PRIu64 " timers fired, but %" PRIu64 " cancels came too late", fired,
             too_late);
    if (short_fired != started.short_timers)
        errx(EXIT_FAILURE, "%" PRIu64 " short timers had %" PRIu64 " calls", started.short_timers,
             short_fired);
    if (task.release != NULL && released != started.timers)
        errx(EXIT_FAILURE, "%" PRIu64 " timers had %" PRIu64 " releases", started.timers, released);
    return fired;
}

const struct keeper manager_keeper = {
    .handle_size = sizeof(tw_id),
    .open = open_unlimited,
    .start = start,
    .reset = reset,
    .cancel = cancel,
    .start_short = start_short,
    .close = close_manager,
};

const struct keeper limited_manager_keeper = {
    .handle_size = sizeof(tw_id),
    .open = open_limited,
    .start = start,
    .reset = reset,
    .cancel = cancel,
    .start_short = start_short,
    .close = close_manager,
};

const struct keeper polled_manager_keeper = {
    .handle_size = sizeof(tw_id),
    .open = open_polled,
    .start = start,
    .reset = reset,
    .cancel = cancel,
    .start_short = start_short,
    .close = close_manager,
};
