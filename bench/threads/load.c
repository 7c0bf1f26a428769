/*
 * Threads start one-shot timers as fast as they can, each 1 to 3 s ahead on the real clock.
 * Lateness counts from a clock read just before the call that starts the timer.
 */
#include "process.h"
#include "random_index.h"
#include "service.h"
#include "workloads.h"

#include <err.h>
#include <pthread.h>
#include <stdlib.h>

enum { SHORTEST_DELAY_MS = 1000, LONGEST_DELAY_MS = 3000 };

/* The figures, in the order of the metrics. The first three are per timer. */
enum { START_TIME, CPU_TIME, BYTES, LATENESS, EARLY = LATENESS + LATENESS_FIGURES };

struct starter {
    pthread_t thread;
    const struct service *service;
    struct probe *probes;
    size_t count;
    size_t clock_reads;
    tw_ns starting; /* how long all its starts took */
};

static double clock_read_ns(void)
{
    enum { READS = 1000, TRIES = 20 };
    tw_ns fastest = TW_NEVER;

    for (unsigned try = 0; try < TRIES; try++) {
        const tw_ns began = real_now();
        tw_ns length = 0;

        for (unsigned i = 0; i < READS; i++)
            length = real_now() - began;
        if (length < fastest)
            fastest = length;
    }
    return (double)fastest / READS;
}

static struct probe *make_probes(const struct job *job, unsigned cancel_percent)
{
    struct probe *const probes = map_resident(job->setting.timers * sizeof *probes);
    uint64_t random_state = 0;

    for (size_t i = 0; i < job->setting.timers; i++) {
        const uint64_t extra =
            random_index(&random_state, LONGEST_DELAY_MS - SHORTEST_DELAY_MS + 1);

        probes[i].delay_ms = (uint32_t)(SHORTEST_DELAY_MS + extra) / job->shorten;
        probes[i].must_fire = random_index(&random_state, 100) >= cancel_percent;
        probes[i].may_fire = true;
    }
    return probes;
}

static void start_all(struct starter *starter)
{
    const size_t batch = starter->service->batch;
    const tw_ns began = real_now();

    for (size_t done = 0; done < starter->count; done += batch) {
        struct probe *const probes = starter->probes + done;
        const size_t count = starter->count - done < batch ? starter->count - done : batch;
        const tw_ns now = real_now();

        for (size_t i = 0; i < count; i++)
            probes[i].due = now + probes[i].delay_ms * TW_MS(1);
        starter->service->start(probes, count);
    }
    starter->starting = real_now() - began;
    starter->clock_reads = (starter->count + batch - 1) / batch;
}

static void *run_starter(void *argument)
{
    struct starter *const starter = argument;

    start_all(starter);
    for (struct probe *probe = starter->probes; probe < starter->probes + starter->count; probe++) {
        if (!probe->must_fire)
            probe->may_fire = !starter->service->cancel(probe);
    }
    return NULL;
}

/* Returns how long a thread spent on one start, less our own clock read, which would hide a gap. */
static double run_starters(const struct job *job, struct probe *probes, double read_ns)
{
    const unsigned count = job->setting.starters;
    const uint64_t timers = job->setting.timers;
    struct starter starters[MAX_THREADS];
    double total = 0;

    for (unsigned i = 0; i < count; i++) {
        const size_t first = (size_t)(timers * i / count);
        const size_t end = (size_t)(timers * (i + 1) / count);

        starters[i] = (struct starter){
            .service = job->subject, .probes = probes + first, .count = end - first};
        require(pthread_create(&starters[i].thread, NULL, run_starter, &starters[i]),
                "pthread_create");
    }
    for (unsigned i = 0; i < count; i++) {
        pthread_join(starters[i].thread, NULL);
        total += (double)starters[i].starting - read_ns * (double)starters[i].clock_reads;
    }
    return total / (double)timers;
}

static void check_calls(const struct probe *probes, size_t timers, double *figures)
{
    double *const lateness = map_resident(timers * sizeof *lateness);
    size_t calls = 0;

    figures[EARLY] = 0;
    for (const struct probe *probe = probes; probe < probes + timers; probe++) {
        if (probe->calls < probe->must_fire || probe->calls > probe->may_fire)
            errx(EXIT_FAILURE, "a %s timer was called %u times",
                 probe->must_fire ? "pending" : "cancelled", probe->calls);
        if (probe->calls == 0)
            continue;
        figures[EARLY] += probe->called_at < probe->due;
        lateness[calls++] = (double)(int64_t)(probe->called_at - probe->due);
    }
    summarise_lateness(lateness, calls, &figures[LATENESS]);
}

static void measure(const struct job *job, tw_ns tick, unsigned cancel_percent, double *figures)
{
    const struct service *const service = job->subject;
    const size_t timers = job->setting.timers;
    const double read_ns = clock_read_ns();

    /* Our own memory is all resident from here on, so the rise of the peak is the service's. */
    struct probe *const probes = make_probes(job, cancel_percent);
    const struct usage before = usage_so_far();

    service->open(job->setting.workers, tick);
    figures[START_TIME] = run_starters(job, probes, read_ns);

    /* The timers are to fire in a service that is running, not in one that is shutting down. */
    real_sleep(TW_MS(LONGEST_DELAY_MS) / job->shorten);
    service->join();

    const struct usage after = usage_so_far();

    figures[CPU_TIME] = (after.cpu_ns - before.cpu_ns) / (double)timers;
    figures[BYTES] = (after.peak_bytes - before.peak_bytes) / (double)timers;
    check_calls(probes, timers, figures);
}

static void measure_load(const struct job *job, double *figures)
{
    measure(job, TW_MS(1), 0, figures);
}

static void measure_cancel(const struct job *job, double *figures)
{
    measure(job, TW_MS(1), 90, figures);
}

static void measure_fine_tick(const struct job *job, double *figures)
{
    measure(job, TW_US(100), 0, figures);
}

static const char *const metrics[] = {"start_ns", "cpu_ns", "bytes", "p50_us",
                                      "p99_us",   "max_us", "early", NULL};

static const struct entrant entrants[] = {
    {"manager", &manager_service},
    {"manager-batch", &manager_batch_service},
    {"plain-libuv", &plain_libuv_service},
    {0},
};

const struct workload load_workload = {
    .name = "load",
    .summary = "threads start timers 1 to 3 s ahead, which fire on workers",
    .baseline = "plain-libuv",
    .metrics = metrics,
    .measure = measure_load,
    .entrants = entrants,
    .threads = ANY_STARTERS,
    .sizing = BY_LOAD_SIZE,
};

const struct workload cancel_workload = {
    .name = "cancel",
    .summary = "load, but each thread goes on to cancel 90% of its timers",
    .baseline = "plain-libuv",
    .metrics = metrics,
    .measure = measure_cancel,
    .entrants = entrants,
    .threads = ANY_STARTERS,
    .sizing = BY_LOAD_SIZE,
};

const struct workload fine_tick_workload = {
    .name = "fine-tick",
    .summary = "load, with 100,000 timers and a tick of 100 us",
    .metrics = metrics,
    .measure = measure_fine_tick,
    .entrants = manager_alone,
    .threads = ONE_STARTER,
    .sizing = FIXED_SIZE,
    .timers = 100000,
};
