/*
 * One worker's timers. Slots never move, so the wheel can link them, and are never given back to
 * the system, so a stale id can always be checked. The worker's lock guards all of it.
 */
#ifndef TICKWHEEL_MANAGER_SLAB_H
#define TICKWHEEL_MANAGER_SLAB_H

#include <tickwheel/manager.h>

enum {
    SLAB_INDEX_BITS = 28,
    SLAB_GENERATION_BITS = 28,
    SLAB_LAST_GENERATION = (1 << SLAB_GENERATION_BITS) - 1,
    SLAB_CHUNK_SLOTS = 1 << 14
};

typedef struct task_slot task_slot;

struct task_slot {
    tw_timer timer; /* its `data` is the user's */
    union {
        tw_task_fn fn;   /* while live */
        task_slot *next; /* while waiting for its release, or free */
    };
    void (*release)(void *data);

    unsigned index : SLAB_INDEX_BITS;
    unsigned live : 1;  /* accepted, and not yet cancelled or ended */
    unsigned begun : 1; /* called at least once */
    unsigned background : 1;

    /* Counts the slot's uses from 1, which tells its timers apart and keeps ids from being 0. */
    unsigned generation : SLAB_GENERATION_BITS;
};

/* All zero is an empty slab. */
typedef struct {
    task_slot **chunks;
    size_t chunk_count;
    size_t used;  /* slots from this index on have never been touched, and cost no memory */
    size_t spare; /* slots that are neither taken nor reserved */
    task_slot *free_list;
} task_slab;

/* Sets `count` slots aside, so that taking them cannot fail. Returns 0 or -ENOMEM. */
int tw_slab_reserve(task_slab *slab, size_t count);

void tw_slab_unreserve(task_slab *slab, size_t count);

/* Takes a reserved slot. Its index and generation are set, and the rest is for the caller. */
task_slot *tw_slab_take(task_slab *slab);

/* Takes back a slot that is no longer live. Its old generation will never be found again. */
void tw_slab_put(task_slab *slab, task_slot *slot);

void tw_slab_free(task_slab *slab);

/* `index` must be under `used`. */
static inline task_slot *slab_at(const task_slab *slab, size_t index)
{
    return &slab->chunks[index / SLAB_CHUNK_SLOTS][index % SLAB_CHUNK_SLOTS];
}

#endif
