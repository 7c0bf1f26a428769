/*
 * A shutdown moves through its phases, and ends once nothing blocks it. A shard does so while it
 * has foreground timers. A sweep walks a shard's records, and gives -ECANCELED to the timers that
 * the phase ends.
 */
#include "shard_state.h"

void tw__life_init(tw__life *life, void (*on_drained)(void *context), void *context)
{
    life->on_drained = on_drained;
    life->context = context;
    life->blockers = 1;
}

tw__phase tw__life_enter(tw__life *life, tw__phase phase)
{
    tw__phase previous = life->phase;

    while (previous < phase && !atomic_compare_exchange_weak(&life->phase, &previous, phase))
        continue;
    return previous;
}

bool tw__life_block(tw__life *life)
{
    size_t blockers = life->blockers;

    do {
        if (blockers == 0)
            return false;
    } while (!atomic_compare_exchange_weak(&life->blockers, &blockers, blockers + 1));
    return true;
}

void tw__life_unblock(tw__life *life)
{
    if (--life->blockers == 0)
        life->on_drained(life->context);
}

bool tw__life_is_closing(const tw__life *life)
{
    return life->phase != PHASE_RUNNING;
}

bool tw__life_is_drained(const tw__life *life)
{
    return tw__life_is_closing(life) && life->blockers == 0;
}

tw__ending tw__life_ending(const tw__life *life)
{
    const tw__phase phase = life->phase;

    if (phase == PHASE_RUNNING)
        return ENDING_NONE;
    if (phase == PHASE_ABORT || life->blockers == 0)
        return ENDING_ALL;
    return phase == PHASE_STOP ? ENDING_NOT_BEGUN : ENDING_NONE;
}

static bool is_ended_by(tw__ending ending, const tw__record *record)
{
    if (ending == ENDING_NOT_BEGUN)
        return !timer_has_flag(&record->timer, TIMER_HAS_BEGUN);
    return ending == ENDING_ALL;
}

bool tw__shard_is_ending(const tw__shard *shard, const tw__record *record)
{
    return is_ended_by(tw__life_ending(&shard->common->life), record);
}

/* An abort ends every timer at once, so it has none to wait for. */
OUT_OF_LINE void tw__shard_update_blocker(tw__shard *shard)
{
    tw__life *const life = &shard->common->life;
    const bool should_block = shard->foreground > 0 && life->phase != PHASE_ABORT;

    if (should_block && !shard->sweep.blocks_shutdown) {
        shard->sweep.blocks_shutdown = tw__life_block(life);
    } else if (!should_block && shard->sweep.blocks_shutdown) {
        shard->sweep.blocks_shutdown = false;
        tw__life_unblock(life);
    }
}

void tw__shard_note_phase(tw__shard *shard)
{
    tw__shard_lock(shard);
    tw__shard_update_blocker(shard);
    tw__shard_unlock(shard);
}

/* The worker may have swept this shard already, and would not learn of the new timers. */
OUT_OF_LINE void tw__shard_sweep_again(tw__shard *shard)
{
    tw__shard_update_blocker(shard);
    shard->sweep.done = ENDING_NONE;
    shard->sweep.index = 0;
    tw__wakeup_ring(shard->wakeup);
}

bool tw__shard_is_swept(const tw__shard *shard)
{
    return shard->sweep.done >= tw__life_ending(&shard->common->life);
}

/* Looks at some records, up to the first whose timer it gives its last call. */
static void sweep_some(tw__shard *shard, tw__turn *turn)
{
    const tw__ending ending = tw__life_ending(&shard->common->life);

    if (shard->sweep.under_way != ending) {
        shard->sweep.under_way = ending;
        shard->sweep.index = 0;
    }

    for (size_t seen = 0; seen < MOST_AT_ONCE; seen++) {
        tw__record *const record = tw__slab_next(&shard->slab, &shard->sweep.index);

        if (record == NULL) {
            shard->sweep.done = ending;
            tw__shard_free_spent(shard);
            break;
        }
        if (record->id != 0 && is_ended_by(ending, record)) {
            tw__shard_unlink(shard, record);
            tw__shard_call(shard, turn, record, -ECANCELED);
            return;
        }
    }
    tw__turn_read_clock(turn);
}

bool tw__shard_sweep(tw__shard *shard, tw__turn *turn)
{
    while (!tw__shard_is_swept(shard)) {
        if (!turn_has_time(turn))
            return false;
        tw__shard_lock_for_worker(shard);
        sweep_some(shard, turn);
        tw__shard_unlock(shard);
    }
    return true;
}
