#include "targets.h"
#include "options.h"

#include <string.h>

enum { HUNDRED = 100, THOUSAND = 1000, MILLION = 1000000, TEN_MILLION = 10000000 };

/* What sets some targets apart. */
enum {
    AT_LEAST = 1, /* the limit is the least that meets the target, not the most */
    GOAL = 2,     /* hoped for, beyond a target */
    ONE_THREAD = 4,
    SEVERAL_THREADS = 8
};

struct target {
    const char *workloads;
    size_t timers; /* 0 for any */
    const char *subjects;
    const char *metric;
    double limit;
    const char *against; /* the limit is a ratio to the best of these subjects; NULL if absolute */
    unsigned traits;
};

/* Two values of `against` that are not lists of subjects. */
static const char other_wheels[] = "other wheels";
static const char itself_at_a_million[] = "itself at 1M";

static const char timed[] = "churn,hold,keepalive";
static const char ours[] = "wheel,queue-at,queue-delay";
static const char start_and_cancel[] = "deadlines,deadlines-many";
static const char managers[] = "manager,manager-batch";

static const struct target targets[] = {
    {"churn", HUNDRED, "wheel", "time_ns", 0.5, "libev", 0},
    {"churn", THOUSAND, "wheel", "time_ns", 0.5, "libev", 0},
    {"churn", MILLION, "wheel", "time_ns", 0.33, "libev", 0},
    {"churn", MILLION, "wheel", "time_ns", 0.2, "libev", GOAL},
    {"hold", MILLION, "wheel", "time_ns", 0.20, "libev", 0},
    {"keepalive", MILLION, "wheel", "time_ns", 0.38, "libev", 0},
    {"storm", MILLION, ours, "steady_worst_us", 1, "libev", 0},
    {"churn", MILLION, "wheel", "time_ns", 1, other_wheels, 0},
    {"hold", MILLION, "wheel", "time_ns", 0.6, other_wheels, 0},
    {"keepalive", MILLION, "wheel", "time_ns", 0.7, other_wheels, 0},
    {"storm", MILLION, "wheel", "steady_worst_us", 0.01, other_wheels, 0},
    {timed, 0, "wheel", "time_ns", 1, other_wheels, GOAL},
    {"storm", 0, "wheel", "steady_worst_us", 1, other_wheels, GOAL},
    {"churn", HUNDRED, "queue-at", "time_ns", 0.8, "libev", 0},
    {"churn", THOUSAND, "queue-at", "time_ns", 0.8, "libev", 0},
    {timed, MILLION, "queue-at", "time_ns", 0.6, "libev", 0},
    {timed, THOUSAND, ours, "time_ns", 1, "libuv,libevent,libevent-common,libev", 0},
    {timed, TEN_MILLION, ours, "time_ns", 2, itself_at_a_million, 0},
    {"churn", TEN_MILLION, ours, "bytes", 1.01, itself_at_a_million, 0},
    {"clear", TEN_MILLION, "queue-clear,queue-free", "time_ns", 100, NULL, 0},

    {start_and_cancel, 0, "manager", "time_ns", 1, "libevent-locked", ONE_THREAD},
    {start_and_cancel, 0, "manager", "time_ns", 0.35, "libevent-locked", SEVERAL_THREADS},
    {"deadlines", 0, "manager", "time_ns", 0.2, "libevent-locked", SEVERAL_THREADS | GOAL},
    {"deadlines-release", 0, "manager", "time_ns", 1.3, "libevent-locked", ONE_THREAD},
    {"deadlines-release", 0, "manager", "time_ns", 0.5, "libevent-locked", SEVERAL_THREADS},
    {"deadlines-handoff", 0, "manager", "time_ns", 0.7, "libevent-locked", 0},

    {"load", MILLION, managers, "cpu_ns", 1.0 / 8, "plain-libuv", 0},
    {"load", MILLION, managers, "cpu_ns", 1.0 / 15, "plain-libuv", GOAL},
    {"load", MILLION, managers, "start_ns", 2, "plain-libuv", 0},
    {"load", MILLION, managers, "bytes", 112, NULL, 0},
    {"load,cancel", MILLION, managers, "p99_us", 2000, NULL, 0},
    {"load,cancel,fine-tick", 0, managers, "early", 0, NULL, 0},
    {"fine-tick", 0, managers, "p99_us", 500, NULL, 0},
    {"idle", 0, managers, "wakeups", 1, NULL, 0},
    {"flood", 0, managers, "p99_us", 2000, NULL, 0},

    {"saturated", 0, "adapter", "p99_ms", 1.2, "uv-timer", 0},
    {"saturated", 0, "adapter", "heartbeats_pct", 0.9, "uv-timer", AT_LEAST},
    {"saturated", 0, "adapter", "stats_p99_x", 1.13, NULL, 0},
    {"saturated", 0, "adapter", "stats_max_x", 1.13, NULL, 0},
    {"saturated", 0, "adapter", "stats_under", 0, NULL, 0},
    {"saturated", 0, "adapter", "clock_reads", 1, NULL, 0},
    {"leases-expire", MILLION, "adapter", "worst_trip_ms", 1.0 / 50, "uv-timer", 0},
    {"leases-pending", MILLION, "adapter", "cpu_us", 0.75, "uv-timer", 0},
};

static bool applies(const struct target *target, const struct job *job)
{
    const unsigned excluded_by = job->setting.starters > 1 ? ONE_THREAD : SEVERAL_THREADS;

    return (target->traits & excluded_by) == 0 &&
           in_list(target->workloads, job->setting.workload->name) &&
           in_list(target->subjects, job->subject_name) &&
           (target->timers == 0 || target->timers == job->setting.timers);
}

static struct summary figures_for(const struct target *target, const struct job *job)
{
    size_t metric = 0;

    while (strcmp(job->setting.workload->metrics[metric], target->metric) != 0)
        metric++;
    return job_summary(job, metric);
}

static bool is_rival(const struct target *target, const struct job *other)
{
    if (target->against == other_wheels)
        return other->is_other_wheel;
    return in_list(target->against, other->subject_name);
}

/* Returns NULL if the run has none. */
static const struct job *best_rival(const struct job_list *list, const struct target *target,
                                    const struct job *own)
{
    struct setting setting = own->setting;
    const struct job *best = NULL;

    if (target->against == itself_at_a_million) {
        setting.timers = MILLION;
        return find_job(list, &setting, own->subject_name);
    }
    for (const struct job *other = list->jobs; other < list->jobs + list->count; other++) {
        if (!same_setting(&other->setting, &setting) || !is_rival(target, other))
            continue;
        if (best == NULL || figures_for(target, other).median < figures_for(target, best).median)
            best = other;
    }
    return best;
}

static const char *outcome_of(struct summary own, struct summary unit, const struct target *target)
{
    const double limit = target->limit;

    if (target->traits & AT_LEAST) {
        if (own.median >= limit * unit.median)
            return "met";
        return own.max >= limit * unit.min ? "within noise" : "missed";
    }

    /* What must never happen is not excused by the rounds in which it did not. */
    if (limit == 0)
        return own.max == 0 ? "met" : "missed";
    if (own.median <= limit * unit.median)
        return "met";
    return own.min <= limit * unit.max ? "within noise" : "missed";
}

/* Returns false if the run lacks the figures. */
static bool judge(const struct job_list *list, const struct target *target, const struct job *own,
                  struct verdict *result)
{
    const struct summary figures = figures_for(target, own);
    struct summary unit = {1, 1, 1};

    *result = (struct verdict){.job = own,
                               .metric = target->metric,
                               .limit = target->limit,
                               .is_least = target->traits & AT_LEAST,
                               .is_goal = target->traits & GOAL};
    if (target->against != NULL) {
        const struct job *const rival = best_rival(list, target, own);

        if (rival == NULL)
            return false;
        unit = figures_for(target, rival);
        result->against =
            target->against == itself_at_a_million ? target->against : rival->subject_name;
    }
    result->value = figures.median / unit.median;
    result->outcome = outcome_of(figures, unit, target);
    return true;
}

void judge_targets(const struct job_list *list, void (*report)(const struct verdict *, void *),
                   void *context)
{
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
        for (const struct job *own = list->jobs; own < list->jobs + list->count; own++) {
            struct verdict result;

            if (own->shorten == 1 && applies(&targets[i], own) &&
                judge(list, &targets[i], own, &result))
                report(&result, context);
        }
    }
}
