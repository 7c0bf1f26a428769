/*
 * The shape of a wheel: which list holds which deadline, and when each slot needs attention.
 *
 * A slot of level 0 is one tick wide, and a slot of each level above is as wide as a lap of slots
 * below. Every level holds two laps: the one that time is in, and the next. So a slot can drain
 * into the level below during the whole lap before it is due, a little at a time, where a wheel of
 * one lap has to cascade it all on one tick.
 *
 * A slot of the busy levels is split into several lists, its lanes. Walking one list is a chain of
 * cache misses, each waiting for the last; walking several side by side lets the misses overlap.
 *
 * docs/wheel.md has a picture, and explains the words that these files use.
 */
#ifndef TICKWHEEL_WHEEL_LAYOUT_H
#define TICKWHEEL_WHEEL_LAYOUT_H

#include <tickwheel/wheel.h>

#ifdef TW_SMALL_WHEEL
/* Laps of 8 slots, and no lanes, which are of no use to a machine without a cache. */
enum { LEVELS = 21, LAP_BITS = 3, LEVEL_0_LANE_BITS = 0, HASHED_LANE_BITS = 0 };
#else
enum { LEVELS = 8, LAP_BITS = 8, LEVEL_0_LANE_BITS = 2, HASHED_LANE_BITS = 3 };
#endif

enum {
    SLOTS = 2 << LAP_BITS, /* on each level */
    WORD_BITS = 64,
    MARK_WORDS = (SLOTS + WORD_BITS - 1) / WORD_BITS,

    LEVEL_0_LANES = 1 << LEVEL_0_LANE_BITS,
    HASHED_LANES = 1 << HASHED_LANE_BITS,
    HASHED_LEVELS = 2,                         /* levels 1 and 2, where a hash picks the lane */
    PLAIN_LEVELS = LEVELS - 1 - HASHED_LEVELS, /* those above, where a slot is one list */

    SLOT_LISTS = SLOTS * (LEVEL_0_LANES + HASHED_LEVELS * HASHED_LANES + PLAIN_LEVELS),

    CLEARING_LISTS = 2 * HASHED_LANES,

    LOW_LEVELS = 2 /* levels 0 and 1, where nearly all entries are inserted */
};

_Static_assert(64 <= (LEVELS * LAP_BITS) + 1, "the top level's two laps must reach every deadline");

static inline unsigned slot_shift(unsigned level)
{
    return level * LAP_BITS;
}

static inline uint64_t slot_width(unsigned level)
{
    return UINT64_C(1) << slot_shift(level);
}

/* How many bits of a hash pick the lane, on a level above 0. */
static inline unsigned lane_bits(unsigned level)
{
    return level <= HASHED_LEVELS ? HASHED_LANE_BITS : 0;
}

/* Whether `deadline`, which is not before `time`, lies within a level's two laps. */
static inline bool level_reaches(unsigned level, uint64_t time, uint64_t deadline)
{
    const uint64_t lap = slot_width(level + 1);
    const uint64_t lap_start = time - time % lap;

    return deadline - lap_start < 2 * lap;
}

/* The first deadline that a level does not reach, or TW_NEVER. */
static inline uint64_t level_ends(unsigned level, uint64_t time)
{
    const uint64_t lap = slot_width(level + 1);
    const uint64_t end = time - time % lap + 2 * lap;

    return end > time ? end : TW_NEVER;
}

/* The first level, from `level` up, that reaches `deadline`. */
static inline unsigned first_level_reaching(unsigned level, uint64_t time, uint64_t deadline)
{
    while (level < LEVELS - 1 && !level_reaches(level, time, deadline))
        level++;
    return level;
}

static inline size_t slot_of(unsigned level, uint64_t deadline)
{
    return (size_t)((deadline >> slot_shift(level)) % SLOTS);
}

/*
 * Where a lane of a slot is among the wheel's lists. A wheel with few entries uses only lane 0 of
 * each slot on level 0, so those lie together, in as few cache lines as can be.
 */
static inline size_t list_index(unsigned level, size_t slot, size_t lane)
{
    const size_t hashed_begin = (size_t)SLOTS * LEVEL_0_LANES;
    const size_t plain_begin = hashed_begin + (size_t)SLOTS * HASHED_LEVELS * HASHED_LANES;

    if (level == 0)
        return lane * SLOTS + slot;
    if (level <= HASHED_LEVELS)
        return hashed_begin + ((size_t)(level - 1) * SLOTS + slot) * HASHED_LANES + lane;
    return plain_begin + (size_t)(level - 1 - HASHED_LEVELS) * SLOTS + slot;
}

/*
 * Above level 0, equal deadlines must share a lane, to keep their order. Their low bits would do
 * for that, but round deadlines would all collide; multiplying by 2^32 / phi mixes them into the
 * top bits, which are then the lane.
 */
static inline size_t upper_lane(unsigned level, uint64_t deadline)
{
    const uint32_t hash = (uint32_t)deadline * UINT32_C(0x9e3779b9);

    return (size_t)((uint64_t)hash >> (32 - lane_bits(level)));
}

/* The first tick of the slot that holds `tick`. */
static inline uint64_t slot_start(unsigned level, uint64_t tick)
{
    return tick - tick % slot_width(level);
}

static inline uint64_t slot_last_tick(unsigned level, uint64_t tick)
{
    return tick | (slot_width(level) - 1);
}

/*
 * The tick on which the upper slot that holds `tick` may begin to drain. That is one slot's width
 * before the slot starts: from then on, the level below reaches all of its deadlines.
 */
static inline uint64_t slot_opens(unsigned level, uint64_t tick)
{
    return slot_start(level, tick) - slot_width(level);
}

/*
 * The tick before which the upper slot that holds `tick` is meant to have drained. The first of the
 * slots that it drains into opens then, and can pace its own drain only if it has all its entries.
 */
static inline uint64_t slot_closes(unsigned level, uint64_t tick)
{
    return slot_start(level, tick) - slot_width(level - 1);
}

#endif
