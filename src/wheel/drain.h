/* Moving the entries of an upper level's first slot down. Each move is paid for from the budget. */
#ifndef TICKWHEEL_WHEEL_DRAIN_H
#define TICKWHEEL_WHEEL_DRAIN_H

#include "state.h"

/*
 * Moves all of the upper slot that is due first, if that may hold an entry to expire now. If none
 * may, it does the batch that is planned first, and plans the next.
 */
OUT_OF_LINE void tw__wheel_drain(tw_wheel *wheel);

#endif
