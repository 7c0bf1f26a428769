/* Moving staged timers from a worker's shards into its queue. */
#ifndef TICKWHEEL_MANAGER_FILING_H
#define TICKWHEEL_MANAGER_FILING_H

#include "worker.h"

/*
 * Files every timer whose start has ended. Hold the worker's lock, and no shard's. Any thread may
 * do it; outside a turn, tw__worker_replan() must follow.
 */
void tw__file_staged(tw__worker *worker);

#endif
