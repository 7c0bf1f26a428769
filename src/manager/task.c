/* One timer's life as its callers see it: started, found by id, reset, cancelled. */
#include "internal.h"

#include <errno.h>

/* Cancels within this time share one wake-up for their releases, instead of costing one each. */
#define RELEASE_DELAY TW_MS(1)

/* The clock was read outside the lock. Once the queue has read it too, it sees what is due. */
static void sync_clock_if_due(manager_worker *worker, tw_ns deadline, tw_ns now)
{
    if (deadline <= now)
        tw_queue_now(worker->queue);
}

/* The manual clock would never move past a callback that re-arms with no delay. */
static void keep_advance_moving(manager_worker *worker, task_slot *slot, tw_ns now)
{
    const tw_manager *const manager = worker->manager;

    if (manager->advancing && tw_on_worker_thread(manager))
        tw_timer_postpone(worker->queue, &slot->timer, tw_ns_add(now, 1));
}

tw_id tw_task_start(manager_worker *worker, const tw_task *task, tw_ns now)
{
    const bool absolute = (task->flags & TW_FLAG_ABSOLUTE) != 0;
    const tw_ns deadline = absolute ? task->delay : tw_ns_add(now, task->delay);
    task_slot *const slot = tw_slab_take(&worker->slab);

    slot->fn = task->fn;
    slot->release = task->release;
    slot->live = true;
    slot->begun = false;
    slot->background = (task->flags & TW_FLAG_BACKGROUND) != 0;
    tw_timer_init(&slot->timer, tw_dispatch_expiry, task->data);
    tw_timer_set_missed_policy(&slot->timer, task->missed);

    sync_clock_if_due(worker, deadline, now);
    tw_timer_start_at(worker->queue, &slot->timer, deadline, task->period);
    keep_advance_moving(worker, slot, now);

    worker->started++;
    worker->live++;

    /* The caller's own hold keeps this count above 0, so it needs no tw_try_hold(). */
    if (!slot->background && worker->foreground++ == 0)
        worker->manager->holds++;
    return id_of(worker, slot);
}

void tw_task_end(manager_worker *worker, task_slot *slot)
{
    tw_timer_cancel(worker->queue, &slot->timer);
    slot->live = false;
    worker->live--;
    tw_give_places(worker->manager, 1);
}

void tw_task_settle(manager_worker *worker, const task_slot *slot)
{
    if (!slot->background && --worker->foreground == 0)
        tw_drop_hold(worker->manager);
}

/* Locks and returns the worker that an id names, or NULL if there is no such worker. */
static manager_worker *lock_worker_of(tw_manager *manager, tw_id id)
{
    const tw_id index = id >> ID_WORKER_SHIFT;

    if (id == 0 || index >= manager->options.workers)
        return NULL;
    lock_as_caller(&manager->workers[index].lock);
    return &manager->workers[index];
}

static task_slot *find_live(const manager_worker *worker, tw_id id)
{
    const size_t index = (size_t)(id % (1U << SLAB_INDEX_BITS));

    if (index >= worker->slab.used)
        return NULL;

    task_slot *const slot = slab_at(&worker->slab, index);

    return slot->live && id_of(worker, slot) == id ? slot : NULL;
}

static int reset_locked(manager_worker *worker, tw_id id, tw_ns delay, tw_ns now)
{
    task_slot *const slot = find_live(worker, id);
    const tw_ns deadline = tw_ns_add(now, delay);

    if (slot == NULL)
        return -ENOENT;
    if (shutdown_ends(worker->manager, slot))
        return -ESHUTDOWN;

    sync_clock_if_due(worker, deadline, now);
    tw_timer_extend_at(worker->queue, &slot->timer, deadline);
    keep_advance_moving(worker, slot, now);
    worker->moved++;
    return 0;
}

int tw_manager_reset(tw_manager *manager, tw_id id, tw_ns delay)
{
    const tw_ns now = tw_manager_now(manager);
    manager_worker *const worker = lock_worker_of(manager, id);

    if (worker == NULL)
        return -ENOENT;

    const int result = reset_locked(worker, id, delay, now);

    unlock(&worker->lock);
    return result;
}

static void release_soon(manager_worker *worker, task_slot *slot)
{
    if (slot->release == NULL) {
        tw_slab_put(&worker->slab, slot);
        return;
    }

    slot->next = NULL;
    if (worker->first_to_release != NULL) {
        worker->last_to_release->next = slot;
    } else {
        worker->first_to_release = slot;

        /* A worker in mid-turn looks at the list before it sleeps. */
        if (!worker->serving)
            tw_worker_ring(worker, RELEASE_DELAY);
    }
    worker->last_to_release = slot;
}

static int cancel_locked(manager_worker *worker, tw_id id)
{
    task_slot *const slot = find_live(worker, id);

    if (slot != NULL) {
        worker->cancelled += tw_timer_pending(&slot->timer);
        tw_task_end(worker, slot);
    }

    /* The worker does the rest when the callback returns. */
    if (worker->running == id)
        return TW_CANCEL_RUNNING;
    if (slot == NULL)
        return -ENOENT;

    release_soon(worker, slot);
    tw_task_settle(worker, slot);
    return TW_CANCEL_OK;
}

int tw_manager_cancel(tw_manager *manager, tw_id id)
{
    manager_worker *const worker = lock_worker_of(manager, id);

    if (worker == NULL)
        return -ENOENT;

    const int result = cancel_locked(worker, id);

    unlock(&worker->lock);
    return result;
}

int tw_manager_cancel_wait(tw_manager *manager, tw_id id)
{
    manager_worker *const worker = lock_worker_of(manager, id);

    if (worker == NULL)
        return -ENOENT;

    int result = cancel_locked(worker, id);

    /* Any worker is refused, not just the timer's own: two could wait for each other. */
    if (result == TW_CANCEL_RUNNING && tw_on_worker_thread(manager))
        result = -EDEADLK;
    while (result == TW_CANCEL_RUNNING && worker->running == id)
        pthread_cond_wait(&worker->callback_returned, &worker->lock.mutex);
    unlock(&worker->lock);
    return result;
}

int tw_manager_remaining(tw_manager *manager, tw_id id, tw_ns *remaining)
{
    if (remaining == NULL)
        return -EINVAL;

    manager_worker *const worker = lock_worker_of(manager, id);

    if (worker == NULL)
        return -ENOENT;

    const task_slot *const slot = find_live(worker, id);

    if (slot != NULL) {
        const bool in_last_call = !tw_timer_pending(&slot->timer);

        *remaining = in_last_call ? 0 : tw_timer_remaining(worker->queue, &slot->timer);
    }
    unlock(&worker->lock);
    return slot != NULL ? 0 : -ENOENT;
}
