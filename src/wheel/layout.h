/*
 * The shape of a wheel: which list holds which deadline, and when each slot needs attention.
 *
 * There are eight levels. A slot of level 0 is one tick wide, and a slot of each level above is as
 * wide as a lap of 256 slots below. Every level holds two laps: the one that time is in, and the
 * next. So a slot can drain into the level below during the whole lap before it is due, a little
 * at a time, where a wheel of one lap has to cascade it all on one tick.
 */
#ifndef TICKWHEEL_WHEEL_LAYOUT_H
#define TICKWHEEL_WHEEL_LAYOUT_H

#include <tickwheel/wheel.h>

enum {
    LEVELS = 8,
    LAP_BITS = 8,
    SLOTS = 2 << LAP_BITS,

    /* A slot of the busy levels is split into lanes. Walking one list is a chain of cache misses,
     * each waiting for the last; walking several side by side lets the misses overlap. */
    LEVEL_0_LANE_BITS = 2,
    LEVEL_0_LANES = 1 << LEVEL_0_LANE_BITS,
    HASHED_LEVELS = 2, /* the two above it */
    HASHED_LANE_BITS = 3,
    PLAIN_LEVELS = LEVELS - 1 - HASHED_LEVELS,

    SLOT_LISTS = SLOTS * (LEVEL_0_LANES + (HASHED_LEVELS << HASHED_LANE_BITS) + PLAIN_LEVELS),

    /* Three more lists belong to no slot. */
    NEVER_LIST = SLOT_LISTS, /* due at TW_NEVER */
    DEFERRED_LIST, /* started already due by a callback, and held until the advance ends */
    CLEARING_LIST, /* waiting to be handed back by tw_wheel_clear() */
    LISTS,

    WORD_BITS = 64
};

typedef enum { AT_HEAD, AT_TAIL } list_end;

typedef struct {
    /* The occupied slot that is due first, and the tick on which it next needs attention.
     * `wake` is TW_NEVER while the level is empty. */
    unsigned first_slot;
    uint64_t wake;

    /* What is left of the batch that `first_slot` is draining, if the budget cut it short. */
    uint64_t moves_owed;

    uint64_t occupied_slots[SLOTS / WORD_BITS];

    /* A bound on each slot's entries, and 0 only when it is empty. A cancel does not know its
     * slot, so it leaves this high. */
    uint64_t filed[SLOTS];
} wheel_level;

struct tw_wheel {
    uint64_t now;

    /* Work before this tick is done, and entries are filed relative to it. It is behind `now`
     * during an advance, and after one that ran out of budget. */
    uint64_t cursor;

    /* Deadlines from the first of these on are above level 0, and up to the second on level 1.
     * They follow from `now` and `cursor`, and spare the commonest start and extend the sums. */
    uint64_t level_0_ends;
    uint64_t level_1_ends;

    uint64_t wake; /* the earliest `wake` of any level */
    size_t count;

    /* Two entries that are yet to be linked to each other, or NULLs. See gap.h. */
    tw_link gap;

    /* The advance in progress. */
    bool advancing;
    uint64_t budget;

    wheel_level levels[LEVELS];
    tw_link lists[LISTS];
};

static inline unsigned slot_shift(unsigned level)
{
    return level * LAP_BITS;
}

static inline uint64_t slot_width(unsigned level)
{
    return UINT64_C(1) << slot_shift(level);
}

static inline unsigned lane_bits(unsigned level)
{
    if (level == 0)
        return LEVEL_0_LANE_BITS;
    return level <= HASHED_LEVELS ? HASHED_LANE_BITS : 0;
}

static inline unsigned lists_on(unsigned level)
{
    return (unsigned)SLOTS << lane_bits(level);
}

/* Whether `deadline`, which is not before `time`, lies within a level's two laps. */
static inline bool level_reaches(unsigned level, uint64_t time, uint64_t deadline)
{
    const unsigned lap_shift = slot_shift(level + 1);

    return (deadline >> lap_shift) - (time >> lap_shift) <= 1;
}

/* The first deadline that a level does not reach, or TW_NEVER. */
static inline uint64_t level_ends(unsigned level, uint64_t time)
{
    const uint64_t lap = slot_width(level + 1);
    const uint64_t end = time - time % lap + 2 * lap;

    return end > time ? end : TW_NEVER;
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

static inline unsigned lowest_level_reaching(uint64_t time, uint64_t deadline)
{
    unsigned level = 0;

    while (level < LEVELS - 1 && !level_reaches(level, time, deadline))
        level++;
    return level;
}

static inline unsigned slot_of(unsigned level, uint64_t deadline)
{
    return (unsigned)((deadline >> slot_shift(level)) % SLOTS);
}

/*
 * The lanes of level 0 are one list in pieces, and expire in order. So the tail is in the last, and
 * the head moves from the last to the first during the lap in which the level above fills them.
 */
static inline unsigned level_0_lane(uint64_t cursor, list_end end)
{
    const unsigned part_of_lap = (cursor >> (LAP_BITS - LEVEL_0_LANE_BITS)) % LEVEL_0_LANES;

    return LEVEL_0_LANES - 1 - (end == AT_HEAD ? part_of_lap : 0);
}

/*
 * Above, equal deadlines must share a lane, to keep their order. Their low bits would do for that,
 * but round deadlines would all collide; multiplying by 2^32 / phi mixes them into the top ones.
 */
static inline unsigned upper_lane(unsigned level, uint64_t deadline)
{
    if (level > HASHED_LEVELS)
        return 0;
    return (uint32_t)deadline * UINT32_C(0x9e3779b9) >> (32 - HASHED_LANE_BITS);
}

/* Where a slot's lanes begin in `lists`. */
static inline size_t first_lane(unsigned level, size_t slot)
{
    size_t index = slot << lane_bits(level);

    for (unsigned below = 0; below < level; below++)
        index += lists_on(below);
    return index;
}

/* The first tick that a slot covers, the next time that it comes round. */
static inline uint64_t slot_start(unsigned level, unsigned slot, uint64_t cursor)
{
    const uint64_t current = cursor >> slot_shift(level);
    const uint64_t ahead = (slot - current) % SLOTS;

    return (current + ahead) << slot_shift(level);
}

/*
 * The tick on which a slot first needs attention. On level 0 that is when it expires. Above, it is
 * one slot's width before it starts: from then on, the level below reaches all of its deadlines.
 */
static inline uint64_t slot_opens(unsigned level, unsigned slot, uint64_t cursor)
{
    const uint64_t start = slot_start(level, slot, cursor);

    return level == 0 ? start : start - slot_width(level);
}

/*
 * The tick before which an upper slot must have drained: when the first of the slots that it
 * drains into opens. So entries never skip a level, and never join a slot that is draining.
 */
static inline uint64_t slot_closes(unsigned level, unsigned slot, uint64_t cursor)
{
    return slot_start(level, slot, cursor) - slot_width(level - 1);
}

#endif
