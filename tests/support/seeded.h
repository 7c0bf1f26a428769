/* Plays seeded random scripts against a model, as a cmocka test. */
#ifndef TICKWHEEL_TESTS_SEEDED_H
#define TICKWHEEL_TESTS_SEEDED_H

#include "random.h"
#include "script.h"
#include "test.h"

static inline void play_seeded_scripts(script_player play, unsigned seeds)
{
    uint8_t bytes[4096];

    for (unsigned seed = 0; seed < seeds / SHORTEN_BY; seed++) {
        uint64_t state = seed;

        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)random_next(&state);

        const char *const failure = play(bytes, sizeof bytes);

        if (failure != NULL)
            fail_msg("seed %u: expected %s", seed, failure);
    }
}

#endif
