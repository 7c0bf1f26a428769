/*
 * Moving time. The cursor steps from one tick that has something due to the next, so a jump expires
 * exactly what going tick by tick would, and pays nothing for the ticks in between.
 */
#include "drain.h"
#include "private.h"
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
    const uint64_t tick = wheel->cursor;
    const tw_link *const lanes = lanes_at(wheel, 0, tick);

    for (unsigned lane = 0; lane < LEVEL_0_LANES; lane++)
        prefetch_for_write(lanes[lane].next);
    for (unsigned lane = 0; lane < LEVEL_0_LANES; lane++)
        expire_lane(wheel, &lanes[lane], expire, context);

    /* While moves are owed from an earlier tick, this is not the waking slot, and nothing has
     * noticed that it is empty. */
    if (wheel->levels[0].due == tick && occupied_lanes(lanes, 0) == 0)
        tw__level_drop_first_slot(wheel, 0);
}

/* Of levels that are due on the same tick, this is the highest: it has the oldest entries. */
static unsigned level_that_is_due_first(const tw_wheel *wheel)
{
    unsigned first = 0;

    for (unsigned level = 1; level < wheel->levels_in_use; level++) {
        if (wheel->levels[level].due <= wheel->levels[first].due)
            first = level;
    }
    return first;
}

/* Brings the cursor as near to `now` as it may be. Returns the level that is due first. */
static unsigned catch_cursor_up(tw_wheel *wheel)
{
    const unsigned level = level_that_is_due_first(wheel);
    const uint64_t due = wheel->levels[level].due;

    move_cursor(wheel, due < wheel->now ? due : wheel->now);
    return level;
}

/*
 * What is due goes first, in order: expiries, and the moves of an upper slot that may hold an entry
 * to expire. Other moves can wait. Each level's `wake` remembers where its drain has got to, so the
 * batches that it owes are done afterwards, in the sizes in which they were planned.
 */
static void do_most_urgent_work(tw_wheel *wheel, tw_expire_fn expire, void *context)
{
    const unsigned level = catch_cursor_up(wheel);

    if (wheel->levels[level].due > wheel->now)
        tw__level_drain_batch(wheel, wheel->waking_level);
    else if (level > 0)
        tw__level_drain_rest(wheel, level);
    else
        expire_slot(wheel, expire, context);
}

/* The deferred entries are all due now, so they share a list and move as one. */
static void file_deferred(tw_wheel *wheel)
{
    tw_link *const deferred = &wheel->lists[DEFERRED_LIST];
    const unsigned level = first_level_reaching(0, wheel->cursor, wheel->now);

    list_splice(list_for(wheel, level, wheel->now, AT_TAIL), deferred);
    note_filed(wheel, level, wheel->now);
}

OUT_OF_LINE static bool work_through_budget(tw_wheel *wheel, size_t budget, tw_expire_fn expire,
                                            tw__refill_fn refill, void *context)
{
    wheel->advancing = true;
    wheel->budget = budget == 0 ? UINT64_MAX : budget;
    while (wheel->wake <= wheel->now) {
        if (wheel->budget == 0 && refill != NULL)
            wheel->budget = refill(context);
        if (wheel->budget == 0)
            break;
        do_most_urgent_work(wheel, expire, context);
    }
    wheel->advancing = false;

    const bool finished = wheel->wake > wheel->now;

    if (finished)
        move_cursor(wheel, wheel->now);
    else
        catch_cursor_up(wheel);
    if (!list_empty(&wheel->lists[DEFERRED_LIST]))
        file_deferred(wheel);
    return finished;
}

bool tw__wheel_advance_refilling(tw_wheel *wheel, uint64_t now, size_t budget, tw_expire_fn expire,
                                 tw__refill_fn refill, void *context)
{
    assert(!wheel->advancing && "advances do not nest");

    if (now > wheel->now)
        move_now(wheel, now);
    if (wheel->wake <= wheel->now)
        return work_through_budget(wheel, budget, expire, refill, context);

    move_cursor(wheel, wheel->now);
    return true;
}

bool tw_wheel_advance(tw_wheel *wheel, uint64_t now, size_t budget, tw_expire_fn expire,
                      void *context)
{
    return tw__wheel_advance_refilling(wheel, now, budget, expire, NULL, context);
}

void tw__wheel_set_time(tw_wheel *wheel, uint64_t now)
{
    assert(!wheel->advancing);

    if (now > wheel->now)
        move_now(wheel, now);
    catch_cursor_up(wheel);
}

uint64_t tw__wheel_budget_left(const tw_wheel *wheel)
{
    return wheel->budget;
}

void tw_wheel_break(tw_wheel *wheel)
{
    wheel->budget = 0;
}
