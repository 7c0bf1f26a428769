/* Freeing a shard's records, and giving their pages back to the system a little later. */
#include "shard_state.h"

/* A trim comes this long after memory was freed, so that a steady load need not fault it in. */
#define TRIM_DELAY THRESHOLD(TW_MS(250), TW_US(200))

OUT_OF_LINE static void plan_trim(tw__shard *shard)
{
    shard->trim.time = tw__steady_now(&shard->common->clock) + TRIM_DELAY;
    tw__wakeup_ask_within(shard->wakeup, TRIM_DELAY);
}

void tw__shard_free_record(tw__shard *shard, uint32_t index)
{
    if (tw__slab_put(&shard->slab, index) && shard->trim.time == TW_NEVER)
        plan_trim(shard);
}

void tw__shard_free_spent(tw__shard *shard)
{
    for (size_t i = 0; i < shard->spent_count; i++)
        tw__shard_free_record(shard, shard->spent[i]);
    shard->spent_count = 0;
}

tw_ns tw__shard_trim_time(const tw__shard *shard)
{
    return shard->trim.index > 0 ? 0 : shard->trim.time;
}

/* Each block takes a system call or several, so callers get the lock between two. */
bool tw__shard_trim(tw__shard *shard, tw__turn *turn)
{
    while (tw__shard_trim_time(shard) <= turn->steady_now) {
        if (!turn_has_time(turn))
            return false;
        if (!tw__shard_lock_unless_busy(shard, turn))
            break;

        /* What is freed from here on plans the next trim. */
        if (shard->trim.index == 0)
            shard->trim.time = TW_NEVER;
        if (!tw__slab_trim(&shard->slab, &shard->trim.index))
            shard->trim.index = 0;
        tw__shard_unlock(shard);
        tw__turn_read_clock(turn);
    }
    return true;
}
