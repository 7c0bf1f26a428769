/* Accepting or refusing new timers, one at a time or in batches, and choosing their workers. */
#include "internal.h"

#include <errno.h>

/* A batch goes in by slices of this many, so that no worker waits long for its lock. */
enum { SLICE = 256 };

static bool task_valid(const tw_task *task)
{
    const unsigned known_flags = TW_FLAG_ABSOLUTE | TW_FLAG_BACKGROUND;

    return task->fn != NULL && (task->flags & ~known_flags) == 0 &&
           (unsigned)task->missed <= TW_MISSED_DELAY &&
           all_zero(task->reserved, sizeof task->reserved);
}

static bool take_places(tw_manager *manager, size_t count)
{
    const size_t limit = manager->options.max_pending;

    if (limit == 0)
        return true;

    size_t taken = manager->places_taken;

    do {
        if (count > limit - taken)
            return false;
    } while (!atomic_compare_exchange_weak(&manager->places_taken, &taken, taken + count));
    return true;
}

void tw_give_places(tw_manager *manager, size_t count)
{
    if (manager->options.max_pending != 0)
        manager->places_taken -= count;
}

/* Claims `count` tickets of the round-robin, and returns the first. */
static uint64_t take_tickets(tw_manager *manager, size_t count)
{
    if (manager->options.workers == 1 || count == 0)
        return 0;
    return atomic_fetch_add_explicit(&manager->next_ticket, count, memory_order_relaxed);
}

/* The worker for a task. One without a key uses up `*ticket`. */
static unsigned choose_worker(const tw_manager *manager, const tw_task *task, uint64_t *ticket)
{
    const unsigned workers = manager->options.workers;

    if (workers == 1)
        return 0;
    if (task->key == 0)
        return (unsigned)((*ticket)++ % workers);

    /* Keys are often pointers, whose low bits are all alike, so mix them first. */
    const uint64_t mixed = task->key * UINT64_C(0x9e3779b97f4a7c15) >> 32;

    return (unsigned)(mixed * workers >> 32);
}

typedef struct {
    const tw_task *tasks;
    tw_id *ids;
    size_t count;
    uint64_t ticket;
    tw_ns now;
} task_batch;

static void unreserve_slots(tw_manager *manager, const size_t *needed, unsigned workers)
{
    for (unsigned i = 0; i < workers; i++) {
        lock_as_caller(&manager->workers[i].lock);
        tw_slab_unreserve(&manager->workers[i].slab, needed[i]);
        unlock(&manager->workers[i].lock);
    }
}

/* Once this succeeds nothing can fail, which is what makes a batch all or none. */
static int reserve_slots(tw_manager *manager, const task_batch *batch)
{
    size_t needed[TW_MAX_WORKERS] = {0};
    uint64_t ticket = batch->ticket;

    for (size_t i = 0; i < batch->count; i++)
        needed[choose_worker(manager, &batch->tasks[i], &ticket)]++;

    for (unsigned i = 0; i < manager->options.workers; i++) {
        if (needed[i] == 0)
            continue;

        lock_as_caller(&manager->workers[i].lock);
        const int error = tw_slab_reserve(&manager->workers[i].slab, needed[i]);

        unlock(&manager->workers[i].lock);
        if (error != 0) {
            unreserve_slots(manager, needed, i);
            return error;
        }
    }
    return 0;
}

/* Starts those of the batch's first `length` tasks that `chosen` gives to this worker. */
static void start_share(manager_worker *worker, const task_batch *batch, const unsigned *chosen,
                        size_t length)
{
    lock_as_caller(&worker->lock);
    for (size_t i = 0; i < length; i++) {
        if (chosen[i] != worker->index)
            continue;

        const tw_id id = tw_task_start(worker, &batch->tasks[i], batch->now);

        if (batch->ids != NULL)
            batch->ids[i] = id;
    }

    /* A shutdown began after the batch was accepted, and its sweep may have passed these by. */
    if (worker->manager->phase >= PHASE_STOP) {
        begin_sweep(worker);
        tw_worker_ring(worker, 0);
    }
    unlock(&worker->lock);
}

/* Starts the batch's first slice, taking each worker's lock once, and removes it from the batch. */
static void start_slice(tw_manager *manager, task_batch *batch)
{
    const size_t length = batch->count < SLICE ? batch->count : SLICE;
    unsigned chosen[SLICE];
    bool involved[TW_MAX_WORKERS] = {false};

    for (size_t i = 0; i < length; i++) {
        chosen[i] = choose_worker(manager, &batch->tasks[i], &batch->ticket);
        involved[chosen[i]] = true;
    }
    for (unsigned i = 0; i < manager->options.workers; i++) {
        if (involved[i])
            start_share(&manager->workers[i], batch, chosen, length);
    }

    batch->tasks += length;
    batch->count -= length;
    if (batch->ids != NULL)
        batch->ids += length;
}

static int start_batch(tw_manager *manager, task_batch batch)
{
    size_t unkeyed = 0;

    if (!take_places(manager, batch.count))
        return -EAGAIN;
    for (size_t i = 0; i < batch.count; i++)
        unkeyed += batch.tasks[i].key == 0;
    batch.ticket = take_tickets(manager, unkeyed);

    const int error = reserve_slots(manager, &batch);

    if (error != 0) {
        tw_give_places(manager, batch.count);
        return error;
    }

    batch.now = tw_manager_now(manager);
    while (batch.count > 0)
        start_slice(manager, &batch);
    return 0;
}

static bool accepts_from_this_thread(const tw_manager *manager)
{
    const manager_phase phase = manager->phase;

    return phase == PHASE_RUNNING || (phase == PHASE_JOIN && tw_on_worker_thread(manager));
}

static int submit_batch(tw_manager *manager, const tw_task *tasks, size_t count, tw_id *ids)
{
    if (!accepts_from_this_thread(manager) || !tw_try_hold(manager))
        return -ESHUTDOWN;

    const int error =
        start_batch(manager, (task_batch){.tasks = tasks, .ids = ids, .count = count});

    tw_drop_hold(manager);
    return error;
}

/*
 * The common case, in one visit to one lock. It needs no hold of its own: a shutdown sets the
 * phase, then takes each worker's lock, and only then gives up the manager's first hold.
 */
static int submit_one_while_running(tw_manager *manager, const tw_task *task, tw_id *id)
{
    if (!take_places(manager, 1))
        return -EAGAIN;

    uint64_t ticket = take_tickets(manager, task->key == 0);
    manager_worker *const worker = &manager->workers[choose_worker(manager, task, &ticket)];
    const tw_ns now = tw_manager_now(manager);

    lock_as_caller(&worker->lock);
    const int error =
        manager->phase == PHASE_RUNNING ? tw_slab_reserve(&worker->slab, 1) : -ESHUTDOWN;

    if (error == 0) {
        const tw_id started = tw_task_start(worker, task, now);

        if (id != NULL)
            *id = started;
    }
    unlock(&worker->lock);

    if (error != 0)
        tw_give_places(manager, 1);
    return error;
}

static int submit(tw_manager *manager, const tw_task *tasks, size_t count, tw_id *ids)
{
    if (tasks == NULL && count > 0)
        return -EINVAL;
    for (size_t i = 0; i < count; i++) {
        if (!task_valid(&tasks[i]))
            return -EINVAL;
    }

    if (count == 1 && manager->phase == PHASE_RUNNING) {
        const int error = submit_one_while_running(manager, tasks, ids);

        /* A shutdown has just begun, and a join may still accept the timer. */
        if (error != -ESHUTDOWN)
            return error;
    }
    return submit_batch(manager, tasks, count, ids);
}

int tw_manager_submit(tw_manager *manager, const tw_task *tasks, size_t count, tw_id *ids)
{
    const int error = submit(manager, tasks, count, ids);

    if (error != 0)
        manager->refused += count;
    return error;
}

int tw_manager_schedule(tw_manager *manager, tw_ns delay, tw_ns period, tw_task_fn fn, void *data,
                        tw_id *id)
{
    const tw_task task = {.delay = delay, .period = period, .fn = fn, .data = data};

    return tw_manager_submit(manager, &task, 1, id);
}
