/* A slot is the memory of one timer. docs/manager.md has a picture of its states. */
#ifndef TICKWHEEL_MANAGER_SLOT_H
#define TICKWHEEL_MANAGER_SLOT_H

#include <stdatomic.h>

#include <tickwheel/manager.h>

#include "../compiler.h"

typedef enum {
    SLOT_ENDED,  /* free, or on its way there */
    SLOT_STAGED, /* in its shard's list, and unknown to the worker */
    SLOT_FILED,  /* in the worker's queue, or being put there */
    SLOT_RUNNING /* its callback is running */
} tw__slot_state;

typedef struct tw__slot tw__slot;

/* A timer as it was started. It shares its memory with the tw_timer that it will become. */
typedef struct {
    tw__slot *older;
    tw__slot *newer;
    uint64_t stamp; /* puts the starts of different threads in order */
    tw_ns deadline;
    tw_ns fires_from; /* it belongs on the first tick that does not begin before this */
    tw_ns period;
    void *data;
    uint8_t missed_policy;
    bool background;
    bool fires_at_once; /* it was due when it was started, and waits for no tick to begin */
} tw__staged_timer;

typedef struct {
    void (*release)(void *data);
    void *data;
} tw__release_call;

enum { RELEASES_PER_PARCEL = 4 };

struct tw__slot {
    union {
        tw__staged_timer staged; /* guarded by the shard's lock */
        tw_timer timer;          /* guarded by the worker's lock; its `data` is the user's */
        tw__release_call parcel[RELEASES_PER_PARCEL]; /* see pack_release() */
    };
    union {
        tw_task_fn fn;  /* until it has ended */
        tw__slot *next; /* from then on */
    };
    void (*release)(void *data);
    tw_id id;

    /* A cancel and a call race under different locks, and the one that changes this first wins. */
    _Atomic tw__slot_state state;
    bool begun; /* called at least once */
    uint8_t parcel_length;
};

_Static_assert(sizeof(tw__slot) <= 96, "this is the manager's memory per timer");

/* A slot that has been to the worker is in another core's cache. `slot` may be NULL. */
static inline void prefetch_slot(const tw__slot *slot)
{
    prefetch_for_write(slot);
    prefetch_for_write((const void *)((uintptr_t)slot + sizeof *slot - 1));
}

/* Takes a filed timer for a cancel or for a call. Returns false if the other came first. */
static inline bool slot_claim(tw__slot *slot, tw__slot_state next_state)
{
    tw__slot_state expected = SLOT_FILED;

    return atomic_compare_exchange_strong(&slot->state, &expected, next_state);
}

/* For a change that no claim can race. Whoever sees the new state also sees what came before. */
static inline void slot_set_state(tw__slot *slot, tw__slot_state state)
{
    atomic_store_explicit(&slot->state, state, memory_order_release);
}

/* Ended slots, oldest first. All zero is an empty list. */
typedef struct {
    tw__slot *first;
    tw__slot *last;
    size_t length;
} tw__slot_list;

/* Moves all of `from` to the end of `list`. */
static inline void slot_list_splice(tw__slot_list *list, tw__slot_list *from)
{
    if (from->length == 0)
        return;

    if (list->length == 0)
        list->first = from->first;
    else
        list->last->next = from->first;
    list->last = from->last;
    list->length += from->length;
    *from = (tw__slot_list){0};
}

static inline void slot_list_append(tw__slot_list *list, tw__slot *slot)
{
    slot_list_splice(list, &(tw__slot_list){.first = slot, .last = slot, .length = 1});
}

/* The list must not be empty. */
static inline tw__slot *slot_list_take(tw__slot_list *list)
{
    tw__slot *const slot = list->first;

    list->first = slot->next;
    list->length--;
    return slot;
}

/*
 * Adds a cancelled timer's release to a list of parcels, which are slots that carry releases to the
 * worker. Returns true if this slot has become one. Most need not, and so can be reused at once,
 * without a visit to the worker's cache.
 */
static inline bool pack_release(tw__slot_list *parcels, tw__slot *slot, void *data)
{
    const bool opens_parcel =
        parcels->length == 0 || parcels->last->parcel_length == RELEASES_PER_PARCEL;

    if (opens_parcel) {
        slot->parcel_length = 0;
        slot_list_append(parcels, slot);
    }

    tw__slot *const open = parcels->last;

    open->parcel[open->parcel_length++] = (tw__release_call){slot->release, data};
    return opens_parcel;
}

#endif
