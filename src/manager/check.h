/* A slow, obvious check of what a shard's comments say. Only a test build has it. */
#ifndef TICKWHEEL_MANAGER_CHECK_H
#define TICKWHEEL_MANAGER_CHECK_H

#include <tickwheel/manager.h>

/* Whether the invariants of every shard hold. Any thread may ask, at any time. */
bool tw__manager_check(tw_manager *manager);

#endif
