/* Calling user code on a worker: expiries, the last calls of a shutdown, and releases. */
#include "internal.h"

#include <errno.h>

#include "../handle.h"

/* How much of each chore one turn does before the worker looks at its I/O and its clock. */
enum { SWEEP_BATCH = 1024, RELEASE_BATCH = 256 };

typedef struct {
    void (*release)(void *data);
    void *data;
} release_call;

/* The slot is free for reuse before its release runs, so the call is copied out of it. */
static release_call free_slot(manager_worker *worker, task_slot *slot)
{
    const release_call call = {.release = slot->release, .data = slot->timer.data};

    tw_slab_put(&worker->slab, slot);
    return call;
}

static void run_releases(manager_worker *worker, const release_call *calls, size_t count)
{
    unlock(&worker->lock);
    for (size_t i = 0; i < count; i++)
        calls[i].release(calls[i].data);
    lock_as_worker(&worker->lock);
}

static void finish_after_last_call(manager_worker *worker, task_slot *slot)
{
    /* If it has ended already, it was cancelled in mid-call, and that caller may be waiting. */
    if (slot->live)
        tw_task_end(worker, slot);
    else
        pthread_cond_broadcast(&worker->callback_returned);
    tw_task_settle(worker, slot);

    const release_call call = free_slot(worker, slot);

    if (call.release != NULL)
        run_releases(worker, &call, 1);
}

/* Returns whether the callback said that it was slow. */
static bool call_task(manager_worker *worker, task_slot *slot, int status, tw_ns deadline)
{
    const tw_task_fn fn = slot->fn;
    void *const data = slot->timer.data;
    const tw_event event = {.id = id_of(worker, slot),
                            .status = status,
                            .deadline = deadline,
                            .missed = status == 0 ? tw_timer_missed(&slot->timer) : 0,
                            .worker = worker->index,
                            .loop = &worker->loop,
                            .manager = worker->manager};

    worker->running = event.id;
    unlock(&worker->lock);
    const unsigned result = fn(&event, data);

    lock_as_worker(&worker->lock);
    worker->running = 0;

    if ((result & TW_TASK_DONE) != 0 || !tw_timer_pending(&slot->timer))
        finish_after_last_call(worker, slot);
    return (result & TW_TASK_SLOW) != 0;
}

static bool call_for_shutdown(manager_worker *worker, task_slot *slot, tw_ns deadline)
{
    tw_timer_cancel(worker->queue, &slot->timer);
    worker->cancelled++;
    return call_task(worker, slot, -ECANCELED, deadline);
}

static bool call_for_expiry(manager_worker *worker, task_slot *slot, tw_ns deadline)
{
    slot->begun = true;
    worker->fired++;
    return call_task(worker, slot, 0, deadline);
}

void tw_dispatch_expiry(tw_queue *queue, tw_timer *timer)
{
    manager_worker *const worker = tw_queue_data(queue);
    task_slot *const slot = container_of(timer, task_slot, timer);
    const tw_ns deadline = tw_queue_due(queue);

    /* A timer that comes due before the sweep reaches it must not slip through as an expiry. */
    const bool slow = shutdown_ends(worker->manager, slot)
                          ? call_for_shutdown(worker, slot, deadline)
                          : call_for_expiry(worker, slot, deadline);

    if (slow)
        tw_queue_break(queue);
}

sweep_result tw_dispatch_sweep(manager_worker *worker)
{
    if (!is_sweeping(worker) && is_drained(worker->manager))
        begin_sweep(worker);

    for (size_t i = 0; i < SWEEP_BATCH && is_sweeping(worker); i++) {
        task_slot *const slot = slab_at(&worker->slab, worker->sweep_next++);

        if (!slot->live || !shutdown_ends(worker->manager, slot))
            continue;

        const bool slow = call_for_shutdown(worker, slot, tw_timer_deadline(&slot->timer));

        if (slow)
            return SWEEP_WAS_SLOW;
    }
    return SWEEP_WAS_QUICK;
}

void tw_dispatch_releases(manager_worker *worker)
{
    release_call calls[RELEASE_BATCH];
    size_t count = 0;

    while (count < RELEASE_BATCH && worker->first_to_release != NULL) {
        task_slot *const slot = worker->first_to_release;

        worker->first_to_release = slot->next;
        calls[count++] = free_slot(worker, slot);
    }
    if (count > 0)
        run_releases(worker, calls, count);
}
