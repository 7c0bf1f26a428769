/* Latenesses in ns, for summarise_lateness(). */
#ifndef TICKWHEEL_BENCH_SERVER_SAMPLES_H
#define TICKWHEEL_BENCH_SERVER_SAMPLES_H

#include "job.h"
#include "process.h"

#include <err.h>
#include <stdlib.h>

#include <tickwheel/ns.h>

enum { MAX_SAMPLES = 4000000 };

struct samples {
    double *values;
    size_t count;
};

static inline struct samples samples_new(void)
{
    return (struct samples){.values = map_resident(MAX_SAMPLES * sizeof(double))};
}

static inline void samples_add(struct samples *samples, tw_ns now, tw_ns due)
{
    if (samples->count == MAX_SAMPLES)
        errx(EXIT_FAILURE, "the server called over %d timers", MAX_SAMPLES);
    samples->values[samples->count++] = (double)(int64_t)(now - due);
}

#endif
