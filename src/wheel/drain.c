/* Moving an upper slot's entries down a level, in batches spread over the lap before it is due. */
#include "gap.h"

/* The fewest moves that are worth a wake-up. A slot with no more than this drains in one. */
enum { MIN_BATCH = 256 };

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t divide_up(uint64_t dividend, uint64_t divisor)
{
    return dividend / divisor + (dividend % divisor != 0);
}

static inline void refile(tw_wheel *wheel, tw_entry *entry)
{
    unfile_entry(wheel, entry);
    file_entry(wheel, entry, AT_HEAD);
}

/*
 * Of entries with one deadline, those on a higher level were started earlier. Taking the newest
 * from above and putting it first below keeps them all in the order in which they were started.
 */
static inline void refile_last(tw_wheel *wheel, const tw_link *list)
{
    /* This list's next entry loads while other entries take their turns. */
    __builtin_prefetch(list->prev->prev, 1);
    refile(wheel, entry_of(list->prev));
}

/* Re-files the last entry of each lane in the mask, up to `limit`. Returns how many. */
static uint64_t refile_across(tw_wheel *wheel, const tw_link *lanes, unsigned mask, uint64_t limit)
{
    uint64_t moved = 0;

    /* Each turn takes the lowest lane that is left, and clears its bit. */
    for (; mask != 0 && moved < limit; mask &= mask - 1) {
        refile_last(wheel, &lanes[__builtin_ctz(mask)]);
        moved++;
    }
    return moved;
}

/*
 * Entries that were started with one deadline are all in one lane, and so one chain of misses.
 * Those that have since been extended past `last_tick` have no order to keep, so a scout can take
 * them from the other end at the same time. Returns how many were re-filed, up to `limit`.
 */
static uint64_t refile_from_both_ends(tw_wheel *wheel, const tw_link *list, uint64_t last_tick,
                                      uint64_t limit)
{
    tw_link *scout = list->next;
    uint64_t moved = 0;

    while (moved + 2 <= limit && scout != list->prev && scout->next != list->prev) {
        tw_entry *const entry = entry_of(scout);

        scout = scout->next;
        __builtin_prefetch(scout, 1);
        if (entry->deadline > last_tick) {
            refile(wheel, entry);
            moved++;
        }
        refile_last(wheel, list);
        moved++;
    }
    return moved;
}

/* Re-files up to `limit` entries of a slot. Returns how many. */
static uint64_t refile_some(tw_wheel *wheel, unsigned level, unsigned slot, uint64_t limit)
{
    const tw_link *const lanes = &wheel->lists[first_lane(level, slot)];
    unsigned mask = occupied_lanes(lanes, level);
    uint64_t moved = 0;

    close_gap(wheel);
    if ((mask & (mask - 1)) == 0) {
        const uint64_t last_tick = slot_start(level, slot, wheel->cursor) + (slot_width(level) - 1);

        moved = refile_from_both_ends(wheel, &lanes[__builtin_ctz(mask)], last_tick, limit);
    }
    for (; mask != 0 && moved < limit; mask = occupied_lanes(lanes, level))
        moved += refile_across(wheel, lanes, mask, limit - moved);
    return moved;
}

/* This tick's share of a slot's entries, such that the slot is empty when it closes. */
static uint64_t batch_size(uint64_t entries, uint64_t ticks_left)
{
    const uint64_t share = divide_up(entries, ticks_left);

    return share > MIN_BATCH ? share : MIN_BATCH;
}

/* The ticks to the next batch, which spreads the remaining batches evenly. */
static uint64_t batch_interval(uint64_t entries, uint64_t ticks_left)
{
    assert(entries > 0 && ticks_left > 1);

    const uint64_t interval = (ticks_left - 1) / divide_up(entries, MIN_BATCH);

    return interval > 0 ? interval : 1;
}

void tw_slot_drain(tw_wheel *wheel, unsigned level_index)
{
    wheel_level *const level = &wheel->levels[level_index];
    const unsigned slot = level->first_slot;
    const uint64_t ticks_left = slot_closes(level_index, slot, wheel->cursor) - wheel->cursor;

    if (level->moves_owed == 0) {
        level->filed[slot] = smaller(level->filed[slot], wheel->count);
        level->moves_owed = batch_size(level->filed[slot], ticks_left);
    }

    const uint64_t limit = smaller(level->moves_owed, wheel->budget);
    const uint64_t moved = refile_some(wheel, level_index, slot, limit);

    wheel->budget -= moved;

    /* Moving the last entry has vacated the slot, and set the level's next wake-up. */
    if (level->filed[slot] == 0)
        return;

    level->filed[slot] -= moved;
    level->moves_owed -= moved;
    if (level->moves_owed == 0) {
        const uint64_t interval = batch_interval(level->filed[slot], ticks_left);

        tw_slot_set_wake(wheel, level_index, wheel->cursor + interval);
    }
}
