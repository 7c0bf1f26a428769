#include "reclaim.h"

enum {
    /* Slots go back to a shard this many at a time, while they are still in the cache. */
    SPENT_AT_A_TIME = THRESHOLD(256, 2),

    /* Freeing a chunk takes the kernel some tens of microseconds. A tidying that frees this many
     * asks for another at once, so the limit bounds the turn and not the rate. */
    CHUNKS_PER_TIDYING = THRESHOLD(16, 2)
};

/* The shard's lock is held, and this lets go of it. */
static void hand_over_spent(tw__worker *worker, unsigned lane)
{
    tw__shard *const shard = worker->shards[lane];

    tw__shard_recycle(shard, &worker->spent[lane]);
    unlock(&shard->lock);
    worker->lanes_with_spent &= ~(UINT64_C(1) << lane);
}

/* Nothing waits for these slots, so it is not worth sleeping for their shard's lock. */
static void try_to_return_spent(tw__worker *worker, unsigned lane)
{
    if (tw__lock_without_sleeping(&worker->shards[lane]->lock))
        hand_over_spent(worker, lane);
}

void tw__retire_slot(tw__worker *worker, tw__slot *slot)
{
    const unsigned lane = id_lane(slot->id);

    slot_list_append(&worker->spent[lane], slot);
    worker->lanes_with_spent |= UINT64_C(1) << lane;
    if (worker->spent[lane].length % SPENT_AT_A_TIME == 0)
        try_to_return_spent(worker, lane);
}

void tw__return_spent(tw__worker *worker)
{
    for (uint64_t lanes = worker->lanes_with_spent; lanes != 0;)
        try_to_return_spent(worker, take_lane(&lanes));
    if (worker->lanes_with_spent != 0)
        tw__agenda_ask_within(&worker->agenda, WORK_TIDYING, TIDYING_DELAY);
}

/* The shard's lock is held, and this lets go of it before the slow part. */
static void collect_from(tw__worker *worker, tw__shard *shard)
{
    tw__slot_list cancelled = {0};

    slot_list_splice(&cancelled, &shard->to_unfile);
    slot_list_splice(&worker->to_release, &shard->to_release);
    shard->releases_asked = false;
    unlock(&shard->lock);

    while (cancelled.length > 0) {
        tw__slot *const slot = slot_list_take(&cancelled);

        tw_timer_cancel(worker->queue, &slot->timer);
        if (slot->release == NULL || !pack_release(&worker->to_release, slot, slot->timer.data))
            tw__retire_slot(worker, slot);
    }
    tw__worker_update_hold(worker);
}

static void collect_in_round(tw__worker *worker, unsigned lane)
{
    tw__shard *const shard = worker->shards[lane];

    tw__worker_lock_shard(worker, shard);
    collect_from(worker, shard);
    if (worker->spent[lane].length > 0) {
        tw__worker_lock_shard(worker, shard);
        hand_over_spent(worker, lane);
    }
}

void tw__collect_lane(tw__worker *worker, unsigned lane)
{
    collect_in_round(worker, lane);
    tw__worker_end_round(worker);
}

void tw__collect_all(tw__worker *worker)
{
    for (uint64_t lanes = worker->lanes_in_use; lanes != 0;)
        collect_in_round(worker, take_lane(&lanes));
    tw__worker_end_round(worker);
}

void tw__collect_without_sleeping(tw__worker *worker)
{
    for (uint64_t lanes = worker->lanes_in_use; lanes != 0;) {
        tw__shard *const shard = worker->shards[take_lane(&lanes)];

        if (tw__lock_without_sleeping(&shard->lock))
            collect_from(worker, shard);
        else
            tw__agenda_ask_within(&worker->agenda, WORK_RELEASES, RELEASE_DELAY);
    }
}

void tw__tidy(tw__worker *worker)
{
    tw__slot *blocks[CHUNKS_PER_TIDYING];
    size_t count = 0;

    tw__collect_all(worker);
    for (uint64_t lanes = worker->lanes_in_use; lanes != 0;) {
        tw__shard *const shard = worker->shards[take_lane(&lanes)];

        tw__worker_lock_shard(worker, shard);
        count += tw__shard_trim(shard, blocks + count, CHUNKS_PER_TIDYING - count);
        unlock(&shard->lock);
    }
    tw__worker_end_round(worker);
    if (count == CHUNKS_PER_TIDYING)
        tw__agenda_ask(&worker->agenda, WORK_TIDYING, 0);

    unlock(&worker->lock);
    while (count > 0)
        tw__slab_free_block(blocks[--count]);
    lock_urgently(&worker->lock);
}
