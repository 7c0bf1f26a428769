/* On one worker, a timer that was started before another, and is due no later, fires first. */
#include "harness.h"
#include "support/random.h"

enum { TIMERS = 384 / SHORTEN_BY * MOST_THREADS };

/* When a start began and ended, as numbers from one counter. */
typedef struct {
    unsigned began;
    unsigned ended;
} start_span;

static start_span spans[TIMERS];
static const start_span *in_firing_order[TIMERS];
static atomic_uint moments;
static size_t racer_count;
static tw_task model_task; /* all timers have its delay, so a later start is due no earlier */

static unsigned note_firing(const tw_event *event, void *span)
{
    in_firing_order[counted.calls] = span;
    counted.calls++;
    return TW_TASK_DONE;
}

static void begin(tw_clock clock, tw_ns delay, unsigned flags)
{
    model_task = (tw_task){.delay = delay, .fn = note_firing, .key = 1, .flags = flags};
    start_manager((tw_manager_options){.workers = 2, .clock = clock});
}

static int start_one(start_span *span)
{
    tw_task task = model_task;

    task.data = span;
    span->began = ++moments;

    const int error = tw_manager_submit(manager, &task, 1, NULL);

    span->ended = ++moments;
    return error;
}

static void assert_fired_in_order(unsigned count)
{
    unsigned latest_beginning = 0;

    await_count(&counted.calls, count);
    for (size_t i = 0; i < count; i++) {
        const start_span *const span = in_firing_order[i];

        assert_at_least(span->ended, latest_beginning);
        if (span->began > latest_beginning)
            latest_beginning = span->began;
    }
    finish_round();
}

static int race(void *number)
{
    start_span *const own = &spans[(uintptr_t)number * (TIMERS / racer_count)];
    uint64_t random = (uintptr_t)number;
    int error = 0;

    for (size_t i = 0; i < TIMERS / racer_count && error == 0; i++) {
        error = start_one(&own[i]);
        if (random_below(&random, 200) == 0)
            sleep_for(TW_US(20));
    }
    return error;
}

static void run_racers(size_t count)
{
    racer_count = count;
    start_threads(count, race);
    assert_threads_return(0);
}

TEST(racing_starts_keep_their_order_while_the_worker_fires)
{
    static const tw_ns delays[] = {0, TW_US(300), TW_MS(3)};
    static const size_t counts[] = {1, 8, MOST_THREADS};

    for (size_t i = 0; i < ARRAY_LENGTH(delays) * ARRAY_LENGTH(counts); i++) {
        begin(i % 2 == 0 ? TW_CLOCK_MONOTONIC : TW_CLOCK_WALL, delays[i % ARRAY_LENGTH(delays)], 0);
        run_racers(counts[i / ARRAY_LENGTH(delays)]);
        assert_fired_in_order(TIMERS);
    }
}

TEST(racing_starts_keep_their_order_as_their_one_deadline_passes)
{
    begin(TW_CLOCK_MONOTONIC, (real_now() / TW_MS(1) + 3) * TW_MS(1), TW_FLAG_ABSOLUTE);
    run_racers(8);
    assert_fired_in_order(TIMERS);
}
