/* A turn is all that a worker does between two of its loop's waits for I/O. */
#ifndef TICKWHEEL_MANAGER_TURN_H
#define TICKWHEEL_MANAGER_TURN_H

#include "manual.h"

typedef enum {
    NEXT_SLEEP, /* until one of the agenda's alarms rings */
    NEXT_TURN,  /* after a look at the I/O that does not wait */
    NEXT_FINISH /* a shutdown has ended every timer, and every release has run */
} tw__after_turn;

/* Takes a turn on the worker's thread, with no lock held. */
tw__after_turn tw__take_turn(tw__worker *worker, tw__manual_clock *manual);

#endif
