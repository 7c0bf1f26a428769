/* The measuring process's memory. These calls exit with a message if they fail. */
#ifndef TICKWHEEL_BENCH_PROCESS_H
#define TICKWHEEL_BENCH_PROCESS_H

#include <stddef.h>

/* Zeroed pages that are resident already, so that using them adds no fault and no memory. */
void *map_resident(size_t size);

/* Zeroed pages that child processes share. */
void *map_shared(size_t size);

/* The resident bytes that no file backs. */
double resident_bytes(void);

#endif
