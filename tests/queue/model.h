#ifndef TICKWHEEL_TESTS_QUEUE_MODEL_H
#define TICKWHEEL_TESTS_QUEUE_MODEL_H

#include "support/script.h"

/* Makes the script's calls on a manual-clock queue and on a model. It is a script_player. */
const char *play_queue_script(const uint8_t *bytes, size_t size);

#endif
