/* When the wheel next has work: roughly and at once, or exactly. */
#ifndef TICKWHEEL_WHEEL_WAKE_H
#define TICKWHEEL_WHEEL_WAKE_H

#include "state.h"

/* No slot needs attention before this tick. The slot that it is for may have become empty. */
static inline uint64_t first_marked_wake(const tw_wheel *wheel)
{
    return lesser_of(wheel->levels[0].due, wheel->upper_wake);
}

/* The tick on which a slot that has entries next needs attention, or TW_NEVER. */
uint64_t tw__wheel_find_wake(tw_wheel *wheel);

#endif
