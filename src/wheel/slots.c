/* The rare half of filing: distant deadlines, and keeping track of the slot that comes first. */
#include "slots.h"

void tw__wheel_file_from(tw_wheel *wheel, unsigned level, tw_entry *entry, list_end end)
{
    file_on_level(wheel, first_level_reaching(level, wheel->cursor, entry->deadline), entry, end);
}

static void wake_for_level(tw_wheel *wheel, unsigned level_index)
{
    const wheel_level *const level = &wheel->levels[level_index];

    wheel->wake = level->wake;
    wheel->waking_level = level_index;
    wheel->waking_lanes = lanes_at(wheel, level_index, level->due);
}

static void wake_for_nothing(tw_wheel *wheel)
{
    wheel->wake = TW_NEVER;
    wheel->waking_level = 0;
    wheel->waking_lanes = NULL;
}

void tw__level_due_sooner(tw_wheel *wheel, unsigned level_index, uint64_t deadline)
{
    wheel_level *const level = &wheel->levels[level_index];
    const bool is_in_first_slot =
        level->due != TW_NEVER && deadline >= slot_start(level_index, level->due);

    level->due = deadline;
    if (is_in_first_slot)
        return;

    level->wake = slot_opens(level_index, deadline);
    level->moves_owed = 0;
    if (level_index >= wheel->levels_in_use)
        wheel->levels_in_use = level_index + 1;
    if (level->wake < wheel->wake)
        wake_for_level(wheel, level_index);
}

/* The first marked slot from `from` on, going round the level once; SLOTS if there is none. */
static unsigned next_marked_slot(const wheel_level *level, unsigned from)
{
    unsigned word = from / WORD_BITS;
    uint64_t bits = level->marks[word] & ~(mark_bit(from) - 1);

    /* The last turn looks at the first word again, for the slots before `from`. */
    for (unsigned turn = 0; bits == 0; turn++) {
        if (turn == MARK_WORDS)
            return SLOTS;
        word = (word + 1) % MARK_WORDS;
        bits = level->marks[word];
    }
    return word * WORD_BITS + lowest_set_bit(bits);
}

static void forget_upper_slot(upper_slots *slots, unsigned slot)
{
    slots->earliest[slot] = TW_NEVER;
    slots->filed[slot] = 0;
}

void tw__level_drop_first_slot(tw_wheel *wheel, unsigned level_index)
{
    wheel_level *const level = &wheel->levels[level_index];
    const unsigned slot = slot_of(level_index, level->due);

    level->marks[slot / WORD_BITS] &= ~mark_bit(slot);
    level->moves_owed = 0;
    if (level_index > 0)
        forget_upper_slot(slots_above_0(wheel, level_index), slot);

    const unsigned next = next_marked_slot(level, slot);

    if (next == SLOTS) {
        level->due = TW_NEVER;
        level->wake = TW_NEVER;
        while (wheel->levels_in_use > 1 && wheel->levels[wheel->levels_in_use - 1].due == TW_NEVER)
            wheel->levels_in_use--;
        return;
    }
    if (level_index > 0)
        level->due = slots_above_0(wheel, level_index)->earliest[next];
    else
        level->due += (next - slot) % SLOTS;
    level->wake = slot_opens(level_index, level->due);
}

static unsigned level_that_wakes_first(const tw_wheel *wheel)
{
    unsigned first = 0;

    for (unsigned level = 1; level < wheel->levels_in_use; level++) {
        if (wheel->levels[level].wake < wheel->levels[first].wake)
            first = level;
    }
    return first;
}

void tw__wheel_find_wake(tw_wheel *wheel)
{
    for (;;) {
        const unsigned level = level_that_wakes_first(wheel);

        if (wheel->levels[level].wake == TW_NEVER) {
            wake_for_nothing(wheel);
            return;
        }
        wake_for_level(wheel, level);
        if (occupied_lanes(wheel->waking_lanes, level) != 0)
            return;
        tw__level_drop_first_slot(wheel, level);
    }
}

void tw__wheel_unmark_all(tw_wheel *wheel)
{
    for (unsigned i = 0; i < LEVELS; i++) {
        wheel_level *const level = &wheel->levels[i];

        level->due = TW_NEVER;
        level->wake = TW_NEVER;
        level->moves_owed = 0;
        for (unsigned word = 0; word < MARK_WORDS; word++)
            level->marks[word] = 0;
        for (unsigned slot = 0; slot < SLOTS && i > 0; slot++)
            forget_upper_slot(slots_above_0(wheel, i), slot);
    }
    wheel->levels_in_use = 1;
    wake_for_nothing(wheel);
}
