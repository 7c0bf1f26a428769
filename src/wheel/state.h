/* All that a wheel holds. tests/wheel/invariants.c checks what these comments say. */
#ifndef TICKWHEEL_WHEEL_STATE_H
#define TICKWHEEL_WHEEL_STATE_H

#include "layout.h"

enum { WORD_BITS = 64, MARK_WORDS = (SLOTS + WORD_BITS - 1) / WORD_BITS };

/*
 * A slot is marked when an entry is filed in it. A cancel does not know its entry's slot, so the
 * mark outlasts the slot's entries, until the slot is the next that the wheel would wake for.
 */
typedef struct {
    /* A tick of the level's first marked slot, which no deadline on the level is before, and the
     * tick on which that slot next needs attention. Both are TW_NEVER if no slot is marked. */
    uint64_t due;
    uint64_t wake;

    /* What is left of the batch that the first slot is draining, if the budget cut it short. */
    uint64_t moves_owed;

    uint64_t marks[MARK_WORDS];
} wheel_level;

/* What is known of the slots of a level above 0. Cancels and lazy extends leave it as it is. */
typedef struct {
    /* No deadline in the slot is before this tick of it. TW_NEVER if the slot is not marked. */
    uint64_t earliest[SLOTS];

    /* A bound on the slot's entries, by which its drain is paced. It may be too low once it has
     * stopped at UINT32_MAX, and in a slot that is due, which is no longer paced. */
    uint32_t filed[SLOTS];
} upper_slots;

struct tw_wheel {
    uint64_t now;

    /* The tick that entries are filed relative to. It is `now`, or the earliest `due` of any level
     * if that comes first: during an advance, and after one that ran out of budget. */
    uint64_t cursor;

    /* Cached limits of levels 0 and 1, so that tw_wheel_start() and tw_wheel_extend() can choose a
     * level with two comparisons. move_now() and move_cursor() keep them current. */
    uint64_t level_0_ends;
    uint64_t level_1_ends;

    /* The earliest `wake` of any level, that level, and the lanes of its first slot. That slot, the
     * waking slot, is never empty, so the wheel never wakes for nothing. */
    uint64_t wake;
    unsigned waking_level;
    const tw_link *waking_lanes;

    unsigned levels_in_use; /* the levels from this one up have no marked slot */
    size_t count;

    /* Two entries that are yet to be linked to each other, or NULLs. See gap.h. */
    tw_link gap;

    bool clearing;
    bool advancing;
    uint64_t budget; /* what is left to the advance in progress */

    wheel_level levels[LEVELS];
    upper_slots upper[LEVELS - 1];
    tw_link lists[LISTS];
};

static inline upper_slots *slots_above_0(tw_wheel *wheel, unsigned level)
{
    return &wheel->upper[level - 1];
}

static inline void move_cursor(tw_wheel *wheel, uint64_t tick)
{
    wheel->cursor = tick;
    wheel->level_1_ends = level_ends(1, tick);
}

static inline void move_now(tw_wheel *wheel, uint64_t tick)
{
    wheel->now = tick < TW_NEVER ? tick : TW_NEVER - 1;
    wheel->level_0_ends = level_ends(0, wheel->now);
}

#endif
