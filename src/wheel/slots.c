/* The rare half of filing: distant deadlines, and a slot's first entry and its last. */
#include "slots.h"

enum { WORDS = SLOTS / WORD_BITS };

static uint64_t slot_bit(unsigned slot)
{
    return UINT64_C(1) << (slot % WORD_BITS);
}

/* The first occupied slot from `from` on, going round the level once; SLOTS if there is none. */
static unsigned next_occupied_slot(const wheel_level *level, unsigned from)
{
    unsigned word = from / WORD_BITS;
    uint64_t bits = level->occupied_slots[word] & ~(slot_bit(from) - 1);

    /* The last turn looks at the first word again, for the slots before `from`. */
    for (unsigned turn = 0; bits == 0; turn++) {
        if (turn == WORDS)
            return SLOTS;
        word = (word + 1) % WORDS;
        bits = level->occupied_slots[word];
    }

    /* Counting zeros is undefined for 0, which the loop has ruled out. */
    return word * WORD_BITS + (unsigned)__builtin_ctzll(bits);
}

void tw_slot_set_wake(tw_wheel *wheel, unsigned level_index, uint64_t wake)
{
    uint64_t earliest = TW_NEVER;

    wheel->levels[level_index].wake = wake;
    for (unsigned i = 0; i < LEVELS; i++) {
        if (wheel->levels[i].wake < earliest)
            earliest = wheel->levels[i].wake;
    }
    wheel->wake = earliest;
}

void tw_slot_occupy(tw_wheel *wheel, unsigned level_index, unsigned slot)
{
    wheel_level *const level = &wheel->levels[level_index];
    const uint64_t opens = slot_opens(level_index, slot, wheel->cursor);

    level->occupied_slots[slot / WORD_BITS] |= slot_bit(slot);
    if (opens < level->wake) {
        level->first_slot = slot;
        level->wake = opens;
    }
    if (opens < wheel->wake)
        wheel->wake = opens;
}

void tw_slot_file(tw_wheel *wheel, tw_entry *entry, list_end end)
{
    file_on_level(wheel, lowest_level_reaching(wheel->cursor, entry->deadline), entry, end);
}

static void vacate_slot(tw_wheel *wheel, unsigned level_index, unsigned slot)
{
    wheel_level *const level = &wheel->levels[level_index];
    uint64_t wake = TW_NEVER;

    level->occupied_slots[slot / WORD_BITS] &= ~slot_bit(slot);
    level->filed[slot] = 0;
    if (slot != level->first_slot)
        return;

    level->moves_owed = 0;
    level->first_slot = next_occupied_slot(level, slot);
    if (level->first_slot != SLOTS)
        wake = slot_opens(level_index, level->first_slot, wheel->cursor);
    tw_slot_set_wake(wheel, level_index, wake);
}

void tw_slot_list_emptied(tw_wheel *wheel, const tw_link *list)
{
    assert(list >= wheel->lists && list < wheel->lists + LISTS &&
           "the entry is pending on another wheel");

    unsigned index = (unsigned)(list - wheel->lists);
    unsigned level = 0;

    if (index >= SLOT_LISTS)
        return;
    while (index >= lists_on(level))
        index -= lists_on(level++);

    const unsigned slot = index >> lane_bits(level);
    const unsigned lane = index - (slot << lane_bits(level));

    if (occupied_lanes(list - lane, level) == 0)
        vacate_slot(wheel, level, slot);
}

void tw_slot_reset_all(tw_wheel *wheel)
{
    for (unsigned i = 0; i < LEVELS; i++) {
        wheel_level *const level = &wheel->levels[i];

        level->first_slot = SLOTS;
        level->wake = TW_NEVER;
        level->moves_owed = 0;
        for (unsigned word = 0; word < WORDS; word++)
            level->occupied_slots[word] = 0;
        for (unsigned slot = 0; slot < SLOTS; slot++)
            level->filed[slot] = 0;
    }
    wheel->wake = TW_NEVER;
}
