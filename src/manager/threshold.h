/* Sizes and times beyond which the manager takes another path. */
#ifndef TICKWHEEL_MANAGER_THRESHOLD_H
#define TICKWHEEL_MANAGER_THRESHOLD_H

/* A test build takes the lowered values, so that its models get there with a few timers. */
#ifdef TW__LOW_THRESHOLDS
#define THRESHOLD(usual, lowered) (lowered)
#else
#define THRESHOLD(usual, lowered) (usual)
#endif

#endif
