/*
 * The lateness of a 1 ms periodic timer while another thread starts timers flat out.
 *
 * Every period counts, also one that was skipped: it is as late as the call that ended the stall.
 * Counting calls alone would show a stall of 100 ms as one bad figure among hundreds.
 */
#include "process.h"
#include "service.h"
#include "workloads.h"

#include <err.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { PERIOD = 1000000, MAX_PERIODS = 600000 };

struct heartbeat {
    tw_ns next_due;
    _Atomic tw_ns flood_ended; /* TW_NEVER until it has */
    double *lateness;
    size_t periods;
    sem_t done;
};

static unsigned on_beat(const tw_event *event, void *data)
{
    struct heartbeat *const beat = data;
    const tw_ns now = real_now();

    for (uint64_t i = 0; i <= event->missed; i++) {
        if (beat->periods == MAX_PERIODS)
            errx(EXIT_FAILURE, "the flood took over %d periods", MAX_PERIODS);
        beat->lateness[beat->periods++] = (double)(int64_t)(now - beat->next_due);
        beat->next_due += PERIOD;
    }

    /* Go on until the whole flood is covered, so that a stall at its end shows too. */
    if (beat->next_due <= atomic_load(&beat->flood_ended))
        return TW_TASK_CONTINUE;
    sem_post(&beat->done);
    return TW_TASK_DONE;
}

/* Rounding to the tick delays every call alike. Half a tick is the average, and is repeatable. */
static void start_heartbeat(struct heartbeat *beat)
{
    const tw_ns first = (real_now() / PERIOD + 1) * PERIOD + PERIOD / 2;
    const tw_task task = {
        .delay = first, .period = PERIOD, .fn = on_beat, .data = beat, .flags = TW_FLAG_ABSOLUTE};

    beat->next_due = first;
    require(tw_manager_submit(opened_manager(), &task, 1, NULL), "tw_manager_submit");
}

static void measure_flood(const struct job *job, double *figures)
{
    static struct heartbeat beat = {.flood_ended = TW_NEVER};
    static struct probe probes[MAX_BATCH]; /* none fires, so they can be used over and over */
    const struct service *const service = job->subject;

    for (size_t i = 0; i < MAX_BATCH; i++)
        probes[i].delay_ms = HOUR_MS + (uint32_t)i;
    beat.lateness = map_resident(MAX_PERIODS * sizeof *beat.lateness);
    sem_init(&beat.done, 0, 0);
    service->open(job->setting.workers, PERIOD);
    start_heartbeat(&beat);

    for (size_t done = 0; done < job->setting.timers; done += service->batch)
        service->start(probes, service->batch);
    atomic_store(&beat.flood_ended, real_now());
    sem_wait(&beat.done);
    tw_manager_free(opened_manager());

    summarise_lateness(beat.lateness, beat.periods, figures);
    figures[LATENESS_FIGURES] = (double)beat.periods;
}

const struct workload flood_workload = {
    .name = "flood",
    .summary = "the lateness of a 1 ms periodic timer while a thread starts 10 million others",
    .metrics = (const char *const[]){"p50_us", "p99_us", "max_us", "periods", NULL},
    .measure = measure_flood,
    .entrants = both_managers,
    .threads = ONE_STARTER,
    .sizing = FIXED_SIZE,
    .timers = 10000000,
};
