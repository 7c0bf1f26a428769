/*
 * Threads start one-shot timers on the real clock, and a worker fires them. Lateness counts from a
 * clock read just before the call that starts the timer.
 */
#include "process.h"
#include "random_index.h"
#include "service.h"

#include <err.h>
#include <pthread.h>
#include <stdlib.h>

enum { SHORTEST_DELAY_MS = 1000, LONGEST_DELAY_MS = 3000 };
enum { STREAM_DELAY_MS = 5, STREAM_INTERVAL_NS = 1000 };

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
    struct probe *const probes = map_resident(job->timers * sizeof *probes);
    uint64_t random_state = 0;

    for (size_t i = 0; i < job->timers; i++) {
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
    const unsigned count = job->threads;
    const uint64_t timers = job->timers;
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

static void check_calls(const struct probe *probes, size_t timers)
{
    double *const lateness = map_resident(timers * sizeof *lateness);
    size_t calls = 0;
    size_t early = 0;

    for (const struct probe *probe = probes; probe < probes + timers; probe++) {
        if (probe->calls < probe->must_fire || probe->calls > probe->may_fire)
            errx(EXIT_FAILURE, "a %s timer was called %u times",
                 probe->must_fire ? "pending" : "cancelled", probe->calls);
        if (probe->calls == 0)
            continue;
        early += probe->called_at < probe->due;
        lateness[calls++] = (double)(int64_t)(probe->called_at - probe->due);
    }
    report_lateness(lateness, calls);
    report_figure("early", (double)early);
}

/* Each timer is 1 to 3 s ahead, and the threads start them as fast as they can. */
static void measure(const struct job *job, tw_ns tick, unsigned cancel_percent)
{
    const struct service *const service = job->subject;
    const size_t timers = job->timers;
    const double read_ns = clock_read_ns();

    /* Our own memory is all resident from here on, so the rise of the peak is the service's. */
    struct probe *const probes = make_probes(job, cancel_percent);
    const double cpu_before = cpu_ns();
    const double peak_before = peak_bytes();

    service->open(tick);
    report_figure("start_ns", run_starters(job, probes, read_ns));

    /* The timers are to fire in a service that is running, not in one that is shutting down. */
    real_sleep(TW_MS(LONGEST_DELAY_MS) / job->shorten);
    service->join();

    report_figure("cpu_ns", (cpu_ns() - cpu_before) / (double)timers);
    report_figure("bytes", (peak_bytes() - peak_before) / (double)timers);
    check_calls(probes, timers);
}

static void measure_load(const struct job *job)
{
    measure(job, TW_MS(1), 0);
}

static void measure_cancel(const struct job *job)
{
    measure(job, TW_MS(1), 90);
}

static void measure_fine_tick(const struct job *job)
{
    measure(job, TW_US(100), 0);
}

/* One thread starts a million short timers a second, so it and the worker are busy at once. */
static void measure_stream(const struct job *job)
{
    const struct service *const service = job->subject;
    struct probe *const probes = make_probes(job, 0);

    service->open(TW_MS(1));

    const tw_ns began = real_now();

    for (size_t i = 0; i < job->timers; i++) {
        tw_ns now = real_now();

        while (now < began + i * STREAM_INTERVAL_NS)
            now = real_now();
        probes[i].delay_ms = STREAM_DELAY_MS;
        probes[i].due = now + TW_MS(STREAM_DELAY_MS);
        service->start(&probes[i], 1);
    }

    /* A worker could also seem to keep up by slowing the starts. */
    report_figure("interval_ns", (double)(real_now() - began) / (double)job->timers);
    real_sleep(2 * TW_MS(STREAM_DELAY_MS));
    service->join();
    check_calls(probes, job->timers);
}

static const struct named_subject services[] = {
    {"manager", &manager_service},
    {"manager-batch", &manager_batch_service},
    {"manager-polled", &polled_manager_service},
    {"plain-libuv", &plain_libuv_service},
    {0},
};

const struct workload firing_workloads[] = {
    {"load", measure_load, services},
    {"cancel", measure_cancel, services},
    {"fine-tick", measure_fine_tick, services},
    {"stream", measure_stream, services},
    {0},
};
