/*
 * Moving time. The cursor steps from one tick that has work to the next, so a jump does exactly
 * what going tick by tick would, and pays nothing for the ticks in between.
 */
#include "slots.h"

static void expire_lane(tw_wheel *wheel, const tw_link *list, tw_expire_fn expire, void *context)
{
    /* The head is read afresh each time, because a callback may take any entry away. */
    while (wheel->budget > 0 && !list_empty(list)) {
        tw_entry *const entry = entry_of(list->next);

        count_one_fewer(wheel);
        unfile_entry(wheel, entry);
        wheel->budget--;
        expire(entry, context);
    }
}

static void expire_slot(tw_wheel *wheel, tw_expire_fn expire, void *context)
{
    const tw_link *const lanes = &wheel->lists[first_lane(0, wheel->levels[0].first_slot)];

    for (unsigned lane = 0; lane < LEVEL_0_LANES; lane++)
        __builtin_prefetch(lanes[lane].next, 1);
    for (unsigned lane = 0; lane < LEVEL_0_LANES; lane++)
        expire_lane(wheel, &lanes[lane], expire, context);
}

/* Does the earliest piece of work. On any one tick, expiries go before moves, which can wait. */
static void step(tw_wheel *wheel, tw_expire_fn expire, void *context)
{
    unsigned level = 0;

    move_cursor(wheel, wheel->wake);
    while (wheel->levels[level].wake != wheel->cursor)
        level++;

    if (level == 0)
        expire_slot(wheel, expire, context);
    else
        tw_slot_drain(wheel, level);
}

/* The deferred entries are all due now, so they share a list and move as one. */
static void file_deferred(tw_wheel *wheel)
{
    tw_link *const deferred = &wheel->lists[DEFERRED_LIST];

    if (list_empty(deferred))
        return;

    const unsigned level = lowest_level_reaching(wheel->cursor, wheel->now);

    list_splice(list_for(wheel, level, wheel->now, AT_TAIL), deferred);
    count_filed(wheel, level, wheel->now, wheel->count);
}

OUT_OF_LINE static bool catch_up(tw_wheel *wheel, size_t budget, tw_expire_fn expire, void *context)
{
    wheel->advancing = true;
    wheel->budget = budget == 0 ? UINT64_MAX : budget;
    while (wheel->wake <= wheel->now && wheel->budget > 0)
        step(wheel, expire, context);
    wheel->advancing = false;

    const bool finished = wheel->wake > wheel->now;

    if (finished)
        move_cursor(wheel, wheel->now);
    file_deferred(wheel);
    return finished;
}

bool tw_wheel_advance(tw_wheel *wheel, uint64_t now, size_t budget, tw_expire_fn expire,
                      void *context)
{
    assert(!wheel->advancing && "advances do not nest");

    if (now > wheel->now)
        move_now(wheel, now);
    if (wheel->wake <= wheel->now)
        return catch_up(wheel, budget, expire, context);

    move_cursor(wheel, wheel->now);
    return true;
}

void tw_wheel_break(tw_wheel *wheel)
{
    wheel->budget = 0;
}
