/* Random numbers that cost little beside the calls being timed. */
#ifndef TICKWHEEL_BENCH_RANDOM_INDEX_H
#define TICKWHEEL_BENCH_RANDOM_INDEX_H

#include "process.h"
#include "support/random.h"

/* A number below `bound`, which is at most 2^32. It multiplies, since a division would show. */
static inline uint64_t random_index(uint64_t *state, uint64_t bound)
{
    return (random_next(state) >> 32) * bound >> 32;
}

/* The numbers below `count` in a random order, in memory that is never given back. */
static inline const uint32_t *shuffled_indexes(uint64_t *state, size_t count)
{
    uint32_t *const order = map_resident(count * sizeof *order);

    for (uint32_t i = 0; i < count; i++) {
        const uint64_t other = random_index(state, (uint64_t)i + 1);

        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

#endif
