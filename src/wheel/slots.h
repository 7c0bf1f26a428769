/*
 * Putting entries into slots and taking them out. The wheel's `wake` is right after each call, so
 * tw_wheel_next_wake() is one read and an empty tick is one comparison.
 */
#ifndef TICKWHEEL_WHEEL_SLOTS_H
#define TICKWHEEL_WHEEL_SLOTS_H

#include "../compiler.h"
#include "list.h"
#include "state.h"

#if __STDC_HOSTED__
#include <assert.h>
#else
#define assert(condition) ((void)0)
#endif

typedef enum { AT_HEAD, AT_TAIL } list_end;

/* Records that a level has a deadline which is before its `due`. */
OUT_OF_LINE void tw__level_due_sooner(tw_wheel *wheel, unsigned level_index, uint64_t deadline);

/* Takes the mark off a level's first slot, which is empty. Call tw__wheel_find_wake() next. */
void tw__level_drop_first_slot(tw_wheel *wheel, unsigned level_index);

/* Finds the waking slot, and drops the empty slots that come before it. */
OUT_OF_LINE void tw__wheel_find_wake(tw_wheel *wheel);

/* Takes the mark off every slot, without touching the lists. */
void tw__wheel_unmark_all(tw_wheel *wheel);

/* Files an entry on the first level, from `level` up, that reaches its deadline. */
OUT_OF_LINE void tw__wheel_file_from(tw_wheel *wheel, unsigned level, tw_entry *entry,
                                     list_end end);

static inline tw_entry *entry_of(tw_link *link)
{
    return (tw_entry *)link;
}

/* The lanes of the slot that holds `tick`. */
static inline tw_link *lanes_at(tw_wheel *wheel, unsigned level, uint64_t tick)
{
    return &wheel->lists[first_lane(level, slot_of(level, tick))];
}

static inline tw_link *list_for(tw_wheel *wheel, unsigned level, uint64_t deadline, list_end end)
{
    tw_link *const lanes = lanes_at(wheel, level, deadline);

    if (level > 0)
        return &lanes[upper_lane(level, deadline)];
    return &lanes[end == AT_HEAD ? level_0_head_lane(wheel->cursor, deadline) : LEVEL_0_LANES - 1];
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
        return occupied_among(lanes, HASHED_LANES);
    return occupied_among(lanes, 1);
}

static inline uint64_t mark_bit(unsigned slot)
{
    return UINT64_C(1) << (slot % WORD_BITS);
}

/* Records that an entry was added to list_for() this deadline. */
static inline void note_filed(tw_wheel *wheel, unsigned level, uint64_t deadline)
{
    const unsigned slot = slot_of(level, deadline);

    wheel->levels[level].marks[slot / WORD_BITS] |= mark_bit(slot);
    if (level > 0) {
        upper_slots *const slots = slots_above_0(wheel, level);
        const uint64_t earliest = slots->earliest[slot];

        slots->earliest[slot] = deadline < earliest ? deadline : earliest;
        slots->filed[slot] += slots->filed[slot] < UINT32_MAX;
    }
    if (deadline < wheel->levels[level].due)
        tw__level_due_sooner(wheel, level, deadline);
}

static inline void file_on_level(tw_wheel *wheel, unsigned level, tw_entry *entry, list_end end)
{
    const uint64_t deadline = entry->deadline;
    tw_link *const list = list_for(wheel, level, deadline, end);

    if (end == AT_HEAD)
        list_prepend(list, &entry->link);
    else
        list_append(list, &entry->link);
    note_filed(wheel, level, deadline);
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
        tw__wheel_file_from(wheel, 2, entry, end);
}

static inline bool is_beside_gap(const tw_wheel *wheel, const tw_entry *entry)
{
    return &entry->link == wheel->gap.prev || &entry->link == wheel->gap.next;
}

/* Where a slot has fewer than HASHED_LANES, this takes in a few of its neighbours' lanes too. */
static inline bool may_be_waking_lane(const tw_wheel *wheel, const tw_link *link)
{
    return (uintptr_t)link - (uintptr_t)wheel->waking_lanes < HASHED_LANES * sizeof *link;
}

/*
 * Takes a pending entry off its list, which makes it idle. The wheel's count is for the caller.
 *
 * In a small wheel most lists hold one entry or two, so whether this empties its list cannot be
 * predicted. But it matters only in the waking slot, and an entry is seldom there.
 */
static inline void unfile_entry(tw_wheel *wheel, tw_entry *entry)
{
    assert(!is_beside_gap(wheel, entry));

    const tw_link *const next = entry->link.next;

    list_remove(&entry->link);
    entry->link.next = NULL;
    if (may_be_waking_lane(wheel, next))
        tw__wheel_find_wake(wheel);
}

static inline void count_one_fewer(tw_wheel *wheel)
{
    assert(wheel->count > 0 && "the entry is pending on another wheel");
    wheel->count--;
}

#endif
