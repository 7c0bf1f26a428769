#ifndef TICKWHEEL_TESTS_QUEUE_MODEL_H
#define TICKWHEEL_TESTS_QUEUE_MODEL_H

#include <tickwheel/queue.h>

#include "support/script.h"

/* A clock that stands still, and the calls that move it. The manual clock needs none. */
typedef struct {
    tw_clock kind;
    void (*advance)(tw_ns by);
    void (*set_wall)(tw_ns time);
    tw_ns (*time_until_readable)(int fd); /* NULL to make no descriptor */
} model_clock;

/* Makes the script's calls on a queue and on a model. Returns NULL, or how they disagreed. */
const char *play_queue_script_on(model_clock clock, const uint8_t *bytes, size_t size);

/* The same on a clock that the script picks, manual or mock. It is a script_player. */
const char *play_queue_script(const uint8_t *bytes, size_t size);

#endif
