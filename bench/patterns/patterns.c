/*
 * Many threads keep timers in flight on one keeper, and almost nothing fires. Each thread has a
 * block of handles, and repeats one step on it. The figure is wall time per step over all threads.
 */
#include "clock.h"
#include "job.h"
#include "keeper.h"
#include "process.h"
#include "random_index.h"

#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

enum { STEPS = 2000000, BUNDLE = 100, PAGE = 4096, DEADLINE_SECONDS = 5, IDLE_SECONDS = 30 };

struct pattern {
    bool resets_at_random; /* otherwise a step cancels the oldest timer and starts another */
    bool hedges;           /* and then pushes the new one back */
    bool adds_short_timers;
    bool with_release;
    bool hands_off;
    bool shares_timers; /* the job's timers are for all threads together, not for each */
};

struct caller {
    _Alignas(64) sem_t bundles_received;
    pthread_t thread;
    unsigned index;
    tw_ns began, ended;
};

static struct keeper keeper;
static struct caller callers[MAX_THREADS];
static unsigned caller_count;
static struct pattern pattern;
static pthread_barrier_t all_callers;
static size_t bundles_per_block;
static size_t bundles_to_renew; /* by each caller */
static unsigned char *blocks;
static size_t block_size;

static size_t divide_up(size_t dividend, size_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static void *handle_at(size_t block, size_t index)
{
    return blocks + block * block_size + index * keeper.handle_size;
}

static void for_each_handle(size_t block, void (*call)(void *handle))
{
    for (size_t i = 0; i < bundles_per_block * BUNDLE; i++)
        call(handle_at(block, i));
}

static void renew_bundle(size_t block, size_t bundle)
{
    for (size_t i = bundle * BUNDLE; i < (bundle + 1) * BUNDLE; i++) {
        keeper.cancel(handle_at(block, i));
        keeper.start(handle_at(block, i));
        if (pattern.hedges)
            keeper.reset(handle_at(block, i));
    }
    if (pattern.adds_short_timers)
        keeper.start_short();
}

static void renew_own_timers(const struct caller *self)
{
    for (size_t done = 0; done < bundles_to_renew; done++)
        renew_bundle(self->index, done % bundles_per_block);
}

static void reset_at_random(const struct caller *self)
{
    const size_t timers = bundles_per_block * BUNDLE;
    uint64_t random_state = self->index;

    for (size_t step = 0; step < bundles_to_renew * BUNDLE; step++)
        keeper.reset(handle_at(self->index, (size_t)random_index(&random_state, timers)));
}

/*
 * The callers stand in a ring. On each lap a caller takes the block that the one before it had on
 * the last lap. Timers travel in bundles, so that passing them costs little.
 */
static void renew_received_timers(struct caller *self)
{
    struct caller *const next = &callers[(self->index + 1) % caller_count];
    size_t block = self->index;

    for (size_t done = 0; done < bundles_to_renew; done++) {
        const size_t bundle = done % bundles_per_block;

        if (bundle == 0)
            block = (block + caller_count - 1) % caller_count;
        sem_wait(&self->bundles_received);
        renew_bundle(block, bundle);
        sem_post(&next->bundles_received);
    }
}

static void *run_caller(void *argument)
{
    struct caller *const self = argument;

    stay_on_processor(self->index);
    for_each_handle(self->index, keeper.start);
    pthread_barrier_wait(&all_callers);
    self->began = real_now();
    if (pattern.resets_at_random)
        reset_at_random(self);
    else if (pattern.hands_off)
        renew_received_timers(self);
    else
        renew_own_timers(self);
    self->ended = real_now();
    pthread_barrier_wait(&all_callers);
    for_each_handle(self->index, keeper.cancel);
    return NULL;
}

/* Returns the time from when the first caller began its steps until the last had ended. */
static tw_ns run_callers(void)
{
    tw_ns began = TW_NEVER;
    tw_ns ended = 0;

    require(pthread_barrier_init(&all_callers, NULL, caller_count), "pthread_barrier_init");
    for (unsigned i = 0; i < caller_count; i++) {
        callers[i].index = i;
        sem_init(&callers[i].bundles_received, 0, (unsigned)bundles_per_block);
    }
    for (struct caller *each = callers; each < callers + caller_count; each++)
        require(pthread_create(&each->thread, NULL, run_caller, each), "pthread_create");
    for (const struct caller *each = callers; each < callers + caller_count; each++) {
        pthread_join(each->thread, NULL);
        began = each->began < began ? each->began : began;
        ended = each->ended > ended ? each->ended : ended;
    }
    return ended - began;
}

static void measure(const struct job *job, struct pattern chosen)
{
    keeper = *(const struct keeper *)job->subject;
    pattern = chosen;
    caller_count = job->threads;
    bundles_per_block =
        divide_up(job->timers, (size_t)BUNDLE * (pattern.shares_timers ? caller_count : 1));
    bundles_to_renew = divide_up(STEPS / job->shorten, (size_t)caller_count * BUNDLE);

    const struct keeper_options options = {
        .delay_seconds = pattern.resets_at_random ? IDLE_SECONDS : DEADLINE_SECONDS,
        .in_flight = caller_count * bundles_per_block * BUNDLE,
        .with_release = pattern.with_release,
    };
    const uint64_t steps = (uint64_t)caller_count * bundles_to_renew * BUNDLE;
    const struct started started = {
        .timers = options.in_flight + (pattern.resets_at_random ? 0 : steps),
        .short_timers = pattern.adds_short_timers ? steps / BUNDLE : 0,
    };
    const double peak_before = peak_bytes();
    const tw_ns opened = real_now();

    /* Whole pages, so that not even the prefetcher takes one caller's handles for another. */
    block_size = divide_up(bundles_per_block * BUNDLE * keeper.handle_size, PAGE) * PAGE;
    blocks = map_resident(caller_count * block_size);
    keeper.open(&options);
    for (unsigned i = 0; i < caller_count && keeper.init != NULL; i++)
        for_each_handle(i, keeper.init);
    report_figure("time_ns", (double)run_callers() / (double)steps);
    report_figure("peak_mib", (peak_bytes() - peak_before) / (1024 * 1024));

    const bool all_cancelled_in_time = real_now() - opened < TW_SEC(DEADLINE_SECONDS - 1);

    if (keeper.close(started) > 0 && all_cancelled_in_time)
        errx(EXIT_FAILURE, "a timer fired that was cancelled in time");
}

static void measure_pair(const struct job *job)
{
    measure(job, (struct pattern){0});
}

static void measure_mixed(const struct job *job)
{
    measure(job, (struct pattern){.adds_short_timers = true});
}

static void measure_reset(const struct job *job)
{
    measure(job, (struct pattern){.resets_at_random = true});
}

static void measure_hedge(const struct job *job)
{
    measure(job, (struct pattern){.hedges = true});
}

static void measure_release(const struct job *job)
{
    measure(job, (struct pattern){.with_release = true});
}

static void measure_handoff(const struct job *job)
{
    measure(job, (struct pattern){.hands_off = true});
}

static void measure_many(const struct job *job)
{
    measure(job, (struct pattern){.shares_timers = true});
}

static const struct named_subject keepers[] = {
    {"manager", &manager_keeper},
    {"manager-limit", &limited_manager_keeper},
    {"manager-polled", &polled_manager_keeper},
    {"floor", &floor_keeper},
    {"libevent-locked", &libevent_keeper},
    {0},
};

const struct workload pattern_workloads[] = {
    {"pair", measure_pair, keepers},
    {"wide", measure_pair, keepers}, /* it differs only in its number of timers */
    {"mixed", measure_mixed, keepers},
    {"reset", measure_reset, keepers},
    {"hedge", measure_hedge, keepers},
    {"release", measure_release, keepers},
    {"handoff", measure_handoff, keepers},
    {"many", measure_many, keepers},
    {0},
};
