/* Our manager, given timers one by one or in batches. */
#include "polled.h"
#include "process.h"
#include "service.h"

static tw_manager *manager;

tw_manager *opened_manager(void)
{
    return manager;
}

static void open_manager(tw_ns tick)
{
    const tw_manager_options options = {.tick = tick};

    require(tw_manager_new(&manager, &options), "tw_manager_new");
}

static void open_polled(tw_ns tick)
{
    manager = start_polled_manager((tw_manager_options){.tick = tick});
}

static unsigned on_expiry(const tw_event *event, void *probe)
{
    (void)event;
    note_call(probe);
    return TW_TASK_DONE;
}

static void schedule(struct probe *probe, size_t count)
{
    const tw_ns delay = probe->delay_ms * TW_MS(1);

    (void)count;
    require(tw_manager_schedule(manager, delay, 0, on_expiry, probe, &probe->handle.id),
            "tw_manager_schedule");
}

static void submit(struct probe *probes, size_t count)
{
    static _Thread_local tw_task tasks[MAX_BATCH];
    tw_id ids[MAX_BATCH];

    for (size_t i = 0; i < count; i++)
        tasks[i] =
            (tw_task){.delay = probes[i].delay_ms * TW_MS(1), .fn = on_expiry, .data = &probes[i]};
    require(tw_manager_submit(manager, tasks, count, ids), "tw_manager_submit");
    for (size_t i = 0; i < count; i++)
        probes[i].handle.id = ids[i];
}

static bool cancel(struct probe *probe)
{
    return tw_manager_cancel(manager, probe->handle.id) == TW_CANCEL_OK;
}

static void join(void)
{
    require(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER), "tw_manager_shutdown");
}

const struct service manager_service = {
    .batch = 1,
    .open = open_manager,
    .start = schedule,
    .cancel = cancel,
    .join = join,
};

const struct service manager_batch_service = {
    .batch = MAX_BATCH,
    .open = open_manager,
    .start = submit,
    .cancel = cancel,
    .join = join,
};

const struct service polled_manager_service = {
    .batch = 1,
    .open = open_polled,
    .start = schedule,
    .cancel = cancel,
    .join = join,
};
