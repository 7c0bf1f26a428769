/* The speed and memory targets that the project holds itself to. */
#ifndef TICKWHEEL_BENCH_TARGETS_H
#define TICKWHEEL_BENCH_TARGETS_H

#include "job.h"

struct verdict {
    const struct job *job;
    const char *metric;
    const char *against; /* what `value` is a ratio to; NULL if it is the figure itself */
    double value;
    double limit;
    bool is_least;       /* the limit is the least that will do, not the most */
    bool is_goal;        /* hoped for, beyond a target */
    const char *outcome; /* "met", "missed", or "within noise" if only some rounds would meet it */
};

/* Calls `report` for each target that the jobs have the figures for. */
void judge_targets(const struct job_list *list, void (*report)(const struct verdict *, void *),
                   void *context);

#endif
