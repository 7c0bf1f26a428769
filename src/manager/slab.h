/*
 * The slots of one shard, in chunks that never move, so that the wheel can link them. An empty
 * chunk's memory can go back to the system. Its record stays, and remembers the generations that
 * it has used, so a stale id stays stale. The shard's lock guards all of it.
 */
#ifndef TICKWHEEL_MANAGER_SLAB_H
#define TICKWHEEL_MANAGER_SLAB_H

#include "id.h"
#include "slot.h"

enum {
    CHUNK_SLOTS = THRESHOLD(4096, 4),
    MAX_CHUNKS = (1 << ID_INDEX_BITS) / CHUNK_SLOTS,
    NO_CHUNK = MAX_CHUNKS,

    /* A chunk that has used no more slots than this holds a page or two, which are not worth
     * waking a worker for. */
    FEW_SLOTS = THRESHOLD(64, 1)
};

typedef struct {
    tw__slot *slots; /* NULL while the chunk has no memory */
    tw__slot *free_list;
    uint32_t touched; /* slots from here on have never been written, and cost no memory */
    uint32_t taken;
    uint32_t next_with_room;
    tw_id first_generation; /* of an untouched slot, in its place in an id */
    tw_id highest_id;       /* of those that have been put back */
} tw__chunk;

typedef struct {
    tw__chunk *chunks;
    uint32_t chunk_count;
    uint32_t first_with_room;      /* a stack of the chunks that have memory and a free slot */
    uint32_t first_without_memory; /* or any chunk before it */
    size_t spare;                  /* slots that are neither taken nor reserved */
    tw_id shard_id;
    tw_id generation_step;
} tw__slab;

void tw__slab_init(tw__slab *slab, tw_id shard_id, tw_id generation_step);
void tw__slab_free(tw__slab *slab);

/*
 * Makes the records that `count` more slots would need, and none of their chunks. Returns 0 or
 * -ENOMEM.
 */
int tw__slab_make_records(tw__slab *slab, size_t count);

/* Sets `count` slots aside, so that taking them cannot fail. Returns 0 or -ENOMEM. */
int tw__slab_reserve(tw__slab *slab, size_t count);

/* Undoes a reservation, and frees the memory that it took. */
void tw__slab_unreserve(tw__slab *slab, size_t count);

/* Takes a reserved slot. It has a new id, and the rest is for the caller to fill in. */
tw__slot *tw__slab_take(tw__slab *slab);

/* Takes back a slot that has ended. Returns true if there is now a chunk to trim. */
bool tw__slab_put(tw__slab *slab, tw__slot *slot);

/* The slot that was last given this id, or NULL. It may have ended. */
tw__slot *tw__slab_find(const tw__slab *slab, tw_id id);

/* The first slot from `*index` on that was ever taken, or NULL. `*index` moves past it. */
tw__slot *tw__slab_next(const tw__slab *slab, size_t *index);

/*
 * Takes the memory of up to `limit` empty chunks, and returns how many. The caller frees each
 * with tw__slab_free_block(), which is slow enough to be done with no lock held.
 */
size_t tw__slab_trim(tw__slab *slab, tw__slot **blocks, size_t limit);
void tw__slab_free_block(tw__slot *block);

#endif
