/* Putting entries into slots, and knowing which slot comes first. */
#ifndef TICKWHEEL_WHEEL_SLOTS_H
#define TICKWHEEL_WHEEL_SLOTS_H

#include "state.h"

/* Leaves every level with no slot that is marked or ready. */
void tw__slots_init(tw_wheel *wheel);

/* Makes all of levels 0 and 1 ready. Call it only once. */
OUT_OF_LINE void tw__slots_init_low_levels(tw_wheel *wheel);

/* Inserts an entry on the lowest level that reaches its deadline. */
void tw__slots_insert(tw_wheel *wheel, tw_entry *entry, list_end end);

/* The same, but no lower than `level`. */
OUT_OF_LINE void tw__slots_insert_from(tw_wheel *wheel, unsigned level, tw_entry *entry,
                                       list_end end);

/* The same, given a level that reaches the deadline. */
void tw__slots_insert_on(tw_wheel *wheel, unsigned level, tw_entry *entry, list_end end);

/* The list to which an entry with this deadline is appended. */
tw_link *tw__slots_tail_list(tw_wheel *wheel, unsigned level, uint64_t deadline);

/* The `due` of the first marked slot from the one that holds `tick` on, going round the level. */
uint64_t tw__slots_next_due(tw_wheel *wheel, unsigned level, uint64_t tick);

/* Takes the mark off a level's first slot, which must be empty. */
void tw__slots_drop_first(tw_wheel *wheel, unsigned level);

/* Takes the mark off the marked slot that holds `tick`, if it is empty. Returns true if it was. */
bool tw__slots_drop_if_empty(tw_wheel *wheel, unsigned level, uint64_t tick);

/* Finds the earliest `due` and `wake` of the upper levels. Call it after changing either. */
void tw__slots_survey(tw_wheel *wheel);

/*
 * The tick on which a slot that has entries next needs attention, or TW_NEVER. Nobody should wake
 * for a slot that cancels have emptied, so this takes the marks off those that come first.
 */
uint64_t tw__slots_next_wake(tw_wheel *wheel);

/*
 * drain.c: moves all of the upper slot that is due first, if that may hold an entry to expire now.
 * If none may, it does the batch that is planned first, and plans the next. Each move is paid for
 * from the budget.
 */
OUT_OF_LINE void tw__wheel_drain(tw_wheel *wheel);

#endif
