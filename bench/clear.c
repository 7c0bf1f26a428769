/*
 * The end of a full queue. Its timers were started in a random order and with random delays, so
 * that neighbours in the wheel are strangers in memory.
 */
#include "clock.h"
#include "process.h"
#include "random_index.h"
#include "workloads.h"

#include <err.h>
#include <stdlib.h>

#include <tickwheel/queue.h>

enum { LONGEST_DELAY_MS = 60000 };

struct ending {
    void (*end)(tw_queue *queue);
    bool hands_timers_back;
};

static size_t handed_back;

static void on_expiry(tw_queue *queue, tw_timer *timer)
{
    (void)queue;
    (void)timer;
    errx(EXIT_FAILURE, "a timer fired in a queue that was never run");
}

static void take_back(tw_queue *queue, tw_timer *timer)
{
    (void)queue;
    (void)timer;
    handed_back++;
}

static void clear(tw_queue *queue)
{
    tw_queue_clear(queue, take_back);
}

static void start_all(tw_queue *queue, tw_timer *timers, size_t count)
{
    uint64_t random_state = 0;
    const uint32_t *const order = shuffled_indexes(&random_state, count);

    for (size_t i = 0; i < count; i++)
        tw_timer_init(&timers[i], on_expiry, NULL);
    for (size_t i = 0; i < count; i++) {
        const uint64_t delay_ms = 1 + random_index(&random_state, LONGEST_DELAY_MS);

        tw_timer_start(queue, &timers[order[i]], delay_ms * TW_MS(1), 0);
    }
}

static void measure_clear(const struct job *job, double *figures)
{
    const struct ending *const ending = job->subject;
    const size_t count = job->setting.timers;
    tw_timer *const timers = map_resident(count * sizeof *timers);
    tw_queue *queue = NULL;

    virtual_clock_set(0);
    require(tw_queue_new(&queue, NULL), "tw_queue_new");
    start_all(queue, timers, count);

    const tw_ns began = real_now();

    ending->end(queue);
    figures[0] = (double)(real_now() - began) / (double)count;

    if (ending->hands_timers_back && handed_back != count)
        errx(EXIT_FAILURE, "%zu of %zu timers were handed back", handed_back, count);
    for (size_t i = 0; i < count; i++) {
        if (tw_timer_pending(&timers[i]))
            errx(EXIT_FAILURE, "a timer is still pending");
    }
}

static const struct entrant entrants[] = {
    {"queue-clear", &(const struct ending){.end = clear, .hands_timers_back = true}},
    {"queue-free", &(const struct ending){.end = tw_queue_free}},
    {0},
};

const struct workload clear_workload = {
    .name = "clear",
    .summary = "a queue of 10,000,000 timers is cleared or freed; time per timer",
    .metrics = (const char *const[]){"time_ns", NULL},
    .measure = measure_clear,
    .entrants = entrants,
    .sizing = FIXED_SIZE,
    .timers = 10000000,
};
