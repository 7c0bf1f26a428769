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

/*
 * Marks a function that the common paths reach only as their last step, or rarely. Inlined, it
 * would make them all save registers, and those stores queue up behind a cache miss and limit how
 * many misses can overlap.
 */
#define OUT_OF_LINE __attribute__((noinline))

/* Records that a slot which was empty has an entry. */
OUT_OF_LINE void tw_slot_occupy(tw_wheel *wheel, unsigned level_index, unsigned slot);

/* Records that one of the wheel's lists has lost its last entry. */
OUT_OF_LINE void tw_slot_list_emptied(tw_wheel *wheel, const tw_link *list);

/* file_entry() for any level. */
OUT_OF_LINE void tw_slot_file(tw_wheel *wheel, tw_entry *entry, list_end end);

/* Sets the tick on which a level next needs attention. */
void tw_slot_set_wake(tw_wheel *wheel, unsigned level_index, uint64_t wake);

/* Does the next batch of an upper level's first slot, as far as the budget allows. */
void tw_slot_drain(tw_wheel *wheel, unsigned level_index);

/* Marks every slot empty, without touching the lists. */
void tw_slot_reset_all(tw_wheel *wheel);

static inline tw_entry *entry_of(tw_link *link)
{
    return (tw_entry *)link;
}

static inline tw_link *list_for(tw_wheel *wheel, unsigned level, uint64_t deadline, list_end end)
{
    const size_t lane = level == 0 ? level_0_lane(wheel->cursor, end) : upper_lane(level, deadline);

    return &wheel->lists[first_lane(level, slot_of(level, deadline)) + lane];
}

static inline unsigned occupied_among(const tw_link *lanes, unsigned count)
{
    unsigned mask = 0;

    for (unsigned lane = 0; lane < count; lane++)
        mask |= (unsigned)!list_empty(&lanes[lane]) << lane;
    return mask;
}

/* A bit for each of a slot's lanes that is not empty. Constant counts let the loop unroll. */
static inline unsigned occupied_lanes(const tw_link *lanes, unsigned level)
{
    if (level == 0)
        return occupied_among(lanes, LEVEL_0_LANES);
    if (level <= HASHED_LEVELS)
        return occupied_among(lanes, 1 << HASHED_LANE_BITS);
    return occupied_among(lanes, 1);
}

/* Records that at most `entries` were added to list_for() this deadline. */
static inline void count_filed(tw_wheel *wheel, unsigned level, uint64_t deadline, uint64_t entries)
{
    const unsigned slot = slot_of(level, deadline);
    const uint64_t before = wheel->levels[level].filed[slot];

    wheel->levels[level].filed[slot] = before + entries;
    if (before == 0)
        tw_slot_occupy(wheel, level, slot);
}

static inline void file_on_level(tw_wheel *wheel, unsigned level, tw_entry *entry, list_end end)
{
    const uint64_t deadline = entry->deadline;
    tw_link *const list = list_for(wheel, level, deadline, end);

    if (end == AT_HEAD)
        list_prepend(list, &entry->link);
    else
        list_append(list, &entry->link);
    count_filed(wheel, level, deadline, 1);
}

/*
 * Puts an entry on the lowest level that reaches its deadline. The two busiest levels are spelled
 * out, so that their shifts and offsets are constants.
 */
static inline void file_entry(tw_wheel *wheel, tw_entry *entry, list_end end)
{
    assert(entry->deadline >= wheel->cursor && entry->deadline != TW_NEVER);

    if (level_reaches(0, wheel->cursor, entry->deadline))
        file_on_level(wheel, 0, entry, end);
    else if (level_reaches(1, wheel->cursor, entry->deadline))
        file_on_level(wheel, 1, entry, end);
    else
        tw_slot_file(wheel, entry, end);
}

static inline bool is_beside_gap(const tw_wheel *wheel, const tw_entry *entry)
{
    return &entry->link == wheel->gap.prev || &entry->link == wheel->gap.next;
}

/* Takes a pending entry off its list, which makes it idle. The wheel's count is for the caller. */
static inline void unfile_entry(tw_wheel *wheel, tw_entry *entry)
{
    assert(!is_beside_gap(wheel, entry));

    const tw_link *const emptied = list_remove(&entry->link);

    entry->link.next = NULL;
    if (emptied != NULL)
        tw_slot_list_emptied(wheel, emptied);
}

static inline void count_one_fewer(tw_wheel *wheel)
{
    assert(wheel->count > 0 && "the entry is pending on another wheel");
    wheel->count--;
}

#endif
