#include "shard.h"

#include <stdlib.h>

tw__shard *tw__shard_new(tw__agenda *agenda, tw__life *life, tw_ns tick, tw_id shard_id,
                         tw_id generation_step)
{
    tw__shard *const shard = calloc(1, sizeof *shard);

    if (shard == NULL || tw__lock_init(&shard->lock) != 0) {
        free(shard);
        return NULL;
    }
    shard->agenda = agenda;
    shard->life = life;
    shard->tick = tick;
    shard->file_by = TW_NEVER;
    tw__slab_init(&shard->slab, shard_id, generation_step);
    return shard;
}

void tw__shard_free(tw__shard *shard)
{
    if (shard == NULL)
        return;
    tw__slab_free(&shard->slab);
    tw__lock_destroy(&shard->lock);
    free(shard);
}

/* The worker is asked for the very tick on which the timer fires, so one wake-up does both. */
OUT_OF_LINE static void ask_for_filing(tw__shard *shard, tw_ns time)
{
    const tw_ns into_tick = time % shard->tick;
    const tw_ns rest_of_tick = into_tick == 0 ? 0 : shard->tick - into_tick;

    shard->file_by = time;
    tw__agenda_ask(shard->agenda, WORK_FILING, tw_ns_add(time, rest_of_tick));
}

static void ask_for_releases(tw__shard *shard)
{
    if (!shard->releases_asked)
        tw__agenda_ask_within(shard->agenda, WORK_RELEASES, RELEASE_DELAY);
    shard->releases_asked = true;
}

static void ask_for_tidying(tw__shard *shard)
{
    if (!shard->tidying_asked)
        tw__agenda_ask_within(shard->agenda, WORK_TIDYING, TIDYING_DELAY);
    shard->tidying_asked = true;
}

/* The tick is settled at the start, so that it does not depend on when the timer is filed. */
static void settle_tick(const tw__shard *shard, tw__staged_timer *staged, const tw__moment *moment)
{
    const bool due = staged->deadline <= moment->now && staged->deadline != TW_NEVER;

    staged->fires_at_once = due && !moment->in_advance;
    if (!due) {
        staged->fires_from = staged->deadline;
    } else if (staged->fires_at_once) {
        staged->fires_from = moment->now - moment->now % shard->tick;
    } else {
        /* The manual clock would never move past a callback that starts a timer with no delay. */
        staged->fires_from = tw_ns_add(moment->now, 1);
    }
}

/* Time 0 has come on every clock, even if the wall clock steps back. */
static tw_ns needs_filing_by(const tw__staged_timer *staged)
{
    return staged->fires_at_once ? 0 : staged->fires_from;
}

/* Threads that share a lane read their stamps before they lock, and so may arrive out of order. */
static uint64_t next_stamp(tw__shard *shard, const tw__moment *moment)
{
    const uint64_t last = atomic_load_explicit(&shard->last_stamp, memory_order_relaxed);
    const uint64_t stamp = moment->stamp > last ? moment->stamp : last;

    atomic_store_explicit(&shard->last_stamp, stamp, memory_order_release);
    return stamp;
}

static void append_staged(tw__shard *shard, tw__slot *slot)
{
    slot->staged.older = shard->newest;
    slot->staged.newer = NULL;
    if (shard->newest != NULL)
        shard->newest->staged.newer = slot;
    else
        shard->oldest = slot;
    shard->newest = slot;
    shard->staged++;
}

static void remove_staged(tw__shard *shard, const tw__slot *slot)
{
    tw__slot *const older = slot->staged.older;
    tw__slot *const newer = slot->staged.newer;

    if (older != NULL)
        older->staged.newer = newer;
    else
        shard->oldest = newer;
    if (newer != NULL)
        newer->staged.older = older;
    else
        shard->newest = older;
    shard->staged--;
}

tw_id tw__shard_stage(tw__shard *shard, const tw_task *task, const tw__moment *moment)
{
    const bool absolute = (task->flags & TW_FLAG_ABSOLUTE) != 0;
    const tw_ns deadline = absolute ? task->delay : saturating_sum(moment->now, task->delay);
    tw__slot *const slot = tw__slab_take(&shard->slab);

    slot->staged.stamp = next_stamp(shard, moment);
    slot->staged.deadline = deadline;
    settle_tick(shard, &slot->staged, moment);
    slot->staged.period = task->period;
    slot->staged.data = task->data;
    slot->staged.missed_policy = (uint8_t)task->missed;
    slot->staged.background = (task->flags & TW_FLAG_BACKGROUND) != 0;
    slot->fn = task->fn;
    slot->release = task->release;
    slot->begun = false;
    slot_set_state(slot, SLOT_STAGED);
    append_staged(shard, slot);
    count_one(&shard->started);
    if (moment->on_worker)
        count_one(&shard->started_on_workers);

    if (needs_filing_by(&slot->staged) < shard->file_by)
        ask_for_filing(shard, needs_filing_by(&slot->staged));
    return slot->id;
}

static void put_back(tw__shard *shard, tw__slot *slot)
{
    if (tw__slab_put(&shard->slab, slot))
        ask_for_tidying(shard);
}

static void cancel_staged(tw__shard *shard, tw__slot *slot)
{
    remove_staged(shard, slot);
    slot_set_state(slot, SLOT_ENDED);
    if (slot->release != NULL && pack_release(&shard->to_release, slot, slot->staged.data))
        ask_for_releases(shard);
    else
        put_back(shard, slot);
}

/* Returns whether the timer may be left in the worker's queue for now. */
static bool leave_to_be_unfiled(tw__shard *shard, tw__slot *slot)
{
    slot_list_append(&shard->to_unfile, slot);
    if (slot->release != NULL)
        ask_for_releases(shard);
    else
        ask_for_tidying(shard);

    /* A shutdown waits for every timer in the queue, so it must not find a cancelled one there. */
    return shard->to_unfile.length < MOST_CANCELLED && !is_closing(shard->life);
}

tw__cancel_outcome tw__shard_cancel(tw__shard *shard, tw_id id)
{
    tw__slot *const slot = tw__slab_find(&shard->slab, id);
    tw__cancel_outcome outcome = CANCEL_DONE;

    if (slot == NULL)
        return CANCEL_FOUND_NOTHING;

    if (slot->state == SLOT_STAGED)
        cancel_staged(shard, slot);
    else if (!slot_claim(slot, SLOT_ENDED))
        return slot->state == SLOT_ENDED ? CANCEL_FOUND_NOTHING : CANCEL_FOUND_RUNNING;
    else if (!leave_to_be_unfiled(shard, slot))
        outcome = CANCEL_DONE_BUT_UNFILE;

    count_one(&shard->cancelled);
    tw__life_give_places(shard->life, 1);
    return outcome;
}

/* Timers that were staged after the cut was chosen stay, and need a filing of their own. */
static void ask_again_for_the_rest(tw__shard *shard)
{
    tw_ns earliest = TW_NEVER;

    for (const tw__slot *slot = shard->oldest; slot != NULL; slot = slot->staged.newer) {
        if (needs_filing_by(&slot->staged) < earliest)
            earliest = needs_filing_by(&slot->staged);
    }
    shard->file_by = TW_NEVER;
    if (earliest != TW_NEVER)
        ask_for_filing(shard, earliest);
}

tw__slot *tw__shard_take_staged(tw__shard *shard, uint64_t cut)
{
    tw__slot *const first = shard->oldest;
    tw__slot *last = NULL;

    while (shard->oldest != NULL && shard->oldest->staged.stamp <= cut) {
        last = shard->oldest;
        slot_set_state(last, SLOT_FILED);
        shard->oldest = last->staged.newer;
        shard->staged--;
    }
    if (last != NULL)
        last->staged.newer = NULL;

    if (shard->oldest != NULL) {
        shard->oldest->staged.older = NULL;
    } else {
        shard->newest = NULL;
        shard->last_stamp = 0;
    }
    ask_again_for_the_rest(shard);
    return last != NULL ? first : NULL;
}

void tw__shard_recycle(tw__shard *shard, tw__slot_list *spent)
{
    while (spent->length > 0)
        put_back(shard, slot_list_take(spent));
}

size_t tw__shard_trim(tw__shard *shard, tw__slot **blocks, size_t limit)
{
    shard->tidying_asked = false;
    if (shard->to_unfile.length > 0)
        ask_for_tidying(shard);
    return tw__slab_trim(&shard->slab, blocks, limit);
}
