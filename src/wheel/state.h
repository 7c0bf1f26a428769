/* All that a wheel holds. tests/wheel/invariants.c checks what these comments say. */
#ifndef TICKWHEEL_WHEEL_STATE_H
#define TICKWHEEL_WHEEL_STATE_H

#include "../compiler.h"
#include "layout.h"
#include "list.h"

#if __STDC_HOSTED__
#include <assert.h>
#else
#define assert(condition) ((void)0)
#endif

/*
 * A large wheel no longer fits in the cache, and works to overlap its misses. In a smaller one that
 * work is wasted, and its branches are hard to predict. MIN_BATCH is the fewest moves that are
 * worth a wake-up. Tests lower both, so that a few entries take every path.
 */
enum { LARGE_WHEEL_ENTRIES = THRESHOLD(32768, 6), MIN_BATCH = THRESHOLD(1 << LAP_BITS, 2) };

/*
 * A slot is marked when an entry is inserted in it. A cancel only unlinks its entry, because
 * whether that empties the slot cannot be predicted. So a mark may outlast the slot's entries:
 * until time or a search reaches the slot, or the wheel would wake for it.
 */
typedef struct {
    /* A tick of the level's first marked slot, which no deadline on the level is before.
     * TW_NEVER if no slot is marked. */
    uint64_t due;

    /* Above level 0: when the first marked slot is to drain its next batch, or TW_NEVER. */
    uint64_t wake;

    /* What is left of the batch that this slot is draining, if the budget cut it short. */
    uint64_t moves_owed;

    uint64_t marks[MARK_WORDS]; /* one bit for each slot */
} wheel_level;

/* What a level above 0 needs to pace its drains. Cancels and lazy extends leave it as it is. */
typedef struct {
    /* A bound on the slot's entries, which sizes its batches. One that is too low, because it has
     * wrapped or because the slot is already due, only makes the last batch larger. */
    uint32_t inserted[SLOTS];

    /* No deadline in the slot is before this tick of it. TW_NEVER if the slot is not marked. */
    uint64_t earliest[SLOTS];
} drain_plan;

struct tw_wheel {
    uint64_t now;

    /* The tick that entries are inserted relative to. It is `now`, or the earliest `due` of any
     * level if that comes first: during an advance, and after one that ran out of budget. */
    uint64_t cursor;

    /* Cached limits of levels 0 and 1, so that tw_wheel_start() and tw_wheel_extend() can choose a
     * level with two comparisons. move_now() and move_cursor() keep them current. */
    uint64_t level_0_ends;
    uint64_t level_1_ends;

    /* Slots of level 0 from this tick on have entries only in lane 0. A drain in a large wheel
     * moves it forward. */
    uint64_t level_0_lanes_end;

    /* The lanes of a slot on level 0 are one list in pieces, which expire from the highest down. So
     * a start appends to lane 0, and a drain prepends to `head_lane`, which rises as it goes. */
    unsigned head_lane;
    uint64_t latest_drain;   /* the first tick of the latest slot of level 1 that has used it */
    uint64_t moves_per_lane; /* for that slot */

    /* Of the levels above 0: the earliest `due` and the earliest `wake`, and which level has each.
     * Of levels that are due together it is the highest, which has the oldest entries. */
    uint64_t upper_due;
    uint64_t upper_wake;
    unsigned due_level;
    unsigned waking_level;

    unsigned top_level; /* at least 1; no level above it has a marked slot */
    unsigned searches;  /* how many there have been; it picks the lane that one begins with */
    size_t count;

    bool clearing;   /* in tw_wheel_clear() */
    bool advancing;  /* in tw_wheel_advance() */
    uint64_t budget; /* what is left to the advance in progress */

    /* The lists that belong to no slot. */
    tw_link never;    /* due at TW_NEVER */
    tw_link deferred; /* started already due by a callback, and held until the advance ends */
    tw_link to_clear[CLEARING_LISTS]; /* waiting to be handed back by tw_wheel_clear() */

    wheel_level levels[LEVELS];

    /* Nearly all of a wheel's memory is its plans and lists, and a page costs nothing until it is
     * touched. So a slot's part of them is garbage until it is used; see slot_is_ready(). */
    bool is_ready[LOW_LEVELS][SLOTS];
    bool low_levels_are_ready; /* all their slots are; until then, level 0 has only lane 0 */

    drain_plan plans[LEVELS - 1];
    tw_link lists[SLOT_LISTS];
};

static inline drain_plan *plan_of(tw_wheel *wheel, unsigned level)
{
    return &wheel->plans[level - 1];
}

static inline bool is_large_wheel(const tw_wheel *wheel)
{
    return wheel->count >= LARGE_WHEEL_ENTRIES;
}

/* How many lanes of the slot that holds `tick` may have entries. */
static inline unsigned lanes_at(const tw_wheel *wheel, unsigned level, uint64_t tick)
{
    if (level > 0)
        return 1U << lane_bits(level);
    return tick < wheel->level_0_lanes_end ? LEVEL_0_LANES : 1;
}

static inline void forget_level_0_lanes(tw_wheel *wheel)
{
    wheel->level_0_lanes_end = 0;
    wheel->head_lane = 0;
    wheel->latest_drain = 0;
    wheel->moves_per_lane = 1;
}

static inline tw_link *lane_at(tw_wheel *wheel, unsigned level, uint64_t tick, size_t lane)
{
    return &wheel->lists[list_index(level, slot_of(level, tick), lane)];
}

/* No slot needs attention before this tick. The slot that it is for may have become empty. */
static inline uint64_t first_marked_wake(const tw_wheel *wheel)
{
    return smaller_of(wheel->levels[0].due, wheel->upper_wake);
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
