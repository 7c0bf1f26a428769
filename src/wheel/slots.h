/*
 * Putting entries into slots and taking them out. The bitmaps and the wake-up times are exact
 * after each call, so tw_wheel_next_wake() is one read and an empty tick is one comparison.
 */
#ifndef TICKWHEEL_WHEEL_SLOTS_H
#define TICKWHEEL_WHEEL_SLOTS_H

#include "layout.h"
#include "list.h"

#if __STDC_HOSTED__
#include <assert.h>
#else
#define assert(condition) ((void)0)
#endif

/* Records that a slot which was empty has an entry. */
void tw_slot_occupy(tw_wheel *wheel, unsigned level_index, unsigned slot);

/* Records that one of the wheel's lists has lost its last entry. */
void tw_slot_list_emptied(tw_wheel *wheel, const tw_link *list);

/* Sets the tick on which a level next needs attention. */
void tw_slot_set_wake(tw_wheel *wheel, unsigned level_index, uint64_t wake);

/* Marks every slot empty, without touching the lists. */
void tw_slot_reset_all(tw_wheel *wheel);

static inline tw_entry *entry_of(tw_link *link)
{
    return (tw_entry *)link;
}

static inline tw_link *claim_list_on(tw_wheel *wheel, unsigned level_index, uint64_t deadline,
                                     uint64_t entries)
{
    wheel_level *const level = &wheel->levels[level_index];
    const unsigned slot = slot_of(level_index, deadline);
    const unsigned lane = lane_of(level_index, deadline);

    if (level->occupied_lanes[slot] == 0)
        tw_slot_occupy(wheel, level_index, slot);
    level->occupied_lanes[slot] |= (uint8_t)(1U << lane);
    level->filed[slot] += entries;
    return &wheel->lists[list_index(level_index, slot, lane)];
}

/*
 * The list for `deadline`, on the lowest level that reaches it. The caller must add `entries` to
 * it. The two busiest levels are spelled out, so that their shifts and offsets are constants.
 */
static inline tw_link *claim_list(tw_wheel *wheel, uint64_t deadline, uint64_t entries)
{
    assert(deadline >= wheel->cursor && deadline != TW_NEVER);

    if (level_reaches(0, wheel->cursor, deadline))
        return claim_list_on(wheel, 0, deadline, entries);
    if (level_reaches(1, wheel->cursor, deadline))
        return claim_list_on(wheel, 1, deadline, entries);

    unsigned level = 2;

    while (level < LEVELS - 1 && !level_reaches(level, wheel->cursor, deadline))
        level++;
    return claim_list_on(wheel, level, deadline, entries);
}

/* Takes a pending entry off its list, and leaves its links dangling. */
static inline void unfile_entry(tw_wheel *wheel, const tw_entry *entry)
{
    const tw_link *const emptied = list_remove(&entry->link);

    if (emptied != NULL)
        tw_slot_list_emptied(wheel, emptied);
}

static inline void make_idle(tw_wheel *wheel, tw_entry *entry)
{
    assert(wheel->count > 0 && "the entry is pending on another wheel");
    unfile_entry(wheel, entry);
    entry->link.next = NULL;
    wheel->count--;
}

#endif
