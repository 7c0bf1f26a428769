/* What a compiler may have an instruction for, with plain C for the compilers that do not say. */
#ifndef TICKWHEEL_QUEUE_BITS_H
#define TICKWHEEL_QUEUE_BITS_H

#include <stdint.h>

/* Marks a rare path, so that the common one beside it stays short and saves few registers. */
#ifdef __GNUC__
#define TW__RARE __attribute__((noinline))
#else
#define TW__RARE
#endif

/* The position of the highest bit that is set. `bits` must not be 0. */
static inline unsigned tw__leading_bit(uint64_t bits)
{
#ifdef __GNUC__
    return 63 - (unsigned)__builtin_clzll(bits);
#else
    unsigned position = 0;

    while (bits >> position > 1)
        position++;
    return position;
#endif
}

/* a * b, or UINT64_MAX if that does not fit. `b` must not be 0. */
static inline uint64_t tw__saturating_product(uint64_t a, uint64_t b)
{
#ifdef __GNUC__
    uint64_t product;

    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
#else
    return a > UINT64_MAX / b ? UINT64_MAX : a * b;
#endif
}

/* Starts to load memory that is about to be written. The address need not be valid. */
static inline void tw__warm(const void *address)
{
#ifdef __GNUC__
    __builtin_prefetch(address, 1);
#else
    (void)address;
#endif
}

#endif
