/* The public calls on one timer, found by its id: cancel, reset and time left. */
#include "core.h"

#include <errno.h>

#include "dispatch.h"
#include "filing.h"
#include "reclaim.h"

/* Where an id says that its timer is. */
typedef struct {
    tw__worker *worker;
    tw__shard *shard;
    tw_id id;
} timer_address;

/* Returns 0, -ENOENT if there is no such shard, or -ECHILD. */
static int locate(tw_manager *manager, tw_id id, timer_address *address)
{
    const unsigned worker = id_worker(id, manager->setup.generation_step);

    if (is_inherited(manager))
        return -ECHILD;
    if (worker >= manager->options.workers)
        return -ENOENT;

    address->worker = &manager->workers[worker];
    address->shard = address->worker->shards[id_lane(id)];
    address->id = id;
    return address->shard != NULL ? 0 : -ENOENT;
}

static tw__cancel_outcome cancel_in_shard(const timer_address *address)
{
    lock_politely(&address->shard->lock);
    const tw__cancel_outcome outcome = tw__shard_cancel(address->shard, address->id);

    unlock(&address->shard->lock);
    return outcome;
}

/* Does what the shard alone could not. Under the worker's lock no call begins or returns. */
OUT_OF_LINE static int finish_cancel(const timer_address *address, tw__cancel_outcome outcome)
{
    tw__worker *const worker = address->worker;

    lock_politely(&worker->lock);
    if (outcome == CANCEL_FOUND_RUNNING && is_running(worker, address->id))
        tw__cancel_running(worker);
    else if (outcome == CANCEL_FOUND_RUNNING)
        outcome = cancel_in_shard(address);

    if (outcome == CANCEL_DONE_BUT_UNFILE) {
        tw__collect_lane(worker, id_lane(address->id));
        tw__worker_replan(worker);
    }
    unlock(&worker->lock);

    if (outcome == CANCEL_FOUND_NOTHING)
        return -ENOENT;
    return outcome == CANCEL_FOUND_RUNNING ? TW_CANCEL_RUNNING : TW_CANCEL_OK;
}

/* An advance must wait for the release of a timer that was cancelled in a turn. */
OUT_OF_LINE static void tell_manual_clock(tw_manager *manager)
{
    const tw__worker *const own = tw__core_own_worker(manager);

    if (own != NULL && own->in_turn)
        manager->manual.awaits_releases = true;
}

static int cancel_at(tw_manager *manager, const timer_address *address)
{
    const tw__cancel_outcome outcome = cancel_in_shard(address);

    if (is_manual(manager))
        tell_manual_clock(manager);
    if (outcome == CANCEL_DONE)
        return TW_CANCEL_OK;
    return outcome == CANCEL_FOUND_NOTHING ? -ENOENT : finish_cancel(address, outcome);
}

FLATTENED int tw_manager_cancel(tw_manager *manager, tw_id id)
{
    timer_address address;
    const int error = locate(manager, id, &address);

    return error != 0 ? error : cancel_at(manager, &address);
}

static void wait_for_return(tw__worker *worker, tw_id id)
{
    lock_politely(&worker->lock);
    while (is_running(worker, id))
        tw__lock_await_notice(&worker->lock);
    unlock(&worker->lock);
}

int tw_manager_cancel_wait(tw_manager *manager, tw_id id)
{
    timer_address address;
    const int error = locate(manager, id, &address);

    if (error != 0)
        return error;

    const int result = cancel_at(manager, &address);

    if (result != TW_CANCEL_RUNNING)
        return result;

    /* Any worker is refused, not just the timer's own: two could wait for each other. */
    if (tw__core_own_worker(manager) != NULL)
        return -EDEADLK;
    wait_for_return(address.worker, id);
    return result;
}

/* Returns the state of an id's timer. Its slot can be used only if it is filed or running. */
static tw__slot_state look_up(const timer_address *address, tw__slot **slot)
{
    lock_politely(&address->shard->lock);
    *slot = tw__slab_find(&address->shard->slab, address->id);

    const tw__slot_state state = *slot != NULL ? (*slot)->state : SLOT_ENDED;

    unlock(&address->shard->lock);
    return state;
}

/*
 * The slot of a live timer, which is filed first if it was staged, or NULL. A cancel may come at
 * any moment, but the slot is not reused while the caller holds the worker's lock.
 */
static tw__slot *find_filed(const timer_address *address)
{
    tw__slot *slot = NULL;
    tw__slot_state state = look_up(address, &slot);

    if (state == SLOT_STAGED) {
        tw__file_staged(address->worker);
        tw__worker_replan(address->worker);
        state = look_up(address, &slot);
    }
    return state != SLOT_ENDED && is_live(address->worker, slot) ? slot : NULL;
}

static int reset_locked(tw_manager *manager, const timer_address *address, tw_ns delay)
{
    tw__worker *const worker = address->worker;
    tw__slot *const slot = find_filed(address);

    if (slot == NULL)
        return -ENOENT;
    if (shutdown_ends_timer(worker, slot))
        return -ESHUTDOWN;

    const tw_ns now = tw_queue_now(worker->queue);
    const tw_ns planned_wake = tw_queue_next_wake(worker->queue);

    /* The wheel's time must not pass a staged timer, which would lose its place by deadline. */
    tw__queue_keep_wheel_time(worker->queue);
    tw_timer_extend_at(worker->queue, &slot->timer, tw_ns_add(now, delay));

    /* The manual clock would never move past a callback that re-arms with no delay. */
    if (is_in_advance(manager))
        tw_timer_postpone(worker->queue, &slot->timer, tw_ns_add(now, 1));
    count_one(&worker->tally.moved);

    /* On the wall clock, the read above may have found a step and changed the plan. */
    if (manager->options.clock == TW_CLOCK_WALL || tw_queue_next_wake(worker->queue) < planned_wake)
        tw__worker_replan(worker);
    return 0;
}

int tw_manager_reset(tw_manager *manager, tw_id id, tw_ns delay)
{
    timer_address address;
    int result = locate(manager, id, &address);

    if (result != 0)
        return result;

    lock_politely(&address.worker->lock);
    result = reset_locked(manager, &address, delay);
    unlock(&address.worker->lock);
    return result;
}

int tw_manager_remaining(tw_manager *manager, tw_id id, tw_ns *remaining)
{
    timer_address address;
    const int error = remaining != NULL ? locate(manager, id, &address) : -EINVAL;

    if (error != 0)
        return error;

    lock_politely(&address.worker->lock);
    const tw__slot *const slot = find_filed(&address);

    if (slot != NULL) {
        const bool in_last_call = !tw_timer_pending(&slot->timer);

        *remaining = in_last_call ? 0 : tw_ns_sub(slot->timer.deadline, tw_manager_now(manager));
    }
    unlock(&address.worker->lock);
    return slot != NULL ? 0 : -ENOENT;
}
