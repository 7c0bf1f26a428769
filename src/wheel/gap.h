/*
 * Taking an entry out of a list without waiting for its neighbours.
 *
 * In a large wheel both neighbours are out of the cache, and the processor cannot even ask for
 * them until the entry itself has arrived. So a cancel or a restart only prefetches them and notes
 * the gap. Until it is closed, they point at an entry that may have been freed.
 *
 * There is at most one gap, never beside a list's head and never on level 0. Filing, splicing,
 * testing for an empty list, previewing and expiring can therefore ignore it. It is closed when
 * another opens, when an entry beside it leaves, and before a drain.
 */
#ifndef TICKWHEEL_WHEEL_GAP_H
#define TICKWHEEL_WHEEL_GAP_H

#include "slots.h"

/* A smaller wheel stays in the cache, and its short lists make these branches hard to predict. */
#ifndef TW__FEWEST_FOR_GAPS
#define TW__FEWEST_FOR_GAPS 32768
#endif

static const size_t FEWEST_FOR_GAPS = TW__FEWEST_FOR_GAPS;

static inline void close_gap(tw_wheel *wheel)
{
    if (wheel->gap.next == NULL)
        return;
    list_remove(&wheel->gap);
    wheel->gap = (tw_link){NULL, NULL};
}

static inline bool is_list_head(const tw_wheel *wheel, const tw_link *link)
{
    return (uintptr_t)link - (uintptr_t)wheel->lists < sizeof wheel->lists;
}

static inline bool may_leave_gap(const tw_wheel *wheel, const tw_entry *entry)
{
    const bool may_be_on_level_0 = entry->deadline < wheel->level_0_ends;

    if (wheel->count < FEWEST_FOR_GAPS || may_be_on_level_0)
        return false;
    return !is_list_head(wheel, entry->link.prev) && !is_list_head(wheel, entry->link.next);
}

/* Like unfile_entry(), for an entry anywhere in its list. */
static inline void withdraw_entry(tw_wheel *wheel, tw_entry *entry)
{
    if (is_beside_gap(wheel, entry))
        close_gap(wheel);

    if (!may_leave_gap(wheel, entry)) {
        unfile_entry(wheel, entry);
        return;
    }

    const tw_link gap = entry->link;

    prefetch_for_write(gap.prev);
    prefetch_for_write(gap.next);
    close_gap(wheel);
    wheel->gap = gap;
    entry->link.next = NULL;
}

#endif
