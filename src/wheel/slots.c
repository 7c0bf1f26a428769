#include "slots.h"

static uint64_t mark_bit(size_t slot)
{
    return UINT64_C(1) << (slot % WORD_BITS);
}

static void mark_slot(wheel_level *level, size_t slot)
{
    level->marks[slot / WORD_BITS] |= mark_bit(slot);
}

/*
 * The first marked slot from `from` on, going round the level once; SLOTS if there is none. It
 * looks at every word rather than stop at the first with a mark, which could not be predicted.
 */
static inline size_t next_marked_slot(const uint64_t *marks, size_t from)
{
    const size_t first_word = from / WORD_BITS;
    const uint64_t rest_of_word = marks[first_word] >> (from % WORD_BITS);
    unsigned words = 0; /* a bit for each word that has a mark */

    if (rest_of_word != 0)
        return from + lowest_set_bit(rest_of_word);
    for (size_t word = MARK_WORDS; word-- > 0;)
        words = 2 * words + (marks[word] != 0);
    if (words == 0)
        return SLOTS;

    /* With the bits twice over, a shift brings the words that follow to the bottom. */
    const unsigned following = (words << MARK_WORDS | words) >> (first_word + 1);
    const size_t word = (first_word + 1 + lowest_set_bit(following)) % MARK_WORDS;

    return word * WORD_BITS + lowest_set_bit(marks[word]);
}

uint64_t tw__slots_next_due(tw_wheel *wheel, unsigned level, uint64_t tick)
{
    const size_t slot = next_marked_slot(wheel->levels[level].marks, slot_of(level, tick));
    const uint64_t first = wheel->levels[level].due;

    if (slot == SLOTS)
        return TW_NEVER;
    return level == 0 ? first + (slot - first) % SLOTS : plan_of(wheel, level)->earliest[slot];
}

void tw__slots_survey(tw_wheel *wheel)
{
    unsigned due_level = 1;
    unsigned waking_level = 1;

    for (unsigned level = 2; level <= wheel->top_level; level++) {
        if (wheel->levels[level].due <= wheel->levels[due_level].due)
            due_level = level;
        if (wheel->levels[level].wake < wheel->levels[waking_level].wake)
            waking_level = level;
    }
    wheel->due_level = due_level;
    wheel->waking_level = waking_level;
    wheel->upper_due = wheel->levels[due_level].due;
    wheel->upper_wake = wheel->levels[waking_level].wake;
}

/* Makes the slot that holds `due` a level's first, with all of its drain still to do. */
static void set_first_upper_slot(tw_wheel *wheel, unsigned level, uint64_t due)
{
    wheel->levels[level].due = due;
    wheel->levels[level].wake = due == TW_NEVER ? TW_NEVER : slot_opens(level, due);
    wheel->levels[level].moves_owed = 0;
}

static void forget_upper_slot(drain_plan *plan, size_t slot)
{
    plan->earliest[slot] = TW_NEVER;
    plan->inserted[slot] = 0;
}

static inline void unmark_slot(tw_wheel *wheel, unsigned level, size_t slot)
{
    wheel->levels[level].marks[slot / WORD_BITS] &= ~mark_bit(slot);
    if (level > 0)
        forget_upper_slot(plan_of(wheel, level), slot);
}

void tw__slots_drop_first(tw_wheel *wheel, unsigned level)
{
    const uint64_t due = wheel->levels[level].due;

    unmark_slot(wheel, level, slot_of(level, due));
    if (level == 0) {
        wheel->levels[0].due = tw__slots_next_due(wheel, 0, due);
        return;
    }

    set_first_upper_slot(wheel, level, tw__slots_next_due(wheel, level, due));
    while (wheel->top_level > 1 && wheel->levels[wheel->top_level].due == TW_NEVER)
        wheel->top_level--;
    tw__slots_survey(wheel);
}

tw_link *tw__slots_tail_list(tw_wheel *wheel, unsigned level, uint64_t deadline)
{
    tw_link *const lane_0 = lane_at(wheel, level, deadline, 0);

    return level == 0 ? lane_0 : lane_0 + upper_lane(level, deadline);
}

bool tw__slots_drop_if_empty(tw_wheel *wheel, unsigned level, uint64_t tick)
{
    /* The entry that is due on `tick` is usually still there, so look in its lane first. */
    if (!list_empty(tw__slots_tail_list(wheel, level, tick)))
        return false;
    for (unsigned lane = 0; lane < lanes_at(wheel, level, tick); lane++) {
        if (!list_empty(lane_at(wheel, level, tick, lane)))
            return false;
    }

    if (slot_of(level, tick) == slot_of(level, wheel->levels[level].due))
        tw__slots_drop_first(wheel, level);
    else
        unmark_slot(wheel, level, slot_of(level, tick));
    return true;
}

uint64_t tw__slots_next_wake(tw_wheel *wheel)
{
    while (first_marked_wake(wheel) != TW_NEVER) {
        const unsigned level = wheel->levels[0].due <= wheel->upper_wake ? 0 : wheel->waking_level;

        if (!tw__slots_drop_if_empty(wheel, level, wheel->levels[level].due))
            break;
    }
    return first_marked_wake(wheel);
}

void tw__slots_init(tw_wheel *wheel)
{
    for (unsigned level = 0; level < LEVELS; level++) {
        set_first_upper_slot(wheel, level, TW_NEVER);
        for (size_t word = 0; word < MARK_WORDS; word++)
            wheel->levels[level].marks[word] = 0;
        for (size_t slot = 0; level < LOW_LEVELS && slot < SLOTS; slot++)
            wheel->is_ready[level][slot] = false;
    }
    wheel->low_levels_are_ready = false;
    forget_level_0_lanes(wheel);
    wheel->top_level = 1;
    tw__slots_survey(wheel);
}

/*
 * Whether a slot has been initialised. A higher slot is initialised each time it gets its mark. On
 * the low levels that would happen too often, and could not be predicted.
 */
static bool slot_is_ready(const tw_wheel *wheel, unsigned level, size_t slot)
{
    if (level < LOW_LEVELS)
        return wheel->is_ready[level][slot];
    return (wheel->levels[level].marks[slot / WORD_BITS] & mark_bit(slot)) != 0;
}

static void make_slot_ready(tw_wheel *wheel, unsigned level, size_t slot)
{
    if (slot_is_ready(wheel, level, slot))
        return;
    if (level < LOW_LEVELS)
        wheel->is_ready[level][slot] = true;
    if (level > 0)
        forget_upper_slot(plan_of(wheel, level), slot);
    lists_init(&wheel->lists[list_index(level, slot, 0)], level == 0 ? 1 : 1U << lane_bits(level));
}

void tw__slots_init_low_levels(tw_wheel *wheel)
{
    for (unsigned level = 0; level < LOW_LEVELS; level++) {
        for (size_t slot = 0; slot < SLOTS; slot++)
            make_slot_ready(wheel, level, slot);
    }
    lists_init(&wheel->lists[list_index(0, 0, 1)], (size_t)SLOTS * (LEVEL_0_LANES - 1));
    wheel->low_levels_are_ready = true;
}

/*
 * A wheel with this many entries will use most of levels 0 and 1. Left to its first drains, their
 * page faults would all fall on a few ticks.
 */
static bool should_init_low_levels(const tw_wheel *wheel)
{
    enum { MANY_ENTRIES = 64 };

    return !wheel->low_levels_are_ready && wheel->count >= MANY_ENTRIES;
}

/* Records that a level above 0 has a deadline which is before its `due`. */
OUT_OF_LINE static void note_due_sooner(tw_wheel *wheel, unsigned level, uint64_t deadline)
{
    const uint64_t due = wheel->levels[level].due;
    const bool is_in_first_slot = due != TW_NEVER && deadline >= slot_start(level, due);

    if (is_in_first_slot)
        wheel->levels[level].due = deadline;
    else
        set_first_upper_slot(wheel, level, deadline);
    if (level > wheel->top_level)
        wheel->top_level = level;
    tw__slots_survey(wheel);
}

static inline void note_inserted(tw_wheel *wheel, unsigned level, uint64_t deadline)
{
    const size_t slot = slot_of(level, deadline);

    if (level == 0) {
        mark_slot(&wheel->levels[0], slot);
        wheel->levels[0].due = smaller_of(wheel->levels[0].due, deadline);
        return;
    }

    drain_plan *const plan = plan_of(wheel, level);

    /* Most deadlines are not their slot's earliest, and then the slot has its mark already. */
    plan->inserted[slot]++;
    if (deadline >= plan->earliest[slot])
        return;
    plan->earliest[slot] = deadline;
    mark_slot(&wheel->levels[level], slot);
    if (deadline < wheel->levels[level].due)
        note_due_sooner(wheel, level, deadline);
}

static inline void insert_in_ready_slot(tw_wheel *wheel, unsigned level, tw_entry *entry,
                                        list_end end)
{
    const uint64_t deadline = entry->deadline;
    tw_link *list = tw__slots_tail_list(wheel, level, deadline);

    if (end == AT_TAIL) {
        list_append(list, &entry->link);
    } else {
        if (level == 0 && lanes_at(wheel, 0, deadline) > 1)
            list = lane_at(wheel, 0, deadline, wheel->head_lane);
        list_insert(&entry->link, list, list->next);
    }
    note_inserted(wheel, level, deadline);
}

OUT_OF_LINE static void init_and_insert(tw_wheel *wheel, unsigned level, tw_entry *entry,
                                        list_end end)
{
    if (should_init_low_levels(wheel))
        tw__slots_init_low_levels(wheel);
    make_slot_ready(wheel, level, slot_of(level, entry->deadline));
    insert_in_ready_slot(wheel, level, entry, end);
}

void tw__slots_insert_on(tw_wheel *wheel, unsigned level, tw_entry *entry, list_end end)
{
    const bool is_ready = slot_is_ready(wheel, level, slot_of(level, entry->deadline));

    if (LIKELY(is_ready) && (level < LOW_LEVELS || !should_init_low_levels(wheel)))
        insert_in_ready_slot(wheel, level, entry, end);
    else
        init_and_insert(wheel, level, entry, end);
}

FLATTENED void tw__slots_insert_from(tw_wheel *wheel, unsigned level, tw_entry *entry, list_end end)
{
    level = first_level_reaching(level, wheel->cursor, entry->deadline);

    /* Level 2 has most of the distant deadlines. In a copy of its own, its shifts are constants. */
    if (level == 2)
        tw__slots_insert_on(wheel, 2, entry, end);
    else
        tw__slots_insert_on(wheel, level, entry, end);
}

/* The two busiest levels are spelled out, so that their shifts and offsets are constants. */
void tw__slots_insert(tw_wheel *wheel, tw_entry *entry, list_end end)
{
    assert(entry->deadline >= wheel->cursor && entry->deadline != TW_NEVER);

    if (level_reaches(0, wheel->cursor, entry->deadline))
        tw__slots_insert_on(wheel, 0, entry, end);
    else if (level_reaches(1, wheel->cursor, entry->deadline))
        tw__slots_insert_on(wheel, 1, entry, end);
    else
        tw__slots_insert_from(wheel, 2, entry, end);
}
