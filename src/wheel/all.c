/* The calls that go through every entry: listing, clearing, and turning time back. */
#include "gap.h"
#include "private.h"

size_t tw_wheel_each(tw_wheel *wheel, tw_expire_fn each, void *context)
{
    size_t left = wheel->count;

    close_gap(wheel);
    for (const tw_link *list = wheel->lists; left > 0; list++) {
        for (tw_link *link = list->next; link != list; link = link->next) {
            prefetch_for_write(link->next);
            each(entry_of(link), context);
            left--;
        }
    }
    return wheel->count;
}

/*
 * Deals all the wheel's lists out among the clearing lists. Those are then emptied side by side
 * from both ends, so that their cache misses overlap.
 */
static void gather_for_clearing(tw_wheel *wheel)
{
    tw_link *const clearing = &wheel->lists[FIRST_CLEARING_LIST];
    unsigned turn = 0;

    for (tw_link *list = wheel->lists; list < clearing; list++) {
        if (!list_empty(list))
            list_splice(&clearing[turn++ % CLEARING_LISTS], list);
    }
    tw__wheel_unmark_all(wheel);
}

/* Hands back the entry at one end of a list. Returns false if the list was empty. */
static bool clear_one(tw_wheel *wheel, const tw_link *list, list_end end, tw_expire_fn each,
                      void *context)
{
    if (list_empty(list))
        return false;

    tw_entry *const entry = entry_of(end == AT_HEAD ? list->next : list->prev);

    /* The entry that takes its place loads while the other lists take their turns. */
    prefetch_for_write(end == AT_HEAD ? entry->link.next : entry->link.prev);
    tw_wheel_cancel(wheel, entry);
    if (each != NULL)
        each(entry, context);
    return true;
}

void tw_wheel_clear(tw_wheel *wheel, tw_expire_fn each, void *context)
{
    const tw_link *const clearing = &wheel->lists[FIRST_CLEARING_LIST];
    bool cleared_some;

    /* Gather first, so that an entry which `each` starts again is not handed back twice. */
    gather_for_clearing(wheel);
    wheel->clearing = true;
    do {
        cleared_some = false;
        for (unsigned i = 0; i < CLEARING_LISTS; i++) {
            cleared_some |= clear_one(wheel, &clearing[i], AT_HEAD, each, context);
            cleared_some |= clear_one(wheel, &clearing[i], AT_TAIL, each, context);
        }
    } while (cleared_some);
    wheel->clearing = false;
}

static void append_to_list(tw_entry *entry, void *list)
{
    list_append(list, &entry->link);
}

void tw__wheel_rewind(tw_wheel *wheel, uint64_t now, tw__deadline_fn deadline_of, void *context)
{
    tw_link in_order;

    /* Running to the end of time empties every slot, and sorts the entries on the way. */
    list_init(&in_order);
    tw_wheel_advance(wheel, TW_NEVER, 0, append_to_list, &in_order);
    wheel->level_0_lanes_end = 0;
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
