#ifndef TICKWHEEL_TESTS_WHEEL_INVARIANTS_H
#define TICKWHEEL_TESTS_WHEEL_INVARIANTS_H

#include <tickwheel/wheel.h>

/*
 * Looks inside a wheel, slowly, and changes nothing. Returns NULL if it is sound, otherwise the
 * first condition that does not hold. It may be called from a callback.
 */
const char *broken_wheel_invariant(const tw_wheel *wheel);

#endif
