#include "report.h"
#include "targets.h"

#include <math.h>

enum { METRICS_ACROSS = 3 };

/* A list that is being written, whose first item is led by something else than the others. */
struct writer {
    FILE *out;
    const char *lead;
};

/* The median as a share of the baseline's. NaN if the run has no baseline, or that is 0. */
static double ratio_to_baseline(const struct job_list *list, const struct job *own, size_t metric)
{
    const char *const name = own->setting.workload->baseline;
    const struct job *const baseline = name != NULL ? find_job(list, &own->setting, name) : NULL;
    const double unit = baseline != NULL ? job_summary(baseline, metric).median : 0;

    return unit > 0 ? job_summary(own, metric).median / unit : (double)NAN;
}

static void write_setting(FILE *out, const struct setting *setting)
{
    fprintf(out, "%s, timers %zu", setting->workload->name, setting->timers);
    if (setting->starters > 0)
        fprintf(out, ", starters %u, workers %u", setting->starters, setting->workers);
}

static void write_cell(FILE *out, struct summary figures, double ratio)
{
    if (isnan(figures.median))
        fprintf(out, " %15s", "-");
    else
        fprintf(out, " %15.*f", figures.median < 10 ? 2 : 1, figures.median);
    if (figures.median > 0 && figures.max > figures.min)
        fprintf(out, " %5.0f%%", 100 * (figures.max - figures.min) / figures.median);
    else
        fprintf(out, " %6s", "-");
    if (isnan(ratio))
        fprintf(out, " %7s", "-");
    else
        fprintf(out, " %7.*f", ratio < 100 ? 3 : 0, ratio);
}

static void write_verdict(const struct verdict *verdict, void *context)
{
    struct writer *const list = context;

    fprintf(list->out, "%s  %-12s  %-13s  ", list->lead, verdict->outcome,
            verdict->job->subject_name);
    write_setting(list->out, &verdict->job->setting);
    fprintf(list->out, ": %s %.4g", verdict->metric, verdict->value);
    if (verdict->against != NULL)
        fprintf(list->out, " x %s", verdict->against);
    fprintf(list->out, ", at %s %.4g%s\n", verdict->is_least ? "least" : "most", verdict->limit,
            verdict->is_goal ? " (a goal)" : "");
    list->lead = "";
}

/* A row for each job that has this setting, and columns for the metrics from `first` to `end`. */
static void write_rows(FILE *out, const struct job_list *list, const struct setting *setting,
                       size_t first, size_t end)
{
    fprintf(out, "  %-15s %6s", "", "rounds");
    for (size_t metric = first; metric < end; metric++)
        fprintf(out, " %15s %6s %7s", setting->workload->metrics[metric], "spread", "ratio");
    fputc('\n', out);

    for (const struct job *job = list->jobs; job < list->jobs + list->count; job++) {
        if (!same_setting(&job->setting, setting))
            continue;
        fprintf(out, "  %-15s %6u", job->subject_name, job->rounds);
        for (size_t metric = first; metric < end; metric++)
            write_cell(out, job_summary(job, metric), ratio_to_baseline(list, job, metric));
        fputc('\n', out);
    }
}

static void write_table(FILE *out, const struct job_list *list, const struct setting *setting)
{
    const size_t count = metric_count(setting->workload);

    fputc('\n', out);
    write_setting(out, setting);
    if (setting->workload->baseline != NULL)
        fprintf(out, " (ratios to %s)", setting->workload->baseline);
    fputc('\n', out);
    for (size_t first = 0; first < count; first += METRICS_ACROSS) {
        const size_t end = first + METRICS_ACROSS;

        write_rows(out, list, setting, first, end < count ? end : count);
    }
}

void write_tables(FILE *out, const struct job_list *list)
{
    fputs("Figures are medians over the rounds. Spread is (max - min) / median.\n", out);
    for (const struct job *job = list->jobs; job < list->jobs + list->count; job++) {
        if (job == list->jobs || !same_setting(&job->setting, &job[-1].setting))
            write_table(out, list, &job->setting);
    }
    judge_targets(list, write_verdict, &(struct writer){out, "\nTargets\n"});
}

static void begin_json_item(struct writer *list, const struct job *job, const char *metric)
{
    const struct setting *const setting = &job->setting;

    fprintf(list->out,
            "%s\n    {\"workload\": \"%s\", \"timers\": %zu, \"starters\": %u, \"workers\": %u, "
            "\"subject\": \"%s\", \"metric\": \"%s\"",
            list->lead, setting->workload->name, setting->timers, setting->starters,
            setting->workers, job->subject_name, metric);
    list->lead = ",";
}

static void write_json_result(struct writer *list, const struct job *job, size_t metric,
                              double ratio)
{
    const struct workload *const workload = job->setting.workload;
    const struct summary figures = job_summary(job, metric);

    if (isnan(figures.median))
        return;
    begin_json_item(list, job, workload->metrics[metric]);
    fprintf(list->out, ", \"rounds\": %u", job->rounds);
    fprintf(list->out, ", \"median\": %g, \"min\": %g, \"max\": %g", figures.median, figures.min,
            figures.max);
    if (!isnan(ratio))
        fprintf(list->out, ", \"against\": \"%s\", \"ratio\": %g", workload->baseline, ratio);
    fputc('}', list->out);
}

static void write_json_verdict(const struct verdict *verdict, void *context)
{
    struct writer *const list = context;

    begin_json_item(list, verdict->job, verdict->metric);
    if (verdict->against != NULL)
        fprintf(list->out, ", \"against\": \"%s\"", verdict->against);
    if (verdict->is_least)
        fputs(", \"at_least\": true", list->out);
    if (verdict->is_goal)
        fputs(", \"goal\": true", list->out);
    fprintf(list->out, ", \"value\": %g, \"limit\": %g, \"outcome\": \"%s\"}", verdict->value,
            verdict->limit, verdict->outcome);
}

void write_json(FILE *out, const struct job_list *list)
{
    struct writer results = {out, ""};

    fprintf(out, "{\n  \"shorten\": %u,\n  \"results\": [", list->jobs->shorten);
    for (const struct job *job = list->jobs; job < list->jobs + list->count; job++) {
        for (size_t metric = 0; metric < metric_count(job->setting.workload); metric++)
            write_json_result(&results, job, metric, ratio_to_baseline(list, job, metric));
    }
    fputs("\n  ],\n  \"targets\": [", out);
    judge_targets(list, write_json_verdict, &(struct writer){out, ""});
    fputs("\n  ]\n}\n", out);
}

void write_csv(FILE *out, const struct job_list *list)
{
    fputs("workload,timers,starters,workers,subject,metric,median,min,max\n", out);
    for (const struct job *job = list->jobs; job < list->jobs + list->count; job++) {
        const struct setting *const setting = &job->setting;

        for (size_t metric = 0; metric < metric_count(setting->workload); metric++) {
            const struct summary figures = job_summary(job, metric);

            if (isnan(figures.median))
                continue;
            fprintf(out, "%s,%zu,%u,%u,%s,%s,%g,%g,%g\n", setting->workload->name, setting->timers,
                    setting->starters, setting->workers, job->subject_name,
                    setting->workload->metrics[metric], figures.median, figures.min, figures.max);
        }
    }
}
