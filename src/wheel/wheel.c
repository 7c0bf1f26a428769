/* Making a wheel, and starting, cancelling and clearing its entries. */
#include "private.h"
#include "slots.h"

#if __STDC_HOSTED__
#include <stdlib.h>
#endif

/* The spare bytes let tw_wheel_init() align the wheel inside any buffer. */
#define WHEEL_SIZE (sizeof(tw_wheel) + _Alignof(tw_wheel) - 1)

_Static_assert(WHEEL_SIZE <= TW_WHEEL_MAX_SIZE, "static wheels would no longer fit");
_Static_assert(sizeof(tw_entry) <= 24, "entries are embedded by the million");
_Static_assert(offsetof(tw_entry, link) == 0, "entry_of() casts one to the other");

size_t tw_wheel_size(void)
{
    return WHEEL_SIZE;
}

tw_wheel *tw_wheel_init(void *memory, size_t size, uint64_t now)
{
    if (memory == NULL || size < WHEEL_SIZE)
        return NULL;

    const size_t padding = -(uintptr_t)memory % _Alignof(tw_wheel);
    tw_wheel *const wheel = (void *)((unsigned char *)memory + padding);

    move_now(wheel, now);
    move_cursor(wheel, wheel->now);
    wheel->searches = 0;
    wheel->count = 0;
    wheel->clearing = false;
    wheel->advancing = false;
    list_init(&wheel->never);
    list_init(&wheel->deferred);
    lists_init(wheel->to_clear, CLEARING_LISTS);
    tw__slots_init(wheel);
    return wheel;
}

#if __STDC_HOSTED__
tw_wheel *tw_wheel_new(uint64_t now)
{
    /* What malloc() returns needs no padding, so the wheel is also the pointer to free. */
    return tw_wheel_init(malloc(WHEEL_SIZE), WHEEL_SIZE, now);
}

void tw_wheel_free(tw_wheel *wheel)
{
    assert((wheel == NULL || !wheel->advancing) && "a callback may not free its wheel");
    free(wheel);
}
#endif

OUT_OF_LINE static void start_due_entry(tw_wheel *wheel, tw_entry *entry)
{
    entry->deadline = wheel->now;
    if (!wheel->advancing) {
        tw__slots_insert(wheel, entry, AT_TAIL);
        return;
    }

    /* Inserted in its slot, the entry would expire in this same advance, and a callback that
     * restarts its own entry would never let the advance end. */
    list_append(&wheel->deferred, &entry->link);
}

static bool belongs_on_level_1(const tw_wheel *wheel, uint64_t deadline)
{
    return LIKELY(deadline >= wheel->level_0_ends) && LIKELY(deadline < wheel->level_1_ends);
}

FLATTENED void tw_wheel_start(tw_wheel *wheel, tw_entry *entry, uint64_t deadline)
{
    if (LIKELY(!tw_entry_pending(entry)))
        wheel->count++;
    else
        list_remove(&entry->link);
    assert(wheel->count > 0 && "the entry is pending on another wheel");

    /* Most timeouts belong on level 1, so that is tested for first. */
    entry->deadline = deadline;
    if (belongs_on_level_1(wheel, deadline))
        tw__slots_insert_on(wheel, 1, entry, AT_TAIL);
    else if (deadline <= wheel->now)
        start_due_entry(wheel, entry);
    else if (deadline == TW_NEVER)
        list_append(&wheel->never, &entry->link);
    else
        tw__slots_insert(wheel, entry, AT_TAIL);
}

/* If a slot has an earlier deadline already, then it is marked and its wake-up is planned. */
bool tw__wheel_start_quietly(tw_wheel *wheel, tw_entry *entry, uint64_t deadline)
{
    drain_plan *const plan = plan_of(wheel, 1);
    const size_t slot = slot_of(1, deadline);

    if (tw_entry_pending(entry) || !belongs_on_level_1(wheel, deadline))
        return false;
    if (!wheel->is_ready[1][slot] || deadline < plan->earliest[slot])
        return false;

    wheel->count++;
    entry->deadline = deadline;
    list_append(tw__slots_tail_list(wheel, 1, deadline), &entry->link);
    plan->inserted[slot]++;
    return true;
}

/*
 * An entry above level 0 will be reinserted before it expires, by whatever deadline it has then, so
 * it can wait where it is. On level 0 it cannot: stale entries would pile up on a single tick.
 */
bool tw__wheel_extend_quietly(const tw_wheel *wheel, tw_entry *entry, uint64_t deadline)
{
    if (!tw_entry_pending(entry) || entry->deadline < wheel->level_0_ends)
        return false;

    /* During a clear the entry may be waiting to be handed back, and has to leave that list. */
    if (wheel->clearing)
        return false;
    if (deadline < entry->deadline || deadline == TW_NEVER)
        return false;

    entry->deadline = deadline;
    return true;
}

void tw_wheel_extend(tw_wheel *wheel, tw_entry *entry, uint64_t deadline)
{
    if (!tw__wheel_extend_quietly(wheel, entry, deadline))
        tw_wheel_start(wheel, entry, deadline);
}

bool tw_wheel_cancel(tw_wheel *wheel, tw_entry *entry)
{
    if (!tw_entry_pending(entry))
        return false;
    assert(wheel->count > 0 && "the entry is pending on another wheel");
    wheel->count--;
    list_remove(&entry->link);
    entry->link.next = NULL;
    return true;
}

/*
 * Deals all the wheel's lists out among the clearing lists. Those are then emptied side by side
 * from both ends, so that their cache misses overlap.
 */
static void gather_for_clearing(tw_wheel *wheel)
{
    unsigned dealt = 0;

    for (unsigned level = 0; level < LEVELS; level++) {
        while (wheel->levels[level].due != TW_NEVER) {
            const uint64_t tick = wheel->levels[level].due;

            for (unsigned lane = 0; lane < lanes_at(wheel, level, tick); lane++) {
                tw_link *const list = lane_at(wheel, level, tick, lane);

                if (!list_empty(list))
                    list_splice(&wheel->to_clear[dealt++ % CLEARING_LISTS], list);
            }
            tw__slots_drop_first(wheel, level);
        }
    }
    list_splice(&wheel->to_clear[dealt++ % CLEARING_LISTS], &wheel->never);
    list_splice(&wheel->to_clear[dealt % CLEARING_LISTS], &wheel->deferred);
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
    bool cleared_some;

    /* Gather first, so that an entry which `each` starts again is not handed back twice. */
    gather_for_clearing(wheel);
    wheel->clearing = true;
    do {
        cleared_some = false;
        for (unsigned i = 0; i < CLEARING_LISTS; i++) {
            cleared_some |= clear_one(wheel, &wheel->to_clear[i], AT_HEAD, each, context);
            cleared_some |= clear_one(wheel, &wheel->to_clear[i], AT_TAIL, each, context);
        }
    } while (cleared_some);
    wheel->clearing = false;
}

uint64_t tw_wheel_now(const tw_wheel *wheel)
{
    return wheel->now;
}

size_t tw_wheel_count(const tw_wheel *wheel)
{
    return wheel->count;
}

bool tw_entry_pending(const tw_entry *entry)
{
    return entry->link.next != NULL;
}

uint64_t tw_entry_deadline(const tw_entry *entry)
{
    return entry->deadline;
}
