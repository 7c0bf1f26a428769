/* Our manager. A handle is an id. */
#include "keeper.h"
#include "process.h"

#include <err.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <tickwheel/manager.h>

static tw_manager *manager;
static tw_task task;

/* These fill a cache line of their own, so that counting does not slow the callers' reads. */
static struct {
    _Alignas(64) _Atomic uint64_t fired;
    _Atomic uint64_t released;
    _Atomic uint64_t cancelled_too_late;
} counts;

static unsigned on_expiry(const tw_event *event, void *data)
{
    (void)event;
    (void)data;
    counts.fired++;
    return TW_TASK_DONE;
}

static void on_release(void *data)
{
    (void)data;
    atomic_fetch_add_explicit(&counts.released, 1, memory_order_relaxed);
}

static void open_manager(unsigned workers, bool with_release)
{
    task = (tw_task){.delay = TW_SEC(DEADLINE_SECONDS),
                     .fn = on_expiry,
                     .release = with_release ? on_release : NULL};
    require(tw_manager_new(&manager, &(tw_manager_options){.workers = workers}), "tw_manager_new");
}

static void start(void *id)
{
    if (task.release != NULL)
        require(tw_manager_submit(manager, &task, 1, id), "tw_manager_submit");
    else
        require(tw_manager_schedule(manager, task.delay, 0, task.fn, NULL, id),
                "tw_manager_schedule");
}

static void cancel(void *id)
{
    if (tw_manager_cancel(manager, *(tw_id *)id) != TW_CANCEL_OK)
        counts.cancelled_too_late++;
}

static uint64_t close_manager(uint64_t started)
{
    require(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER), "tw_manager_shutdown");
    tw_manager_free(manager);

    const uint64_t fired = counts.fired;
    const uint64_t too_late = counts.cancelled_too_late;
    const uint64_t released = counts.released;

    if (fired != too_late)
        errx(EXIT_FAILURE, "%" PRIu64 " timers fired, but %" PRIu64 " cancels came too late", fired,
             too_late);
    if (task.release != NULL && released != started)
        errx(EXIT_FAILURE, "%" PRIu64 " timers had %" PRIu64 " releases", started, released);
    return fired;
}

const struct deadline_keeper manager_keeper = {
    .handle_size = sizeof(tw_id),
    .open = open_manager,
    .start = start,
    .cancel = cancel,
    .close = close_manager,
};
