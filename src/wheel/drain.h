/* Moving the entries of an upper level's first slot down. Each move is paid for from the budget. */
#ifndef TICKWHEEL_WHEEL_DRAIN_H
#define TICKWHEEL_WHEEL_DRAIN_H

#include <tickwheel/wheel.h>

/* Does the batch that is planned for the level's `wake`, and plans the next. */
void tw__level_drain_batch(tw_wheel *wheel, unsigned level_index);

/* Moves all that is left, because some of it may be due. */
void tw__level_drain_rest(tw_wheel *wheel, unsigned level_index);

#endif
