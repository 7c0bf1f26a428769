/* The measuring process: its memory, and its end. These calls exit with a message if they fail. */
#ifndef TICKWHEEL_BENCH_PROCESS_H
#define TICKWHEEL_BENCH_PROCESS_H

#include <stddef.h>

/* Zeroed pages that are resident already, so that using them adds no fault and no memory. */
void *map_resident(size_t size);

/* Zeroed pages that child processes share. */
void *map_shared(size_t size);

/* The resident bytes that no file backs. */
double resident_bytes(void);

/* Exits with the name of a call and its error, which is an errno of either sign. */
_Noreturn void fail(int error, const char *call);

static inline void require(int result, const char *call)
{
    if (result != 0)
        fail(result, call);
}

#endif
