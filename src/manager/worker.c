/* A worker as other threads see it: its thread, its shards and its stats. work.c has its turns. */
#include "worker.h"

/* The index of the worker that this thread was made for. A user's loop is always worker 0. */
static _Thread_local unsigned own_worker_index;

void tw__worker_init(tw__worker *worker, tw_manager *manager, tw__common *common, unsigned index,
                     const tw_manager_options *options)
{
    worker->common = common;
    worker->manager = manager;
    worker->index = index;
    tw__wakeup_init(&worker->wakeup, options);
}

void tw__worker_destroy(tw__worker *worker)
{
    for (unsigned i = 0; i < worker->shard_count; i++)
        tw__shard_free(worker->shards[i]);
    tw__alarm_destroy(&worker->wakeup.alarm);
}

void tw__worker_bind(tw__worker *worker)
{
    const uint64_t thread = tw__thread_number();

    if (worker->thread == thread)
        return;
    worker->thread = thread;
    if (worker->index != 0)
        own_worker_index = worker->index;
}

tw__worker *tw__worker_of_caller(tw__worker *workers, unsigned count)
{
    tw__worker *const likely = &workers[own_worker_index < count ? own_worker_index : 0];

    return likely->thread == tw__thread_number() ? likely : NULL;
}

void tw__worker_add_shard(tw__worker *worker, tw__shard *shard)
{
    worker->shards[worker->shard_count] = shard;
    worker->shard_count++;
}

tw__next_wake tw__worker_next_wake(const tw__worker *worker, tw_ns now)
{
    tw__next_wake all = {TW_NEVER, TW_NEVER};

    for (unsigned i = 0; i < worker->shard_count; i++) {
        const tw__next_wake one = tw__shard_next_wake(worker->shards[i], now);

        all.earliest_tick = smaller_of(all.earliest_tick, one.earliest_tick);
        all.wake_tick = smaller_of(all.wake_tick, one.wake_tick);
    }
    return all;
}

bool tw__worker_owes_calls(const tw__worker *worker)
{
    /* Once a shard is swept no cancel can add to its releases, so those are counted afterwards. */
    for (unsigned i = 0; i < worker->shard_count; i++) {
        const tw__shard *const shard = worker->shards[i];

        if (!tw__shard_is_swept(shard) || tw__shard_releases_owed(shard) > 0)
            return true;
    }
    return false;
}

void tw__worker_note_phase(tw__worker *worker)
{
    for (unsigned i = 0; i < worker->shard_count; i++)
        tw__shard_note_phase(worker->shards[i]);
    tw__wakeup_ring(&worker->wakeup);
}

void tw__worker_stats(const tw__worker *worker, tw_stats *stats)
{
    tw__read_call_stats(&worker->stats, stats);
    for (unsigned i = 0; i < worker->shard_count; i++)
        tw__shard_add_stats(worker->shards[i], stats);
}
