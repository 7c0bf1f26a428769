#include "worker.h"

#include <assert.h>

static int init_worker_locks(tw__worker *worker)
{
    int error = tw__lock_init(&worker->lock);

    if (error != 0)
        return error;

    error = tw__agenda_init(&worker->agenda);
    if (error != 0)
        tw__lock_destroy(&worker->lock);
    return error;
}

int tw__worker_init(tw__worker *worker, const tw__worker_setup *setup, unsigned index)
{
    const tw_queue_options options = {.tick = setup->tick, .clock = setup->clock, .data = worker};
    int error = tw_queue_new(&worker->queue, &options);

    if (error != 0)
        return error;

    error = init_worker_locks(worker);
    if (error != 0)
        tw_queue_free(worker->queue);
    worker->setup = setup;
    worker->index = index;
    worker->sweep.lane = LANES;
    return error;
}

void tw__worker_destroy(tw__worker *worker)
{
    tw_queue_free(worker->queue);
    for (unsigned lane = 0; lane < LANES; lane++)
        tw__shard_free(worker->shards[lane]);
    tw__agenda_destroy(&worker->agenda);
    tw__lock_destroy(&worker->lock);
}

OUT_OF_LINE static tw__shard *make_shard(tw__worker *worker, unsigned lane)
{
    const tw__worker_setup *const setup = worker->setup;

    lock_politely(&worker->lock);
    tw__shard *shard = worker->shards[lane];

    if (shard == NULL) {
        shard = tw__shard_new(&worker->agenda, setup->life, setup->tick,
                              id_of_shard(worker->index, lane), setup->generation_step);
    }
    if (shard != NULL) {
        worker->shards[lane] = shard;
        worker->lanes_in_use |= UINT64_C(1) << lane;
    }
    unlock(&worker->lock);
    return shard;
}

tw__shard *tw__worker_shard(tw__worker *worker, unsigned lane)
{
    tw__shard *const shard = worker->shards[lane];

    return shard != NULL ? shard : make_shard(worker, lane);
}

/*
 * With more callers than processors, many shards have a holder that has lost its processor. Each
 * would make the worker wait until all the other callers had used up their time, and lose theirs in
 * turn. Callers that are barred sleep instead, so the holders run at once.
 */
void tw__worker_lock_shard(tw__worker *worker, tw__shard *shard)
{
    if (tw__lock_without_sleeping(&shard->lock))
        return;

    if (worker->lanes_barred == 0) {
        worker->lanes_barred = worker->lanes_in_use;
        for (uint64_t lanes = worker->lanes_barred; lanes != 0;)
            lock_bar(&worker->shards[take_lane(&lanes)]->lock);
    }
    lock_urgently(&shard->lock);
}

void tw__worker_end_round(tw__worker *worker)
{
    while (worker->lanes_barred != 0)
        lock_unbar(&worker->shards[take_lane(&worker->lanes_barred)]->lock);
}

static bool needs_hold(const tw__worker *worker)
{
    const bool running_foreground = worker->running != NULL && !worker->running->timer.background;

    return (worker->queue->foreground > 0 || running_foreground) && !worker->hold_waived;
}

void tw__worker_update_hold(tw__worker *worker)
{
    if (needs_hold(worker) == worker->holding)
        return;

    if (worker->holding) {
        worker->holding = false;
        tw__life_drop_hold(worker->setup->life);
    } else {
        /* A timer is staged under the first hold or a batch's, and is filed before that goes. */
        worker->holding = tw__life_hold(worker->setup->life);
        assert(worker->holding);
    }
}

void tw__worker_replan(tw__worker *worker)
{
    /* A turn looks at all of this before it ends. */
    if (worker->in_turn)
        return;

    if (is_closing(worker->setup->life))
        tw__agenda_ring(&worker->agenda);
    else if (worker->to_release.length > 0)
        tw__agenda_ask_within(&worker->agenda, WORK_RELEASES, RELEASE_DELAY);

    /* A pass that is due must not wait for its time to come again, should the clock step back. */
    const tw_ns wake = tw_queue_next_wake(worker->queue);

    tw__agenda_ask(&worker->agenda, WORK_PASS, wake <= worker->queue->now ? 0 : wake);
}

static tw__slot *walk_shard(const tw__shard *shard, tw__cursor *cursor, size_t *budget,
                            bool (*visit)(tw__slot *slot, void *context), void *context)
{
    /* Otherwise a walk could chase new timers for as long as somebody starts them. */
    if (cursor->index == 0)
        cursor->end = (size_t)shard->slab.chunk_count * CHUNK_SLOTS;

    while (*budget > 0) {
        tw__slot *const slot = tw__slab_next(&shard->slab, &cursor->index);

        if (slot == NULL || cursor->index > cursor->end) {
            *cursor = (tw__cursor){.lane = cursor->lane + 1};
            break;
        }
        --*budget;

        const tw__slot_state state = slot->state;

        if ((state == SLOT_FILED || state == SLOT_RUNNING) && visit(slot, context))
            return slot;
    }
    return NULL;
}

tw__slot *tw__worker_walk(tw__worker *worker, tw__cursor *cursor, size_t *budget,
                          bool (*visit)(tw__slot *slot, void *context), void *context)
{
    tw__slot *found = NULL;

    while (found == NULL && *budget > 0 && !is_at_end(cursor)) {
        tw__shard *const shard = worker->shards[cursor->lane];

        if (shard == NULL) {
            cursor->lane++;
            continue;
        }
        tw__worker_lock_shard(worker, shard);
        found = walk_shard(shard, cursor, budget, visit, context);
        unlock(&shard->lock);
    }
    tw__worker_end_round(worker);
    return found;
}
