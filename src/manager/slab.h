/*
 * The memory of one shard's records. They come in blocks straight from the system, and never move.
 * A new timer gets the lowest free record, so after a spike the higher ones empty as their timers
 * are replaced. The shard's lock guards all of it.
 */
#ifndef TICKWHEEL_MANAGER_SLAB_H
#define TICKWHEEL_MANAGER_SLAB_H

#include "../os/system.h"

#include "record.h"

enum {
    GROUP_RECORDS = 64,
    BLOCK_GROUPS = THRESHOLD(64, 2),
    BLOCK_RECORDS = BLOCK_GROUPS * GROUP_RECORDS
};

/*
 * What is known of 64 records, and of a block of them. This is kept apart from the records, so that
 * it outlasts their pages, and so that it is dense enough to stay in the cache.
 */
typedef struct {
    uint64_t taken;      /* a bit for each, which stays set when the record retires */
    uint32_t generation; /* of the latest id that was made here */
    uint32_t in_use;
} tw__group;

typedef struct {
    tw__record *records; /* NULL if the block is not mapped */
    uint64_t full_groups;
    uint64_t emptied_groups; /* since the last trim */
    uint32_t in_use;
    uint32_t retired;
} tw__block;

/* All zero is an empty slab. */
typedef struct {
    tw__block *blocks;
    tw__group *groups;
    uint64_t *has_room;            /* a bit for each block that is mapped and not full */
    uint32_t first_word_with_room; /* the words before this one are 0 */
    uint32_t block_count;          /* that have ever been mapped */
    uint32_t capacity;
    uint32_t first_unmapped; /* no block before this one can be mapped */
    size_t spare;            /* free records that nobody has reserved */
} tw__slab;

/* A record that was just taken, and what its id is made of. */
typedef struct {
    tw__record *record;
    uint32_t index;
    uint32_t generation;
} tw__taken;

void tw__slab_destroy(tw__slab *slab);

/* Makes sure that `count` more records can be taken. Returns 0 or -ENOMEM. */
int tw__slab_reserve(tw__slab *slab, size_t count);
void tw__slab_unreserve(tw__slab *slab, size_t count);

/* Takes a record that was reserved. */
tw__taken tw__slab_take(tw__slab *slab);

/* Frees a record. Returns true if a trim could now give memory back. */
bool tw__slab_put(tw__slab *slab, uint32_t index);

/* The record with this index, or NULL. One that is free has the id 0. */
tw__record *tw__slab_find(const tw__slab *slab, uint32_t index);

/* Every index is below this. */
uint32_t tw__slab_end(const tw__slab *slab);

/* The first record from `*index` on that may be in use, or NULL. `*index` moves past it. */
tw__record *tw__slab_next(const tw__slab *slab, uint32_t *index);

/*
 * Gives the system back the empty pages of the first block from `*index` on that has any, and moves
 * `*index` past that block. Returns false if there was none.
 */
bool tw__slab_trim(tw__slab *slab, uint32_t *index);

#endif
