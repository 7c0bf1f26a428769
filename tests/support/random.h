/* Seeded random numbers, the same on every platform, so that a failure can be replayed. */
#ifndef TICKWHEEL_TESTS_RANDOM_H
#define TICKWHEEL_TESTS_RANDOM_H

#include <stdint.h>

/* SplitMix64. Any value of `*state` is a good seed. */
static inline uint64_t random_next(uint64_t *state)
{
    *state += UINT64_C(0x9e3779b97f4a7c15);

    uint64_t bits = *state;

    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
    return random_next(state) % bound;
}

#endif
