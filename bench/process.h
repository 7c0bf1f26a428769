/* What the measuring process uses. These calls exit with a message if they fail. */
#ifndef TICKWHEEL_BENCH_PROCESS_H
#define TICKWHEEL_BENCH_PROCESS_H

#include <stddef.h>

/* Zeroed pages that are resident already, so that using them adds no fault and no memory. */
void *map_resident(size_t size);

/* Zeroed pages for an array that is seldom filled. */
void *map_when_touched(size_t size);

/* Zeroed pages that child processes share. */
void *map_shared(size_t size);

/* The resident bytes that no file backs. */
double resident_bytes(void);

/* The most bytes that have been resident at once. */
double peak_bytes(void);

/* The CPU time of all threads so far. */
double cpu_ns(void);

/*
 * Keeps the calling thread on one of the processors that it may use, counting round and round.
 * Left alone, the scheduler often runs busy threads on one processor, where they never contend.
 */
void stay_on_processor(unsigned index);

/* Exits with the name of a call and its error, which is an errno of either sign. */
__attribute__((noreturn)) void fail(int error, const char *call);

static inline void require(int result, const char *call)
{
    if (result != 0)
        fail(result, call);
}

#endif
