/* Moving an upper slot's entries down a level, in batches spread over the lap before it is due. */
#include "drain.h"
#include "gap.h"

/* The fewest moves that are worth a wake-up. A slot with no more than this drains in one. */
#ifndef TW__MIN_BATCH
#define TW__MIN_BATCH (1 << LAP_BITS)
#endif

static const uint64_t ALL_MOVES = UINT64_MAX;

static uint64_t lesser_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t divide_rounding_up(uint64_t dividend, uint64_t divisor)
{
    return dividend / divisor + (dividend % divisor != 0);
}

/*
 * Moves an entry off `level`. However late the drain is, the entry goes down by one level at most:
 * the level below may hold newer entries with its deadline, and it has to stay ahead of them.
 */
static inline void refile(tw_wheel *wheel, unsigned level, tw_entry *entry)
{
    list_remove(&entry->link);
    if (level == 1)
        file_entry(wheel, entry, AT_HEAD);
    else if (level == 2 && level_reaches(1, wheel->cursor, entry->deadline))
        file_on_level(wheel, 1, entry, AT_HEAD);
    else
        tw__wheel_file_from(wheel, level - 1, entry, AT_HEAD);
}

/*
 * Of entries with one deadline, those on a higher level were started earlier. Taking the newest
 * from above and putting it first below keeps them all in the order in which they were started.
 */
static inline void refile_last(tw_wheel *wheel, unsigned level, const tw_link *list)
{
    /* This list's next entry loads while other lists take their turns. */
    prefetch_for_write(list->prev->prev);
    refile(wheel, level, entry_of(list->prev));
}

/* Re-files the last entry of each lane in the mask, up to `limit`. Returns how many. */
static uint64_t refile_across(tw_wheel *wheel, unsigned level, const tw_link *lanes, unsigned mask,
                              uint64_t limit)
{
    uint64_t moved = 0;

    /* Each turn takes the lowest lane that is left, and clears its bit. */
    for (; mask != 0 && moved < limit; mask &= mask - 1) {
        refile_last(wheel, level, &lanes[lowest_set_bit(mask)]);
        moved++;
    }
    return moved;
}

/*
 * Entries that were started with one deadline are all in one lane, and so one chain of misses.
 * Those that have since been extended out of the slot have no order to keep, so a scout can take
 * them from the other end at the same time. Returns how many were re-filed, up to `limit`.
 */
static uint64_t refile_from_both_ends(tw_wheel *wheel, unsigned level, const tw_link *list,
                                      uint64_t limit)
{
    const uint64_t last_tick = wheel->levels[level].due | (slot_width(level) - 1);
    tw_link *scout = list->next;
    uint64_t moved = 0;

    while (moved + 2 <= limit && scout != list->prev && scout->next != list->prev) {
        tw_entry *const entry = entry_of(scout);

        scout = scout->next;
        prefetch_for_write(scout);
        if (entry->deadline > last_tick) {
            refile(wheel, level, entry);
            moved++;
        }
        refile_last(wheel, level, list);
        moved++;
    }
    return moved;
}

/* Re-files up to `*moves` entries of a level's first slot. Returns true if that emptied it. */
static bool drain_first_slot(tw_wheel *wheel, unsigned level, uint64_t *moves)
{
    const uint64_t due = wheel->levels[level].due;
    const tw_link *const lanes = lanes_at(wheel, level, due);
    const uint64_t limit = lesser_of(*moves, wheel->budget);
    unsigned mask = occupied_lanes(lanes, level);
    uint64_t moved = 0;

    close_gap(wheel);
    if (mask != 0 && (mask & (mask - 1)) == 0)
        moved = refile_from_both_ends(wheel, level, &lanes[lowest_set_bit(mask)], limit);
    for (; mask != 0 && moved < limit; mask = occupied_lanes(lanes, level))
        moved += refile_across(wheel, level, lanes, mask, limit - moved);

    wheel->budget -= moved;
    *moves -= moved;
    if (mask == 0) {
        tw__level_drop_first_slot(wheel, level);
        return true;
    }

    uint32_t *const filed = &slots_above_0(wheel, level)->filed[slot_of(level, due)];

    *filed = moved < *filed ? *filed - (uint32_t)moved : 1;
    return false;
}

/* At least as many as a level's first slot holds. */
static uint64_t entries_to_drain(tw_wheel *wheel, unsigned level)
{
    uint32_t *const filed =
        &slots_above_0(wheel, level)->filed[slot_of(level, wheel->levels[level].due)];

    *filed = (uint32_t)lesser_of(*filed, wheel->count);
    return *filed;
}

/* One tick's share of a slot's entries, such that the slot is empty when it closes. */
static uint64_t batch_size(uint64_t entries, uint64_t ticks_left)
{
    if (ticks_left == 1)
        return ALL_MOVES;
    if (entries <= TW__MIN_BATCH)
        return TW__MIN_BATCH;

    const uint64_t share = divide_rounding_up(entries, ticks_left);

    return share > TW__MIN_BATCH ? share : TW__MIN_BATCH;
}

/* The ticks to the next batch, which spreads the remaining batches evenly. */
static uint64_t batch_interval(uint64_t entries, uint64_t ticks_left)
{
    assert(entries > 0 && ticks_left > 1);

    const uint64_t interval = (ticks_left - 1) / divide_rounding_up(entries, TW__MIN_BATCH);

    return interval > 0 ? interval : 1;
}

void tw__level_drain_batch(tw_wheel *wheel, unsigned level_index)
{
    wheel_level *const level = &wheel->levels[level_index];
    const uint64_t ticks_left = slot_closes(level_index, level->due) - level->wake;

    if (level->moves_owed == 0)
        level->moves_owed = batch_size(entries_to_drain(wheel, level_index), ticks_left);

    const bool emptied = drain_first_slot(wheel, level_index, &level->moves_owed);

    if (!emptied && level->moves_owed == 0)
        level->wake += batch_interval(entries_to_drain(wheel, level_index), ticks_left);
    tw__wheel_find_wake(wheel);
}

void tw__level_drain_rest(tw_wheel *wheel, unsigned level_index)
{
    uint64_t moves = ALL_MOVES;

    drain_first_slot(wheel, level_index, &moves);
    tw__wheel_find_wake(wheel);
}
