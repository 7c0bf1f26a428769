/*
 * A record is the memory of one timer, an id says where that record is, and a slab holds one
 * shard's records. They come in blocks straight from the system, and never move. A new timer gets
 * the lowest free record, so after a spike the higher ones empty as their timers are replaced. The
 * shard's lock guards all of it.
 */
#ifndef TICKWHEEL_MANAGER_SLAB_H
#define TICKWHEEL_MANAGER_SLAB_H

#include "../os/system.h"

#include <tickwheel/manager.h>

#include "../base/base.h"

typedef struct tw__record tw__record;

typedef struct {
    void (*fn)(void *data); /* NULL if there is nothing to run */
    void *data;
    tw_id id;
} tw__release;

struct tw__record {
    union {
        struct {
            tw_timer timer; /* its `callback` is a tw_task_fn */
            uint64_t sequence;
            void (*release)(void *data);
        };

        /* Once the timer is cancelled, and until the worker has run its release. */
        struct {
            tw__record *next;
            tw__release release;
        } owed;
    };
    tw_id id; /* 0 once the timer has ended */
};

_Static_assert(sizeof(tw__record) <= 88, "this is the manager's memory for each timer");

static inline tw__record *record_of(tw_entry *entry)
{
    return TW__CONTAINER_OF(entry, tw__record, timer.entry);
}

static inline tw_task_fn record_callback(const tw__record *record)
{
    return (tw_task_fn)(void (*)(void))record->timer.callback;
}

/* A record lies in two or three cache lines. `record` may be NULL. */
static inline void prefetch_record(const tw__record *record)
{
    const uintptr_t start = (uintptr_t)record;

    prefetch_for_write((const void *)start);
    prefetch_for_write((const void *)(start + sizeof *record / 2));
    prefetch_for_write((const void *)(start + sizeof *record - 1));
}

/*
 * An id has three parts, from the high bits to the low: the record's index in its shard, the
 * shard's number, and a generation, which tells apart the timers that have had that record.
 * Generations count from 1, so no id is 0.
 */
enum { INDEX_BITS = 28, SHARD_BITS = 8, GENERATION_BITS = 28, MOST_SHARDS = 1 << SHARD_BITS };

_Static_assert(TW_MAX_WORKERS <= MOST_SHARDS, "each worker needs a shard");

/* Each manager multiplies its ids by an odd number of its own, so that another's name nothing. */
typedef struct {
    uint64_t factor;
    uint64_t inverse;
} tw__id_key;

static inline tw__id_key id_key_from(uint64_t random)
{
    tw__id_key key = {.factor = random | 1, .inverse = 1};

    /* Newton's method doubles the number of correct bits with each round. */
    while (key.factor * key.inverse != 1)
        key.inverse *= 2 - key.factor * key.inverse;
    return key;
}

static inline tw_id id_make(const tw__id_key *key, uint32_t index, unsigned shard,
                            uint32_t generation)
{
    const uint64_t place = (uint64_t)index << SHARD_BITS | shard;

    return (place << GENERATION_BITS | generation) * key->factor;
}

static inline uint32_t id_index(const tw__id_key *key, tw_id id)
{
    return (uint32_t)(id * key->inverse >> (SHARD_BITS + GENERATION_BITS));
}

static inline unsigned id_shard(const tw__id_key *key, tw_id id)
{
    return (unsigned)(id * key->inverse >> GENERATION_BITS) % MOST_SHARDS;
}

/* The finaliser of SplitMix64: each bit of the result depends on every bit of `value`. */
static inline uint64_t mix_bits(uint64_t value)
{
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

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
