/* The results, for people and for programs. */
#ifndef TICKWHEEL_BENCH_REPORT_H
#define TICKWHEEL_BENCH_REPORT_H

#include "job.h"

#include <stdio.h>

void write_tables(FILE *out, const struct job_list *list);
void write_json(FILE *out, const struct job_list *list);
void write_csv(FILE *out, const struct job_list *list);

#endif
