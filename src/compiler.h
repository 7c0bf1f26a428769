/* What the library asks of GCC and Clang beyond C11, and what any other compiler gets instead. */
#ifndef TICKWHEEL_COMPILER_H
#define TICKWHEEL_COMPILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * OUT_OF_LINE marks a function that the common paths reach only as their last step, or rarely.
 * Inlined, it would make them all save registers, and those stores queue up behind a cache miss and
 * limit how many misses can overlap.
 *
 * SPECIALISED marks one that is worth a copy in each caller, because an argument is a constant
 * there. FLATTENED marks one into which all that it calls is inlined, unless that is OUT_OF_LINE.
 * LIKELY marks a condition that nearly always holds, so that its code is reached without a jump.
 */
#ifdef __GNUC__
#define OUT_OF_LINE __attribute__((noinline))
#define SPECIALISED __attribute__((always_inline)) inline
#define FLATTENED __attribute__((flatten))
#define LIKELY(condition) __builtin_expect(condition, 1)
#else
#define OUT_OF_LINE
#define SPECIALISED inline
#define FLATTENED
#define LIKELY(condition) (condition)
#endif

/* A test build takes the lowered values, so that its models get there with a few timers. */
#ifdef TW__LOW_THRESHOLDS
#define THRESHOLD(usual, lowered) (lowered)
#else
#define THRESHOLD(usual, lowered) (usual)
#endif

/* The struct that has `*pointer` as its `member`. */
#define TW__CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Fields this far apart never share a cache line, nor a pair of lines that is fetched as one. */
enum { CACHE_LINE = 128 };

/* Tells the processor that this thread is only waiting for another. */
static inline void pause_in_spin(void)
{
#if defined(__GNUC__) && (defined(__x86_64__) || defined(__i386__))
    __builtin_ia32_pause();
#elif defined(__GNUC__) && defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Asks for a cache line that will soon be written. The address need not be valid. */
static inline void prefetch_for_write(const void *address)
{
#ifdef __GNUC__
    __builtin_prefetch(address, 1);
#else
    (void)address;
#endif
}

static inline uint64_t smaller_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t larger_of(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* For the reserved words of a struct of options. */
static inline bool all_zero(const uint64_t *words, size_t bytes)
{
    uint64_t bits = 0;

    for (size_t i = 0; i < bytes / sizeof *words; i++)
        bits |= words[i];
    return bits == 0;
}

/* a + b, or UINT64_MAX if that does not fit. */
static inline uint64_t saturating_sum(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

/* a * b, or UINT64_MAX if that does not fit. `b` must not be 0. */
static inline uint64_t saturating_product(uint64_t a, uint64_t b)
{
#ifdef __GNUC__
    uint64_t product;

    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
#else
    return a > UINT64_MAX / b ? UINT64_MAX : a * b;
#endif
}

/*
 * dividend / divisor, given `reciprocal` as UINT64_MAX / divisor. On many processors a 64-bit
 * division takes as long as all the rest of a start, and two multiplications a fraction of that.
 */
static inline uint64_t quotient_of(uint64_t dividend, uint64_t divisor, uint64_t reciprocal)
{
#ifdef __SIZEOF_INT128__
    /* The reciprocal was rounded down, which makes this right or one too low. */
    const uint64_t estimate = (uint64_t)((__uint128_t)dividend * reciprocal >> 64);

    return estimate + (dividend - estimate * divisor >= divisor);
#else
    (void)reciprocal;
    return dividend / divisor;
#endif
}

/* The position of the lowest 1 in `bits`, which must not be 0. */
static inline unsigned lowest_set_bit(uint64_t bits)
{
#ifdef __GNUC__
    return (unsigned)__builtin_ctzll(bits);
#else
    unsigned position = 0;

    while ((bits >> position & 1) == 0)
        position++;
    return position;
#endif
}

/* The position of the highest 1 in `bits`, which must not be 0. */
static inline unsigned highest_set_bit(uint64_t bits)
{
#ifdef __GNUC__
    return 63 - (unsigned)__builtin_clzll(bits);
#else
    unsigned position = 63;

    while ((bits >> position & 1) == 0)
        position--;
    return position;
#endif
}

#endif
