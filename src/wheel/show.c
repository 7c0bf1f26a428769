/*
 * Showing entries that stay pending: soonest first, or those that are about to expire.
 *
 * A search merges the levels' marked slots, and removes what made it slow: it takes the marks off
 * the empty slots that it meets, and moves each extended entry to the slot for its new deadline. So
 * the next search does not meet them again.
 */
#include "slots.h"

typedef struct {
    tw_wheel *wheel;
    tw_match_fn match;
    void *context;
    uint64_t resume_at[LEVELS]; /* each level's slots before this tick have been searched */
} wheel_search;

/* No deadline is before this tick in a level's next slot to search. TW_NEVER if there is none. */
static uint64_t next_slot_due(const wheel_search *search, unsigned level)
{
    tw_wheel *const wheel = search->wheel;
    const uint64_t from = search->resume_at[level];

    if (from <= wheel->levels[level].due)
        return wheel->levels[level].due;

    /* The level has a marked slot, but it may be one that the search has passed. */
    const uint64_t due = tw__slots_next_due(wheel, level, from);

    return due >= from ? due : TW_NEVER;
}

/*
 * An entry that was extended beyond `last_tick` moves to a slot that begins after that, which the
 * search has yet to reach. So it is shown only there.
 */
static tw_entry *search_list(const wheel_search *search, const tw_link *list, uint64_t last_tick)
{
    for (const tw_link *kept = list; kept->next != list;) {
        tw_entry *const entry = entry_of(kept->next);

        prefetch_for_write(entry->link.next);
        if (entry->deadline > last_tick) {
            list_remove(&entry->link);
            tw__slots_insert(search->wheel, entry, AT_TAIL);
        } else if (search->match(entry, search->context)) {
            return entry;
        } else {
            kept = &entry->link;
        }
    }
    return NULL;
}

/*
 * Hashed lanes have no order, so successive searches begin with different ones. Cancelling a lane's
 * first entry writes to its second, which can then be loaded several searches ahead.
 */
static unsigned take_turn(tw_wheel *wheel, const tw_link *lanes)
{
    const unsigned turn = wheel->searches++;

    prefetch_for_write(lanes[(turn + HASHED_LANES / 2) % HASHED_LANES].next->next);
    return turn;
}

static tw_entry *search_slot(wheel_search *search, unsigned level, uint64_t due)
{
    tw_wheel *const wheel = search->wheel;
    const uint64_t last_tick = slot_last_tick(level, due);
    const unsigned lanes = lanes_at(wheel, level, due);
    const bool takes_turns = level > 0 && lanes == HASHED_LANES && is_large_wheel(wheel);
    const unsigned rotation = takes_turns ? take_turn(wheel, lane_at(wheel, level, due, 0)) : 0;

    /* On level 0, the highest lane expires first. */
    for (unsigned lane = lanes; lane-- > 0;) {
        const tw_link *const list = lane_at(wheel, level, due, (lane + rotation) % HASHED_LANES);
        tw_entry *const found = search_list(search, list, last_tick);

        if (found != NULL)
            return found;
    }
    tw__slots_drop_if_empty(wheel, level, due);
    search->resume_at[level] = saturating_sum(last_tick, 1);
    return NULL;
}

/* Searches the slots that may hold a deadline up to `until`, which is not TW_NEVER. */
static tw_entry *search_slots(wheel_search *search, uint64_t until)
{
    tw_entry *found = NULL;

    while (found == NULL) {
        uint64_t first_due = TW_NEVER;
        unsigned first_level = 0;

        /* Of levels that are due together, the highest has the oldest entries. */
        for (unsigned level = 0; level <= search->wheel->top_level; level++) {
            const uint64_t due = next_slot_due(search, level);

            if (due <= first_due) {
                first_due = due;
                first_level = level;
            }
        }
        if (first_due > until)
            break;
        found = search_slot(search, first_level, first_due);
    }
    return found;
}

tw_entry *tw_wheel_find(tw_wheel *wheel, tw_match_fn match, void *context)
{
    wheel_search search;
    tw_entry *found = NULL;

    /* An initialiser would be a call to memset(), which a freestanding program may not have. */
    search.wheel = wheel;
    search.match = match;
    search.context = context;
    for (unsigned level = 0; level < LEVELS; level++)
        search.resume_at[level] = 0;

    if (wheel->clearing) {
        for (unsigned i = 0; i < CLEARING_LISTS && found == NULL; i++)
            found = search_list(&search, &wheel->to_clear[i], TW_NEVER);
    }

    /* Deferred entries are due now, and were started after all others that are. */
    if (found == NULL && !list_empty(&wheel->deferred)) {
        found = search_slots(&search, wheel->now);
        if (found == NULL)
            found = search_list(&search, &wheel->deferred, TW_NEVER);
    }
    if (found == NULL)
        found = search_slots(&search, TW_NEVER - 1);
    return found != NULL ? found : search_list(&search, &wheel->never, TW_NEVER);
}

typedef struct {
    tw_expire_fn each;
    void *context;
} entry_visitor;

static bool visit_and_go_on(tw_entry *entry, void *context)
{
    const entry_visitor *const visitor = context;

    visitor->each(entry, visitor->context);
    return false;
}

size_t tw_wheel_each(tw_wheel *wheel, tw_expire_fn each, void *context)
{
    tw_wheel_find(wheel, visit_and_go_on, &(entry_visitor){each, context});
    return wheel->count;
}

/* What is still to be shown of one lane. Both are NULL when nothing is. */
typedef struct {
    tw_link *first;
    tw_link *last;
} lane_span;

static tw_entry *take_from_span(lane_span *span, list_end end)
{
    tw_link *const link = end == AT_HEAD ? span->first : span->last;

    if (span->first == span->last) {
        *span = (lane_span){NULL, NULL};
    } else if (end == AT_HEAD) {
        span->first = link->next;
        prefetch_for_write(span->first);
    } else {
        span->last = link->prev;
        prefetch_for_write(span->last);
    }
    return entry_of(link);
}

size_t tw_wheel_preview(const tw_wheel *wheel, uint64_t now, size_t limit, tw_expire_fn each,
                        void *context)
{
    /* No wheel is a const object, and no call can tell that a mark has gone from an empty slot. */
    tw_wheel *const writable = (tw_wheel *)(uintptr_t)wheel;
    const wheel_level *const level_0 = &wheel->levels[0];

    while (level_0->due != TW_NEVER && tw__slots_drop_if_empty(writable, 0, level_0->due))
        continue;
    if (level_0->due == TW_NEVER || level_0->due > now)
        return 0;

    const uint64_t tick = level_0->due;
    const unsigned lanes = lanes_at(wheel, 0, tick);
    lane_span spans[LEVEL_0_LANES];
    list_end end = AT_HEAD;
    size_t shown = 0;
    size_t shown_before;

    for (unsigned i = 0; i < lanes; i++) {
        const tw_link *const lane = lane_at(writable, 0, tick, i);

        spans[i] = list_empty(lane) ? (lane_span){NULL, NULL} : (lane_span){lane->next, lane->prev};
    }

    /* Each end of each lane takes a turn while the others wait for their misses. */
    do {
        shown_before = shown;
        for (unsigned i = 0; i < lanes && shown < limit; i++) {
            if (spans[i].first != NULL) {
                each(take_from_span(&spans[i], end), context);
                shown++;
            }
        }
        end = end == AT_HEAD ? AT_TAIL : AT_HEAD;
    } while (shown > shown_before);
    return shown;
}
