#ifndef TICKWHEEL_BENCH_PLAN_H
#define TICKWHEEL_BENCH_PLAN_H

#include "job.h"
#include "options.h"

/* The jobs that the options ask for, those of one setting side by side. Exits on a mistake. */
struct job_list plan_jobs(const struct options *options);

#endif
