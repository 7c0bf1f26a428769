/* Accepting or refusing new timers, one at a time or in batches, and choosing their workers. */
#include "core.h"

#include <errno.h>

#include "../os/clock.h"
#include "filing.h"

/* A batch goes in by slices of this many, so that no worker waits long for a shard's lock. */
enum { SLICE = THRESHOLD(256, 3) };

static bool task_valid(const tw_task *task)
{
    const unsigned known_flags = TW_FLAG_ABSOLUTE | TW_FLAG_BACKGROUND;

    return task->fn != NULL && (task->flags & ~known_flags) == 0 &&
           (unsigned)task->missed <= TW_MISSED_DELAY &&
           all_zero(task->reserved, sizeof task->reserved);
}

static tw__moment read_moment(tw_manager *manager, bool on_worker)
{
    if (manager->clock_gives_stamps) {
        const tw_ns now = tw__clock_read(manager->options.clock);

        return (tw__moment){.now = now, .stamp = now, .on_worker = on_worker};
    }
    return (tw__moment){.now = tw_manager_now(manager),
                        .stamp = ++manager->stamps_given,
                        .on_worker = on_worker,
                        .in_advance = is_in_advance(manager)};
}

/* The worker for a task. One without a key goes to `*next`, which then moves round. */
static unsigned choose_worker(const tw_manager *manager, const tw_task *task, unsigned *next)
{
    const unsigned workers = manager->options.workers;

    if (task->key == 0) {
        const unsigned chosen = *next;

        *next = chosen + 1 < workers ? chosen + 1 : 0;
        return chosen;
    }

    /* Keys are often pointers, whose low bits are all alike, so mix them first. */
    const uint64_t mixed = task->key * UINT64_C(0x9e3779b97f4a7c15) >> 32;

    return (unsigned)(mixed * workers >> 32);
}

OUT_OF_LINE static void file_for_worker(tw__worker *worker)
{
    lock_politely(&worker->lock);
    tw__file_staged(worker);
    tw__worker_replan(worker);
    unlock(&worker->lock);
}

static void unlock_after_staging(tw__worker *worker, tw__shard *shard)
{
    const bool crowded = shard->staged >= MOST_STAGED;

    unlock(&shard->lock);
    if (crowded)
        file_for_worker(worker);
}

typedef struct {
    const tw_task *tasks;
    tw_id *ids;
    size_t count;
    unsigned lane;
    unsigned next_worker;
    tw__moment moment;
} task_batch;

static int ask_slab(tw__worker *worker, unsigned lane, int (*request)(tw__slab *slab, size_t count),
                    size_t count)
{
    if (count == 0)
        return 0;

    tw__shard *const shard = tw__worker_shard(worker, lane);

    if (shard == NULL)
        return -ENOMEM;

    lock_politely(&shard->lock);
    const int error = request(&shard->slab, count);

    unlock(&shard->lock);
    return error;
}

static void unreserve_slots(tw_manager *manager, unsigned lane, const size_t *needed,
                            unsigned workers)
{
    for (unsigned i = 0; i < workers; i++) {
        tw__shard *const shard = manager->workers[i].shards[lane];

        if (needed[i] == 0)
            continue;
        lock_politely(&shard->lock);
        tw__slab_unreserve(&shard->slab, needed[i]);
        unlock(&shard->lock);
    }
}

/* Once this succeeds nothing can fail, which is what makes a batch all or none. */
static int reserve_slots(tw_manager *manager, const task_batch *batch)
{
    size_t needed[TW_MAX_WORKERS] = {0};
    unsigned next_worker = batch->next_worker;

    for (size_t i = 0; i < batch->count; i++)
        needed[choose_worker(manager, &batch->tasks[i], &next_worker)]++;

    /* Shards and records outlast a failure, so a large batch makes them all first. Made among its
     * chunks, they would leave the heap in pieces that no large block of the program's fits. */
    for (unsigned i = 0; i < manager->options.workers && batch->count > CHUNK_SLOTS; i++) {
        if (ask_slab(&manager->workers[i], batch->lane, tw__slab_make_records, needed[i]) != 0)
            return -ENOMEM;
    }

    for (unsigned i = 0; i < manager->options.workers; i++) {
        if (ask_slab(&manager->workers[i], batch->lane, tw__slab_reserve, needed[i]) != 0) {
            unreserve_slots(manager, batch->lane, needed, i);
            return -ENOMEM;
        }
    }
    return 0;
}

/* Starts those of the batch's first `length` tasks that `chosen` gives to this worker. */
static void start_share(tw__worker *worker, const task_batch *batch, const unsigned *chosen,
                        size_t length)
{
    tw__shard *const shard = worker->shards[batch->lane];

    lock_politely(&shard->lock);
    for (size_t i = 0; i < length; i++) {
        if (chosen[i] != worker->index)
            continue;

        const tw_id id = tw__shard_stage(shard, &batch->tasks[i], &batch->moment);

        if (batch->ids != NULL)
            batch->ids[i] = id;
    }
    unlock_after_staging(worker, shard);

    /* A shutdown files what it finds. These came later, and only the batch's hold covers them. */
    if (is_closing(worker->setup->life))
        file_for_worker(worker);
}

/* Starts the batch's first slice, taking each shard's lock once, and removes it from the batch. */
static void start_slice(tw_manager *manager, task_batch *batch)
{
    const size_t length = batch->count < SLICE ? batch->count : SLICE;
    unsigned chosen[SLICE];
    bool involved[TW_MAX_WORKERS] = {false};

    for (size_t i = 0; i < length; i++) {
        chosen[i] = choose_worker(manager, &batch->tasks[i], &batch->next_worker);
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

    if (!tw__life_take_places(&manager->life, batch.count))
        return -EAGAIN;
    for (size_t i = 0; i < batch.count; i++)
        unkeyed += batch.tasks[i].key == 0;

    const tw__caller self = tw__lanes_enter(&manager->lanes);

    batch.lane = self.lane;
    batch.next_worker =
        tw__lanes_take_tickets(&manager->lanes, batch.lane, unkeyed, manager->options.workers);

    const int error = reserve_slots(manager, &batch);

    if (error != 0) {
        tw__life_give_places(&manager->life, batch.count);
        return error;
    }

    batch.moment = read_moment(manager, self.is_worker);
    while (batch.count > 0)
        start_slice(manager, &batch);
    return 0;
}

static bool accepts_from_this_thread(tw_manager *manager)
{
    const tw__phase phase = manager->life.phase;

    return phase == PHASE_RUNNING || (phase == PHASE_JOIN && tw__core_own_worker(manager) != NULL);
}

OUT_OF_LINE static int submit_batch(tw_manager *manager, const tw_task *tasks, size_t count,
                                    tw_id *ids)
{
    if (!accepts_from_this_thread(manager) || !tw__life_hold(&manager->life))
        return -ESHUTDOWN;

    const int error =
        start_batch(manager, (task_batch){.tasks = tasks, .ids = ids, .count = count});

    tw__life_drop_hold(&manager->life);
    return error;
}

/*
 * The common case, in one visit to the caller's own shard. It needs no hold: a shutdown sets the
 * phase, then takes each shard's lock and files what it finds, and only then drops the first hold.
 */
static int start_one(tw_manager *manager, const tw_task *task, tw_id *id)
{
    const tw__caller self = tw__lanes_enter(&manager->lanes);
    const unsigned lane = self.lane;
    unsigned next_worker =
        tw__lanes_take_tickets(&manager->lanes, lane, task->key == 0, manager->options.workers);
    tw__worker *const worker = &manager->workers[choose_worker(manager, task, &next_worker)];
    tw__shard *const shard = tw__worker_shard(worker, lane);

    if (shard == NULL)
        return -ENOMEM;

    const tw__moment moment = read_moment(manager, self.is_worker);

    lock_politely(&shard->lock);
    const int error = is_closing(&manager->life) ? -ESHUTDOWN : tw__slab_reserve(&shard->slab, 1);

    if (error == 0) {
        const tw_id started = tw__shard_stage(shard, task, &moment);

        if (id != NULL)
            *id = started;
    }
    unlock_after_staging(worker, shard);
    return error;
}

static int submit_one(tw_manager *manager, const tw_task *task, tw_id *id)
{
    if (!tw__life_take_places(&manager->life, 1))
        return -EAGAIN;

    const int error = start_one(manager, task, id);

    if (error != 0)
        tw__life_give_places(&manager->life, 1);
    return error;
}

static int submit_tasks(tw_manager *manager, const tw_task *tasks, size_t count, tw_id *ids)
{
    if (is_inherited(manager))
        return -ECHILD;
    if (tasks == NULL && count > 0)
        return -EINVAL;
    for (size_t i = 0; i < count; i++) {
        if (!task_valid(&tasks[i]))
            return -EINVAL;
    }

    if (count == 1 && !is_closing(&manager->life)) {
        const int error = submit_one(manager, tasks, ids);

        /* A shutdown has just begun, and a join may still accept the timer. */
        if (error != -ESHUTDOWN)
            return error;
    }
    return submit_batch(manager, tasks, count, ids);
}

static int submit_and_count(tw_manager *manager, const tw_task *tasks, size_t count, tw_id *ids)
{
    const int error = submit_tasks(manager, tasks, count, ids);

    if (error != 0 && error != -ECHILD)
        manager->refused += count;
    return error;
}

FLATTENED int tw_manager_submit(tw_manager *manager, const tw_task *tasks, size_t count, tw_id *ids)
{
    return submit_and_count(manager, tasks, count, ids);
}

FLATTENED int tw_manager_schedule(tw_manager *manager, tw_ns delay, tw_ns period, tw_task_fn fn,
                                  void *data, tw_id *id)
{
    const tw_task task = {.delay = delay, .period = period, .fn = fn, .data = data};

    return submit_and_count(manager, &task, 1, id);
}
