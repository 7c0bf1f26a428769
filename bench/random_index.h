/* Random numbers that cost little beside the calls being timed. */
#ifndef TICKWHEEL_BENCH_RANDOM_INDEX_H
#define TICKWHEEL_BENCH_RANDOM_INDEX_H

#include "support/random.h"

/* A number below `bound`, which is at most 2^32. It multiplies, since a division would show. */
static inline uint64_t random_index(uint64_t *state, uint64_t bound)
{
    return (random_next(state) >> 32) * bound >> 32;
}

#endif
