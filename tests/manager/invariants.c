/* What src/manager/shard_state.h says of a shard, checked the slow and obvious way. */
#include "../../src/manager/core.h"
#include "../../src/manager/shard_state.h"

#include "harness.h"

/* What a walk over all the records finds. */
typedef struct {
    size_t live;
    size_t foreground;
    size_t in_wheel;
    uint64_t earliest_tick; /* of those in the wheel or the due list */
    bool ids_match;
} shard_census;

static shard_census count_records(const tw__shard *shard)
{
    shard_census census = {.earliest_tick = TW_NEVER, .ids_match = true};
    const tw__record *record;

    for (uint32_t next = 0; (record = tw__slab_next(&shard->slab, &next)) != NULL;) {
        if (record->id == 0)
            continue;

        const tw_entry *const entry = &record->timer.entry;

        census.live++;
        census.foreground += !record->timer.background;
        census.in_wheel += tw_entry_pending(entry);
        census.ids_match &= id_index(&shard->id_key, record->id) == next - 1 &&
                            id_shard(&shard->id_key, record->id) == shard->number;
        if (record != shard->running || tw_entry_pending(entry))
            census.earliest_tick = smaller_of(census.earliest_tick, tw_entry_deadline(entry));
    }
    return census;
}

/* The due list has `count` live timers that are nowhere else, in the order of their ranks. */
static bool due_list_is_right(const tw__shard *shard, size_t count)
{
    tw__rank previous = {0, 0};

    for (size_t i = shard->first_due; i < shard->end_of_due; i++) {
        tw_entry *const entry = shard->due[i];

        if (entry == NULL)
            continue;

        const tw__record *const record = record_of(entry);
        const tw__rank rank = {tw_entry_deadline(entry), record->sequence};

        if (record->id == 0 || record == shard->running || tw_entry_pending(entry))
            return false;

        /* A step back of the wall clock may change the order within a tick. */
        if (rank_is_before(rank, previous) && shard->common->clock.kind != TW_CLOCK_WALL)
            return false;
        previous = rank;
        count--;
    }
    return count == 0;
}

/* The list holds only timers that have ended, and the counts cover them all. */
static bool owed_list_is_right(const tw__shard *shard)
{
    uint64_t count = 0;

    for (const tw__record *node = shard->releases.list.first; node; node = node->owed.next) {
        if (node->id != 0 || node->owed.release.fn == NULL)
            return false;
        count++;
    }
    return count <= tw__shard_releases_owed(shard);
}

static bool shard_is_right(const tw__shard *shard)
{
    const shard_census census = count_records(shard);
    const tw__record *const running = shard->running;
    const bool in_last_call = running != NULL && !tw_entry_pending(&running->timer.entry);

    if (shard->running_cancelled && !in_last_call)
        return false;
    if (shard->sweep.blocks_shutdown && shard->foreground == 0)
        return false;
    return census.ids_match && census.foreground == shard->foreground &&
           census.in_wheel == tw_wheel_count(shard->base.wheel) &&
           census.live == tw__shard_pending(shard) + shard->running_cancelled &&
           shard->earliest_tick <= census.earliest_tick &&
           due_list_is_right(shard, census.live - census.in_wheel - in_last_call) &&
           owed_list_is_right(shard);
}

bool shards_are_right(void)
{
    bool is_right = true;

    for (unsigned number = 0; number < MOST_SHARDS && is_right; number++) {
        tw__shard *const shard = manager->common.shards[number];

        if (shard != NULL) {
            tw__shard_lock(shard);
            is_right = shard_is_right(shard);
            tw__shard_unlock(shard);
        }
    }
    return is_right;
}
