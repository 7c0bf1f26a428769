/* A record is the memory of one timer, and an id says where that record is. */
#ifndef TICKWHEEL_MANAGER_RECORD_H
#define TICKWHEEL_MANAGER_RECORD_H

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

#endif
