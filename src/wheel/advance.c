/*
 * Moving time. The cursor goes from one tick that has something due to the next, so a jump expires
 * exactly what going tick by tick would, and pays nothing for the ticks in between.
 */
#include "private.h"
#include "slots.h"

static void expire_lane(tw_wheel *wheel, tw_link *list, tw_expire_fn expire, void *context)
{
    /* The head is read afresh each time, because a callback may take any entry away. */
    while (!list_empty(list) && wheel->budget > 0) {
        tw_entry *const entry = entry_of(list_take_first(list));

        wheel->count--;
        entry->link.next = NULL;
        wheel->budget--;
        expire(entry, context);
    }
}

/* Expires all of a tick's lanes but lane 0. Returns false if the budget ran out first. */
OUT_OF_LINE static bool expire_higher_lanes(tw_wheel *wheel, uint64_t tick, tw_expire_fn expire,
                                            void *context)
{
    for (unsigned lane = 0; lane < LEVEL_0_LANES; lane++)
        prefetch_for_write(lane_at(wheel, 0, tick, lane)->next);
    for (unsigned lane = LEVEL_0_LANES - 1; lane > 0; lane--)
        expire_lane(wheel, lane_at(wheel, 0, tick, lane), expire, context);
    return wheel->budget > 0;
}

static void expire_first_slot(tw_wheel *wheel, tw_expire_fn expire, void *context)
{
    const uint64_t tick = wheel->levels[0].due;
    tw_link *const lane_0 = lane_at(wheel, 0, tick, 0);

    move_cursor(wheel, tick);
    if (lanes_at(wheel, 0, tick) > 1 && !expire_higher_lanes(wheel, tick, expire, context))
        return;
    expire_lane(wheel, lane_0, expire, context);

    /* If a callback asked for the next wake-up, the slot may have been dropped already. */
    if (list_empty(lane_0) && wheel->levels[0].due == tick)
        tw__slots_drop_first(wheel, 0);
}

/* Brings the cursor as near to `now` as it may be. */
static void catch_cursor_up(tw_wheel *wheel)
{
    move_cursor(wheel, smaller_of(wheel->now, tw__wheel_earliest_expiry(wheel)));
}

/*
 * What is due goes first, in order: expiries, and the moves of an upper slot that may hold an entry
 * to expire. Other moves can wait. Each level's `wake` remembers where its drain has got to, so the
 * batches that it owes are done afterwards, in the sizes in which they were planned.
 *
 * Returns true if no work is left.
 */
static bool spend_budget(tw_wheel *wheel, tw_expire_fn expire, void *context)
{
    do {
        const uint64_t due = wheel->levels[0].due;

        if (due <= wheel->now && due < wheel->upper_due) {
            expire_first_slot(wheel, expire, context);
        } else if (wheel->upper_wake <= wheel->now) {
            catch_cursor_up(wheel);
            tw__wheel_drain(wheel);
        } else {
            return true;
        }
    } while (wheel->budget > 0);
    return tw__slots_next_wake(wheel) > wheel->now;
}

/* The deferred entries are all due now, so they follow the first into its list as one. */
static void insert_deferred(tw_wheel *wheel)
{
    const unsigned level = first_level_reaching(0, wheel->cursor, wheel->now);

    tw__slots_insert_from(wheel, level, entry_of(list_take_first(&wheel->deferred)), AT_TAIL);
    list_splice(tw__slots_tail_list(wheel, level, wheel->now), &wheel->deferred);
}

FLATTENED OUT_OF_LINE static bool work_through_budget(tw_wheel *wheel, size_t budget,
                                                      tw_expire_fn expire, tw__refill_fn refill,
                                                      void *context)
{
    bool finished;

    wheel->advancing = true;
    wheel->budget = budget == 0 ? UINT64_MAX : budget;
    do {
        finished = spend_budget(wheel, expire, context);
        if (!finished && refill != NULL)
            wheel->budget = refill(context);
    } while (!finished && wheel->budget > 0);
    wheel->advancing = false;

    if (finished)
        move_cursor(wheel, wheel->now);
    else
        catch_cursor_up(wheel);
    if (!list_empty(&wheel->deferred))
        insert_deferred(wheel);
    return finished;
}

bool tw__wheel_advance_refilling(tw_wheel *wheel, uint64_t now, size_t budget, tw_expire_fn expire,
                                 tw__refill_fn refill, void *context)
{
    assert(!wheel->advancing && "advances do not nest");

    if (now > wheel->now)
        move_now(wheel, now);
    if (first_marked_wake(wheel) <= wheel->now)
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

    /* An empty slot that time has passed would hold the cursor back. */
    if (first_marked_wake(wheel) <= wheel->now)
        tw__slots_next_wake(wheel);
    catch_cursor_up(wheel);
}

static void append_to_list(tw_entry *entry, void *list)
{
    list_append(list, &entry->link);
}

void tw__wheel_rewind(tw_wheel *wheel, uint64_t now, tw_entry *const *expired, size_t count,
                      tw__deadline_fn deadline_of, void *context)
{
    tw_link in_order;

    list_init(&in_order);
    for (size_t i = 0; i < count; i++)
        list_append(&in_order, &expired[i]->link);

    /* Running to the end of time empties every slot, and sorts the entries on the way. */
    tw_wheel_advance(wheel, TW_NEVER, 0, append_to_list, &in_order);
    forget_level_0_lanes(wheel);
    move_now(wheel, now);
    move_cursor(wheel, wheel->now);

    for (tw_link *link = in_order.next; link != &in_order;) {
        tw_entry *const entry = entry_of(link);

        link = link->next;
        prefetch_for_write(link);
        entry->link.next = NULL;
        tw_wheel_start(wheel, entry, deadline_of(entry, context));
    }
}

uint64_t tw_wheel_next_wake(const tw_wheel *wheel)
{
    /* No wheel is a const object, and no call can tell that a mark has gone from an empty slot. */
    const uint64_t wake = tw__slots_next_wake((tw_wheel *)(uintptr_t)wheel);

    if (wheel->advancing && !list_empty(&wheel->deferred))
        return smaller_of(wake, wheel->now);
    return wake;
}

uint64_t tw__wheel_earliest_wake(const tw_wheel *wheel)
{
    return first_marked_wake(wheel);
}

uint64_t tw__wheel_earliest_expiry(const tw_wheel *wheel)
{
    return smaller_of(wheel->levels[0].due, wheel->upper_due);
}

uint64_t tw__wheel_budget_left(const tw_wheel *wheel)
{
    return wheel->budget;
}

void tw_wheel_break(tw_wheel *wheel)
{
    wheel->budget = 0;
}
