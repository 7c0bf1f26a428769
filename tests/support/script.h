/*
 * A string of bytes that decides what a model test does. Seeded tests fill it with random bytes
 * and the fuzzers with their own, so both drive the same code.
 */
#ifndef TICKWHEEL_TESTS_SCRIPT_H
#define TICKWHEEL_TESTS_SCRIPT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *bytes;
    size_t left;
    const char *failure; /* the first expectation that did not hold */
} test_script;

/* Returns NULL if the library agreed with the model throughout, otherwise what went wrong. */
typedef const char *(*script_player)(const uint8_t *bytes, size_t size);

#define script_expect(script, condition) script_check(script, condition, #condition)

static inline bool script_check(test_script *script, bool holds, const char *what)
{
    if (!holds && script->failure == NULL)
        script->failure = what;
    return holds;
}

static inline bool script_over(const test_script *script)
{
    return script->left == 0 || script->failure != NULL;
}

/* A number under `bound`, which is at most 256. Always 0 once the script is over. */
static inline unsigned script_choose(test_script *script, unsigned bound)
{
    if (script_over(script))
        return 0;
    script->left--;
    return *script->bytes++ % bound;
}

/* A number of up to `max_bits` bits. Each magnitude is as likely; powers of two are favoured. */
static inline uint64_t script_magnitude(test_script *script, unsigned max_bits)
{
    const unsigned bits = script_choose(script, max_bits + 1);
    const uint64_t mask = bits == 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
    uint64_t value = 0;

    if (script_choose(script, 4) == 0)
        return mask + script_choose(script, 3) - (bits > 0);
    for (unsigned filled = 0; filled < bits; filled += 8)
        value = value << 8 | script_choose(script, 256);
    return value & mask;
}

static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

#endif
