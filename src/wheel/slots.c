/* The rare half of filing: distant deadlines, and deadlines that come before all on their level. */
#include "slots.h"
#include "upper.h"

void tw__wheel_file_from(tw_wheel *wheel, unsigned level, tw_entry *entry, list_end end)
{
    file_on_level(wheel, first_level_reaching(level, wheel->cursor, entry->deadline), entry, end);
}

void tw__upper_due_sooner(tw_wheel *wheel, unsigned level, uint64_t deadline)
{
    const uint64_t due = wheel->levels[level].due;
    const bool is_in_first_slot = due != TW_NEVER && deadline >= slot_start(level, due);

    if (is_in_first_slot)
        wheel->levels[level].due = deadline;
    else
        set_first_upper_slot(wheel, level, deadline);
    if (level > wheel->top_level)
        wheel->top_level = level;
    survey_upper_levels(wheel);
}

void tw__wheel_unmark_all(tw_wheel *wheel)
{
    for (unsigned level = 0; level < LEVELS; level++) {
        for (unsigned word = 0; word < MARK_WORDS; word++)
            wheel->levels[level].marks.words[word] = 0;
    }
    for (unsigned level = 1; level < LEVELS; level++) {
        for (unsigned slot = 0; slot < SLOTS; slot++)
            forget_upper_slot(plan_of(wheel, level), slot);
        set_first_upper_slot(wheel, level, TW_NEVER);
    }
    wheel->levels[0].due = TW_NEVER;
    wheel->level_0_lanes_end = 0;
    wheel->top_level = 1;
    survey_upper_levels(wheel);
}
