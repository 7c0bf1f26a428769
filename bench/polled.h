/* A polled manager, on a thread whose loop does nothing else. A process has one at most. */
#ifndef TICKWHEEL_BENCH_POLLED_H
#define TICKWHEEL_BENCH_POLLED_H

#include <tickwheel/manager.h>

/* The loop ends once the manager has been shut down. */
tw_manager *start_polled_manager(tw_manager_options options);

#endif
