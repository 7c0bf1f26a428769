#ifndef TICKWHEEL_TESTS_WHEEL_MODEL_H
#define TICKWHEEL_TESTS_WHEEL_MODEL_H

#include "support/script.h"

/* Makes the script's calls on a wheel and on a sorted array. It is a script_player. */
const char *play_wheel_script(const uint8_t *bytes, size_t size);

#endif
