/*
 * Request deadlines: many threads, and almost nothing fires. Each thread has a block of timers of
 * 5 s in flight. It cancels the oldest and starts a new one in its place, over and over.
 *
 * In a handoff the threads stand in a ring, and each passes the timers that it has started on to
 * the next, which cancels them. They travel in bundles, so that passing them costs little.
 */
#include "clock.h"
#include "keeper.h"
#include "process.h"
#include "workloads.h"

#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

enum { PAIRS = 2000000, BUNDLE = 100, TIMERS_PER_THREAD = 1000, PAGE = 4096 };

/* The figures, in the order of the metrics. The first two are per pair. */
enum { WALL_TIME, CPU_TIME, PEAK_MEMORY };

struct variant {
    size_t timers_per_thread;
    bool with_release;
    bool hands_off;
};

struct caller {
    _Alignas(64) sem_t bundles_received;
    pthread_t thread;
    unsigned index;
    tw_ns began, ended;
};

static struct deadline_keeper keeper;
static struct caller callers[MAX_THREADS];
static unsigned caller_count;
static bool hands_off;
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
    }
}

static void renew_own_timers(const struct caller *self)
{
    for (size_t done = 0; done < bundles_to_renew; done++)
        renew_bundle(self->index, done % bundles_per_block);
}

/* On each lap a caller takes the block that the one before it had on the last lap. */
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
    if (hands_off)
        renew_received_timers(self);
    else
        renew_own_timers(self);
    self->ended = real_now();
    pthread_barrier_wait(&all_callers);
    for_each_handle(self->index, keeper.cancel);
    return NULL;
}

/* Returns the time from when the first caller began renewing until the last had ended. */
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

static void measure(const struct job *job, struct variant variant, double *figures)
{
    keeper = *(const struct deadline_keeper *)job->subject;
    caller_count = job->setting.starters;
    hands_off = variant.hands_off;
    bundles_per_block = divide_up(variant.timers_per_thread, BUNDLE);
    bundles_to_renew = divide_up(PAIRS / job->shorten, (size_t)caller_count * BUNDLE);

    const struct usage before = usage_so_far();
    const tw_ns opened = real_now();

    /* Whole pages, so that not even the prefetcher takes one caller's handles for another. */
    block_size = divide_up(bundles_per_block * BUNDLE * keeper.handle_size, PAGE) * PAGE;
    blocks = map_resident(caller_count * block_size);
    keeper.open(job->setting.workers, variant.with_release);
    for (unsigned i = 0; i < caller_count && keeper.init != NULL; i++)
        for_each_handle(i, keeper.init);

    const tw_ns wall_time = run_callers();
    const bool all_cancelled_in_time = real_now() - opened < TW_SEC(DEADLINE_SECONDS - 1);
    const uint64_t pairs = (uint64_t)caller_count * bundles_to_renew * BUNDLE;
    const uint64_t started = pairs + (uint64_t)caller_count * bundles_per_block * BUNDLE;

    if (keeper.close(started) > 0 && all_cancelled_in_time)
        errx(EXIT_FAILURE, "a timer fired that was cancelled in time");

    /* These two cover the whole run, so work that a keeper leaves for later shows in them. */
    const struct usage after = usage_so_far();

    figures[WALL_TIME] = (double)wall_time / (double)pairs;
    figures[CPU_TIME] = (after.cpu_ns - before.cpu_ns) / (double)started;
    figures[PEAK_MEMORY] = (after.peak_bytes - before.peak_bytes) / (1024 * 1024);
}

static void measure_plain(const struct job *job, double *figures)
{
    measure(job, (struct variant){.timers_per_thread = job->setting.timers}, figures);
}

static void measure_release(const struct job *job, double *figures)
{
    measure(job, (struct variant){.timers_per_thread = job->setting.timers, .with_release = true},
            figures);
}

static void measure_handoff(const struct job *job, double *figures)
{
    measure(job, (struct variant){.timers_per_thread = job->setting.timers, .hands_off = true},
            figures);
}

static void measure_many(const struct job *job, double *figures)
{
    const size_t share = divide_up(job->setting.timers, job->setting.starters);

    measure(job, (struct variant){.timers_per_thread = share}, figures);
}

static const char *const metrics[] = {"time_ns", "cpu_ns", "peak_mib", NULL};

static const struct entrant entrants[] = {
    {"manager", &manager_keeper},
    {"libevent-locked", &libevent_keeper},
    {0},
};

const struct workload deadlines_workload = {
    .name = "deadlines",
    .summary = "each thread cancels the oldest of its 1,000 timers and starts one",
    .baseline = "libevent-locked",
    .metrics = metrics,
    .measure = measure_plain,
    .entrants = entrants,
    .threads = ANY_STARTERS,
    .sizing = FIXED_SIZE,
    .timers = TIMERS_PER_THREAD,
};

const struct workload deadlines_release_workload = {
    .name = "deadlines-release",
    .summary = "deadlines, and each timer has a release",
    .baseline = "libevent-locked",
    .metrics = metrics,
    .measure = measure_release,
    .entrants = entrants,
    .threads = ANY_STARTERS,
    .sizing = FIXED_SIZE,
    .timers = TIMERS_PER_THREAD,
};

const struct workload deadlines_handoff_workload = {
    .name = "deadlines-handoff",
    .summary = "deadlines, but another thread cancels each timer",
    .baseline = "libevent-locked",
    .metrics = metrics,
    .measure = measure_handoff,
    .entrants = entrants,
    .threads = SEVERAL_STARTERS,
    .sizing = FIXED_SIZE,
    .timers = TIMERS_PER_THREAD,
};

const struct workload deadlines_many_workload = {
    .name = "deadlines-many",
    .summary = "deadlines, with 1,000,000 in flight over all threads",
    .baseline = "libevent-locked",
    .metrics = metrics,
    .measure = measure_many,
    .entrants = entrants,
    .threads = ANY_STARTERS,
    .sizing = BY_LOAD_SIZE,
};
