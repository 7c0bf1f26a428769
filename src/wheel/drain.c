/* Moving an upper slot's entries down a level, in batches spread over the lap before it is due. */
#include "slots.h"

static const uint64_t ALL_MOVES = UINT64_MAX;

static uint64_t divide_rounding_up(uint64_t dividend, uint64_t divisor)
{
    return dividend / divisor + (dividend % divisor != 0);
}

/*
 * Inserts an entry that was taken off `level`. However late the drain is, the entry goes down by
 * one level at most: that level may hold newer entries with its deadline, which it must stay ahead
 * of.
 */
static inline void reinsert(tw_wheel *wheel, unsigned level, tw_entry *entry)
{
    if (level == 1)
        tw__slots_insert(wheel, entry, AT_HEAD);
    else if (level == 2 && level_reaches(1, wheel->cursor, entry->deadline))
        tw__slots_insert_on(wheel, 1, entry, AT_HEAD);
    else
        tw__slots_insert_from(wheel, level - 1, entry, AT_HEAD);
}

/*
 * Of entries with one deadline, those on a higher level were started earlier. Taking the newest
 * from above and putting it first below keeps them all in the order in which they were started.
 */
static inline void reinsert_last(tw_wheel *wheel, unsigned level, tw_link *list)
{
    /* This list's next entry loads while other lists take their turns. */
    prefetch_for_write(list->prev->prev);
    reinsert(wheel, level, entry_of(list_take_last(list)));
}

/*
 * Reinserts up to `limit` entries from the occupied lanes, which take turns. Returns how many. It
 * is one loop rather than one for each round, because the end of each would be mispredicted.
 */
static SPECIALISED uint64_t reinsert_across(tw_wheel *wheel, unsigned level, tw_link *lanes,
                                            unsigned *occupied, uint64_t limit)
{
    unsigned left_in_round = *occupied;
    uint64_t moved = 0;

    for (; *occupied != 0 && moved < limit; moved++) {
        const unsigned lane = lowest_set_bit(left_in_round);
        const bool is_last_in_lane = lanes[lane].prev->prev == &lanes[lane];

        reinsert_last(wheel, level, &lanes[lane]);
        *occupied ^= (unsigned)is_last_in_lane << lane;

        /* The lane has had its turn. If it was the round's last, all that are occupied go again. */
        left_in_round &= left_in_round - 1;
        left_in_round = left_in_round != 0 ? left_in_round : *occupied;
    }
    return moved;
}

/*
 * Entries that were started with one deadline are all in one lane, and so one chain of misses.
 * Those that have since been extended out of the slot have no order to keep, so a scout can take
 * them from the other end at the same time. Returns how many were reinserted, up to `limit`.
 */
static uint64_t reinsert_from_both_ends(tw_wheel *wheel, unsigned level, tw_link *list,
                                        uint64_t limit)
{
    const uint64_t last_tick = slot_last_tick(level, wheel->levels[level].due);
    tw_link *scout = list->next;
    uint64_t moved = 0;

    while (moved + 2 <= limit && scout != list->prev && scout->next != list->prev) {
        tw_entry *const entry = entry_of(scout);

        scout = scout->next;
        prefetch_for_write(scout);
        if (entry->deadline > last_tick) {
            list_remove(&entry->link);
            reinsert(wheel, level, entry);
            moved++;
        }
        reinsert_last(wheel, level, list);
        moved++;
    }
    return moved;
}

/* A bit for each lane of an upper slot that is not empty. */
static inline unsigned occupied_lanes(const tw_link *lanes, unsigned level)
{
    unsigned occupied = 0;

    if (level > HASHED_LEVELS)
        return !list_empty(lanes);
    for (unsigned lane = HASHED_LANES; lane-- > 0;)
        occupied = 2 * occupied + !list_empty(&lanes[lane]);
    return occupied;
}

/* A bound on the entries in a level's first slot. Cancels can leave `inserted` far too high. */
static uint64_t entries_to_drain(tw_wheel *wheel, unsigned level)
{
    uint32_t *const inserted =
        &plan_of(wheel, level)->inserted[slot_of(level, wheel->levels[level].due)];

    *inserted = (uint32_t)smaller_of(*inserted, wheel->count);
    return *inserted;
}

/*
 * Gives each lane of level 0 an equal part of level 1's first slot, even if the drain is late. An
 * earlier slot has entries that came down late, and they must go ahead of all others.
 */
static void choose_head_lane(tw_wheel *wheel)
{
    const uint64_t slot = slot_start(1, wheel->levels[1].due);
    const uint64_t left = entries_to_drain(wheel, 1);

    if (slot > wheel->latest_drain) {
        wheel->latest_drain = slot;
        wheel->moves_per_lane = left / LEVEL_0_LANES + 1;
        wheel->head_lane = 0;
    }

    const uint64_t lanes_left = slot == wheel->latest_drain ? left / wheel->moves_per_lane : 0;

    if (wheel->head_lane + lanes_left + 1 < LEVEL_0_LANES)
        wheel->head_lane = LEVEL_0_LANES - 1 - (unsigned)lanes_left;
}

/* Reinserts up to `*moves` entries of a level's first slot. Returns true if that emptied it. */
static SPECIALISED bool drain_first_slot(tw_wheel *wheel, unsigned level, uint64_t *moves)
{
    const uint64_t due = wheel->levels[level].due;
    tw_link *const lanes = lane_at(wheel, level, due, 0);
    const uint64_t limit = smaller_of(*moves, wheel->budget);
    unsigned occupied = occupied_lanes(lanes, level);
    uint64_t moved = 0;

    /* In a large wheel, the slots that a drain fills are worth splitting into lanes. */
    if (is_large_wheel(wheel)) {
        if (!wheel->low_levels_are_ready)
            tw__slots_init_low_levels(wheel);
        wheel->level_0_lanes_end = level_ends(0, wheel->cursor);
    }
    if (level == 1 && lanes_at(wheel, 0, due) > 1)
        choose_head_lane(wheel);

    const bool has_one_lane = occupied != 0 && (occupied & (occupied - 1)) == 0;

    if (is_large_wheel(wheel) && has_one_lane)
        moved = reinsert_from_both_ends(wheel, level, &lanes[lowest_set_bit(occupied)], limit);
    moved += reinsert_across(wheel, level, lanes, &occupied, limit - moved);

    wheel->budget -= moved;
    *moves -= moved;
    if (occupied == 0) {
        tw__slots_drop_first(wheel, level);
        return true;
    }

    uint32_t *const inserted = &plan_of(wheel, level)->inserted[slot_of(level, due)];

    *inserted = moved < *inserted ? *inserted - (uint32_t)moved : 1; /* the slot is not empty */
    return false;
}

/*
 * In a large wheel nearly every move misses the cache, so a quarter as many take as long, and are
 * as well worth a wake-up.
 */
static uint64_t smallest_batch(const tw_wheel *wheel)
{
    return is_large_wheel(wheel) ? divide_rounding_up(MIN_BATCH, 4) : MIN_BATCH;
}

/* One tick's share of a slot's entries, such that the slot is empty when it closes. */
static uint64_t batch_size(uint64_t entries, uint64_t ticks_left, uint64_t smallest)
{
    if (ticks_left == 1)
        return ALL_MOVES;
    if (entries <= smallest)
        return smallest;
    return larger_of(divide_rounding_up(entries, ticks_left), smallest);
}

/* The ticks to the next batch, which spreads the remaining batches evenly. */
static uint64_t batch_interval(uint64_t entries, uint64_t ticks_left, uint64_t smallest)
{
    assert(entries > 0 && ticks_left > 1);

    return larger_of((ticks_left - 1) / divide_rounding_up(entries, smallest), 1);
}

/* Does a batch of a level's first slot, and plans the next. A slot that is due drains in one. */
static SPECIALISED void drain_batch(tw_wheel *wheel, unsigned level)
{
    wheel_level *const upper = &wheel->levels[level];
    const uint64_t due = upper->due;
    const uint64_t ticks_left = slot_closes(level, due) - upper->wake;

    if (due <= wheel->now)
        upper->moves_owed = ALL_MOVES;
    else if (upper->moves_owed == 0)
        upper->moves_owed =
            batch_size(entries_to_drain(wheel, level), ticks_left, smallest_batch(wheel));

    const bool emptied = drain_first_slot(wheel, level, &upper->moves_owed);

    if (!emptied && upper->moves_owed == 0) {
        upper->wake +=
            batch_interval(entries_to_drain(wheel, level), ticks_left, smallest_batch(wheel));
        tw__slots_survey(wheel);
    }
}

FLATTENED void tw__wheel_drain(tw_wheel *wheel)
{
    const unsigned level = wheel->upper_due <= wheel->now ? wheel->due_level : wheel->waking_level;

    /* Level 1 has nearly all the drains. In a copy of its own, its shifts are constants. */
    if (level == 1)
        drain_batch(wheel, 1);
    else
        drain_batch(wheel, level);
}
