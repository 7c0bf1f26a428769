/*
 * What src/wheel/state.h says of a wheel, checked the slow and obvious way.
 *
 * Only the marked slots are walked. An entry in any other is missing from the total.
 */
#include "invariants.h"

#include "../../src/wheel/state.h"

typedef struct {
    const tw_wheel *wheel;
    size_t entries; /* seen so far */
    const char *broken;
} inspection;

#define require(condition) note_if_broken(check, condition, #condition)

static bool note_if_broken(inspection *check, bool holds, const char *condition)
{
    if (!holds && check->broken == NULL)
        check->broken = condition;
    return holds;
}

typedef struct {
    size_t entries;
    uint64_t earliest;
    uint64_t latest;
} contents;

/* Follows each list all the way round. */
static contents walk_lists(inspection *check, const tw_link *lists, size_t count)
{
    contents found = {.earliest = TW_NEVER};

    for (const tw_link *head = lists; head < lists + count; head++) {
        const tw_link *link = head;

        while (require(link->next != NULL && link->next->prev == link) && link->next != head &&
               require(++check->entries <= check->wheel->count)) {
            link = link->next;
            found.entries++;
            found.earliest = smaller_of(found.earliest, ((const tw_entry *)link)->deadline);
            found.latest = larger_of(found.latest, ((const tw_entry *)link)->deadline);
        }
    }
    return found;
}

/* Returns the tick before which the slot holds nothing. */
static uint64_t check_level_0_slot(inspection *check, unsigned slot)
{
    const tw_wheel *const wheel = check->wheel;
    const uint64_t tick = wheel->cursor + (slot - wheel->cursor) % SLOTS;
    const unsigned lanes = wheel->low_levels_are_ready ? LEVEL_0_LANES : 1;

    for (unsigned lane = 0; lane < lanes; lane++) {
        const contents found = walk_lists(check, &wheel->lists[list_index(0, slot, lane)], 1);

        if (found.entries == 0)
            continue;
        require(found.earliest == tick && found.latest == tick);
        require(lane == 0 || tick < wheel->level_0_lanes_end);
    }
    return tick;
}

/* Returns the tick before which the slot holds nothing. */
static uint64_t check_upper_slot(inspection *check, unsigned level, unsigned slot)
{
    const drain_plan *const plan = &check->wheel->plans[level - 1];
    const uint64_t earliest = plan->earliest[slot];
    const contents found = walk_lists(check, &check->wheel->lists[list_index(level, slot, 0)],
                                      (size_t)1 << lane_bits(level));

    require(earliest != TW_NEVER && slot_of(level, earliest) == slot);
    require(earliest <= found.earliest && found.latest != TW_NEVER);
    require(plan->inserted[slot] >= found.entries || earliest <= check->wheel->now);
    return earliest;
}

static void check_marked_slots(inspection *check, unsigned level)
{
    const tw_wheel *const wheel = check->wheel;
    const uint64_t *const marks = wheel->levels[level].marks;
    uint64_t due = TW_NEVER;

    for (unsigned slot = 0; slot < SLOTS; slot++) {
        const uint64_t marks_left_in_word = marks[slot / WORD_BITS] >> slot % WORD_BITS;

        if (marks_left_in_word == 0)
            slot |= WORD_BITS - 1;
        if (marks_left_in_word % 2 == 0 ||
            !require(level >= LOW_LEVELS || wheel->is_ready[level][slot]))
            continue;

        const uint64_t tick =
            level == 0 ? check_level_0_slot(check, slot) : check_upper_slot(check, level, slot);

        require(tick >= wheel->cursor);
        require(level == LEVELS - 1 || level_reaches(level, wheel->cursor, tick));
        due = smaller_of(due, tick);
    }
    require(wheel->levels[level].due == due);
}

static void check_drain_plan(inspection *check, unsigned level)
{
    const tw_wheel *const wheel = check->wheel;
    const wheel_level *const upper = &wheel->levels[level];
    const uint64_t due = upper->due;

    if (due == TW_NEVER) {
        require(upper->wake == TW_NEVER && upper->moves_owed == 0);
        return;
    }
    require(level <= wheel->top_level);
    require(upper->wake >= slot_opens(level, due) && upper->wake < slot_closes(level, due));
    require(upper->wake >= wheel->upper_wake);
    require(due > wheel->upper_due || (due == wheel->upper_due && level <= wheel->due_level));
}

static void check_times(inspection *check)
{
    const tw_wheel *const wheel = check->wheel;

    require(wheel->cursor <= wheel->now && wheel->now != TW_NEVER);
    require(wheel->level_0_ends == level_ends(0, wheel->now));
    require(wheel->level_1_ends == level_ends(1, wheel->cursor));
    require(wheel->upper_due == wheel->levels[wheel->due_level].due);
    require(wheel->upper_wake == wheel->levels[wheel->waking_level].wake);
}

static void check_other_lists(inspection *check)
{
    const tw_wheel *const wheel = check->wheel;
    const contents never = walk_lists(check, &wheel->never, 1);
    const contents deferred = walk_lists(check, &wheel->deferred, 1);
    const contents clearing = walk_lists(check, wheel->to_clear, CLEARING_LISTS);

    require(never.earliest == TW_NEVER);
    require(deferred.entries == 0 || wheel->advancing);
    require(deferred.earliest >= wheel->now && deferred.latest <= wheel->now);
    require(clearing.entries == 0 || wheel->clearing);
}

const char *broken_wheel_invariant(const tw_wheel *wheel)
{
    inspection *const check = &(inspection){.wheel = wheel};

    check_times(check);
    for (unsigned level = 0; level < LEVELS; level++)
        check_marked_slots(check, level);
    for (unsigned level = 1; level < LEVELS; level++)
        check_drain_plan(check, level);
    check_other_lists(check);
    require(check->entries == wheel->count);
    return check->broken;
}
