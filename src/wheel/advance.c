/*
 * Moving time. The cursor steps from one tick that has work to the next, so a jump does exactly
 * what going tick by tick would, and pays nothing for the ticks in between.
 */
#include "slots.h"

/* The fewest moves that are worth a wake-up. A slot with no more than this drains in one. */
enum { MIN_BATCH = 256 };

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t divide_up(uint64_t dividend, uint64_t divisor)
{
    return dividend / divisor + (dividend % divisor != 0);
}

static void expire_slot(tw_wheel *wheel, tw_expire_fn expire, void *context)
{
    tw_link *const list = &wheel->lists[list_index(0, wheel->levels[0].first_slot, 0)];

    /* The head is read afresh each time, because a callback may take any entry away. */
    while (wheel->budget > 0 && !list_empty(list)) {
        tw_entry *const entry = entry_of(list->next);

        make_idle(wheel, entry);
        wheel->budget--;
        expire(entry, context);
    }
}

/*
 * Of entries with one deadline, those on a higher level were started earlier. Taking the newest
 * from above and putting it first below keeps them all in the order in which they were started.
 */
static void refile_last(tw_wheel *wheel, const tw_link *list)
{
    tw_entry *const entry = entry_of(list->prev);

    /* This lane's next entry loads while the other lanes take their turns. */
    __builtin_prefetch(entry->link.prev, 1);
    unfile_entry(wheel, entry);
    file_entry(wheel, entry, AT_HEAD);
}

/* Re-files up to `limit` entries of a slot, taking its lanes in turn. Returns how many. */
static uint64_t refile_some(tw_wheel *wheel, unsigned level_index, unsigned slot, uint64_t limit)
{
    const uint8_t *const occupied_lanes = &wheel->levels[level_index].occupied_lanes[slot];
    const tw_link *const lanes = &wheel->lists[list_index(level_index, slot, 0)];
    uint64_t moved = 0;

    while (*occupied_lanes != 0 && moved < limit) {
        /* Each turn takes the lowest lane that is left in the round, and clears its bit. */
        for (unsigned round = *occupied_lanes; round != 0 && moved < limit; round &= round - 1) {
            refile_last(wheel, &lanes[__builtin_ctz(round)]);
            moved++;
        }
    }
    return moved;
}

/* This tick's share of a slot's entries, such that the slot is empty when it closes. */
static uint64_t batch_size(uint64_t entries, uint64_t ticks_left)
{
    const uint64_t share = divide_up(entries, ticks_left);

    return share > MIN_BATCH ? share : MIN_BATCH;
}

/* The ticks to the next batch, which spreads the remaining batches evenly. */
static uint64_t batch_interval(uint64_t entries, uint64_t ticks_left)
{
    assert(entries > 0 && ticks_left > 1);

    const uint64_t interval = (ticks_left - 1) / divide_up(entries, MIN_BATCH);

    return interval > 0 ? interval : 1;
}

static void drain_slot(tw_wheel *wheel, unsigned level_index)
{
    wheel_level *const level = &wheel->levels[level_index];
    const unsigned slot = level->first_slot;
    const uint64_t ticks_left = slot_closes(level_index, slot, wheel->cursor) - wheel->cursor;

    if (level->moves_owed == 0) {
        level->filed[slot] = smaller(level->filed[slot], wheel->count);
        level->moves_owed = batch_size(level->filed[slot], ticks_left);
    }

    const uint64_t limit = smaller(level->moves_owed, wheel->budget);
    const uint64_t moved = refile_some(wheel, level_index, slot, limit);

    wheel->budget -= moved;
    if (level->occupied_lanes[slot] == 0)
        return;

    level->filed[slot] -= moved;
    level->moves_owed -= moved;
    if (level->moves_owed == 0) {
        const uint64_t interval = batch_interval(level->filed[slot], ticks_left);

        tw_slot_set_wake(wheel, level_index, wheel->cursor + interval);
    }
}

/* Does the earliest piece of work. On any one tick, expiries go before moves, which can wait. */
static void step(tw_wheel *wheel, tw_expire_fn expire, void *context)
{
    unsigned level = 0;

    wheel->cursor = wheel->wake;
    while (wheel->levels[level].wake != wheel->cursor)
        level++;

    if (level == 0)
        expire_slot(wheel, expire, context);
    else
        drain_slot(wheel, level);
}

/* The deferred entries are all due now, so they share a list and move as one. */
static void file_deferred(tw_wheel *wheel)
{
    tw_link *const deferred = &wheel->lists[DEFERRED_LIST];

    if (list_empty(deferred))
        return;

    const unsigned level = lowest_level_reaching(wheel->cursor, wheel->now);

    list_splice(list_for(wheel, level, wheel->now), deferred);
    count_filed(wheel, level, wheel->now, wheel->deferred);
}

OUT_OF_LINE static bool catch_up(tw_wheel *wheel, size_t budget, tw_expire_fn expire, void *context)
{
    wheel->advancing = true;
    wheel->budget = budget == 0 ? UINT64_MAX : budget;
    wheel->deferred = 0;
    while (wheel->wake <= wheel->now && wheel->budget > 0)
        step(wheel, expire, context);
    wheel->advancing = false;

    const bool finished = wheel->wake > wheel->now;

    if (finished)
        wheel->cursor = wheel->now;
    file_deferred(wheel);
    return finished;
}

bool tw_wheel_advance(tw_wheel *wheel, uint64_t now, size_t budget, tw_expire_fn expire,
                      void *context)
{
    assert(!wheel->advancing && "advances do not nest");

    if (now > wheel->now)
        wheel->now = smaller(now, TW_NEVER - 1);
    if (wheel->wake <= wheel->now)
        return catch_up(wheel, budget, expire, context);

    wheel->cursor = wheel->now;
    return true;
}

void tw_wheel_break(tw_wheel *wheel)
{
    wheel->budget = 0;
}
