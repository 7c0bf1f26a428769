/* From options to jobs: which subjects meet which workloads, at which sizes. */
#include "plan.h"
#include "subjects/builtin.h"
#include "text.h"
#include "workloads.h"

#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct workload *const all_workloads[] = {
    &churn_workload,
    &hold_workload,
    &keepalive_workload,
    &storm_workload,
    &clear_workload,
    &deadlines_workload,
    &deadlines_release_workload,
    &deadlines_handoff_workload,
    &deadlines_many_workload,
    &load_workload,
    &cancel_workload,
    &fine_tick_workload,
    &idle_workload,
    &flood_workload,
    &saturated_workload,
    &leases_expire_workload,
    &leases_pending_workload,
    NULL,
};

static const bench_subject *const built_in[] = {
    &wheel_subject,    &queue_at_subject,        &queue_delay_subject, &libuv_subject,
    &libevent_subject, &libevent_common_subject, &libev_subject,       &libev_lazy_subject,
    &hashed_subject,   &floor_subject,
#ifdef BENCH_HAS_ASIO
    &asio_subject,
#endif
};

enum { BUILT_IN = sizeof built_in / sizeof built_in[0] };

/* Those that are built in, the loaded peers, and then NULL. */
static const bench_subject *subjects[BUILT_IN + MAX_LIST + 1];

/* In --subjects, this name stands for every loaded peer. */
static const char all_peers[] = "peers";

static bool is_workload(const char *name)
{
    for (const struct workload *const *each = all_workloads; *each != NULL; each++) {
        if (strcmp((*each)->name, name) == 0)
            return true;
    }
    return false;
}

static bool is_entrant(const struct workload *workload, const char *name)
{
    for (const struct entrant *each = workload->entrants; each && each->name != NULL; each++) {
        if (strcmp(each->name, name) == 0)
            return true;
    }
    return false;
}

static bool is_subject(const char *name)
{
    if (strcmp(name, all_peers) == 0)
        return true;
    for (const bench_subject **each = subjects; *each != NULL; each++) {
        if (strcmp((*each)->name, name) == 0)
            return true;
    }
    for (const struct workload *const *each = all_workloads; *each != NULL; each++) {
        if (is_entrant(*each, name))
            return true;
    }
    return false;
}

/* Such a name needs no quoting in JSON, in CSV or on a terminal. */
static bool is_plain_name(const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-";

    return name != NULL && name[0] != '\0' && name[strspn(name, plain)] == '\0';
}

static void check_names(const char *kind, const char *list, bool (*exists)(const char *))
{
    if (list == NULL)
        return;

    char *const copy = strdup(list);

    for (char *rest = copy; rest != NULL;) {
        const char *const name = strsep(&rest, ",");

        if (!is_plain_name(name))
            errx(EXIT_USAGE, "a %s's name is letters, digits and '-'", kind);
        if (!exists(name))
            errx(EXIT_USAGE, "there is no %s '%s'; see --help", kind, name);
    }
    free(copy);
}

static const bench_subject *load_peer(const char *path)
{
    /* Given a bare file name, dlopen() would search the system's libraries instead. */
    char *const full_path = realpath(path, NULL);

    if (full_path == NULL) {
        complain("--peer '%s': %s", path, strerror(errno));
        exit(EXIT_USAGE);
    }

    void *const library = dlopen(full_path, RTLD_NOW);
    const bench_subject *const peer = library != NULL ? dlsym(library, "bench_peer") : NULL;

    free(full_path);
    if (peer == NULL) {
        complain("--peer: %s", dlerror());
        exit(EXIT_USAGE);
    }
    if (!is_plain_name(peer->name) || is_subject(peer->name))
        errx(EXIT_USAGE, "--peer: an adapter needs a name of its own, of letters, digits and '-'");
    if (!peer->open || !peer->start || !peer->extend || !peer->cancel || !peer->advance)
        errx(EXIT_USAGE, "--peer: %s lacks a function; only init is optional", peer->name);
    return peer;
}

static struct job *add_job(struct job_list *list, const struct setting *setting, const char *name,
                           const void *subject)
{
    list->jobs = reallocarray(list->jobs, list->count + 1, sizeof *list->jobs);
    if (list->jobs == NULL)
        err(EXIT_FAILURE, "cannot plan the run");
    list->jobs[list->count] =
        (struct job){.setting = *setting, .subject_name = name, .subject = subject};
    return &list->jobs[list->count++];
}

static void add_subjects(struct job_list *list, const struct options *options,
                         const struct setting *setting)
{
    for (size_t i = 0; subjects[i] != NULL; i++) {
        const bench_subject *const subject = subjects[i];
        const bool is_peer = i >= BUILT_IN;
        const bool is_chosen = in_list(options->subjects, subject->name) ||
                               (is_peer && in_list(options->subjects, all_peers));

        if (!is_chosen || !in_list(subject->workloads, setting->workload->name))
            continue;
        if (subject->max_timers != 0 && setting->timers > subject->max_timers) {
            printf("%s skips %s at %zu timers: above %zu it takes too long.\n", subject->name,
                   setting->workload->name, setting->timers, subject->max_timers);
            continue;
        }
        add_job(list, setting, subject->name, subject)->is_other_wheel =
            is_peer || subject == &hashed_subject;
    }
}

static void add_setting(struct job_list *list, const struct options *options,
                        const struct setting *setting)
{
    if (setting->workload->entrants == NULL) {
        add_subjects(list, options, setting);
        return;
    }
    for (const struct entrant *each = setting->workload->entrants; each->name != NULL; each++) {
        if (in_list(options->subjects, each->name))
            add_job(list, setting, each->name, each->subject);
    }
}

static void add_size(struct job_list *list, const struct options *options,
                     const struct workload *workload, size_t timers)
{
    struct setting setting = {.workload = workload, .timers = timers};

    if (workload->threads == ONE_STARTER) {
        setting.starters = 1;
        setting.workers = 1;
    }
    if (workload->threads == NO_THREADS || workload->threads == ONE_STARTER) {
        add_setting(list, options, &setting);
        return;
    }
    for (size_t i = 0; i < options->starters.count; i++) {
        for (size_t j = 0; j < options->workers.count; j++) {
            setting.starters = (unsigned)options->starters.items[i];
            setting.workers = (unsigned)options->workers.items[j];
            if (setting.starters > 1 || workload->threads == ANY_STARTERS)
                add_setting(list, options, &setting);
        }
    }
}

static void add_workload(struct job_list *list, const struct options *options,
                         const struct workload *workload)
{
    switch (workload->sizing) {
    case BY_SIZES:
        for (size_t i = 0; i < options->sizes.count; i++)
            add_size(list, options, workload, (size_t)options->sizes.items[i]);
        break;
    case BY_IN_FLIGHT:
        for (size_t i = 0; i < options->in_flight.count; i++)
            add_size(list, options, workload, (size_t)options->in_flight.items[i]);
        break;
    case BY_LOAD_SIZE:
        add_size(list, options, workload, (size_t)options->load_size);
        break;
    case FIXED_SIZE:
        add_size(list, options, workload,
                 (size_t)((workload->timers + options->shorten - 1) / options->shorten));
        break;
    }
}

struct job_list plan_jobs(const struct options *options)
{
    struct job_list list = {0};

    memcpy(subjects, built_in, sizeof built_in);
    for (size_t i = 0; i < options->peers.count; i++)
        subjects[BUILT_IN + i] = load_peer(options->peers.items[i]);
    check_names("workload", options->workloads, is_workload);
    check_names("subject", options->subjects, is_subject);

    for (const struct workload *const *each = all_workloads; *each != NULL; each++) {
        if (in_list(options->workloads, (*each)->name))
            add_workload(&list, options, *each);
    }
    if (list.count == 0)
        errx(EXIT_USAGE, "none of these subjects runs any of these workloads");
    for (size_t i = 0; i < list.count; i++)
        list.jobs[i].shorten = (unsigned)options->shorten;
    return list;
}
