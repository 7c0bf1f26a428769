/*
 * The floor: one write to the timer, and no structure. It shows what the benchmark's own loop and
 * the cache miss cost. Nothing ever fires, so it alone is not checked.
 */
#include "builtin.h"

#include <tickwheel/wheel.h>

static bool open_nothing(bench_fired_fn fired)
{
    (void)fired;
    return true;
}

static void write_deadline(void *timer, uint64_t now, uint64_t delay)
{
    *(uint64_t *)timer = now + delay;
}

static void cancel(void *timer)
{
    (void)timer;
}

static void advance(uint64_t now)
{
    (void)now;
}

const bench_subject floor_subject = {
    .name = "floor",
    .timer_size = sizeof(tw_entry),
    .open = open_nothing,
    .start = write_deadline,
    .extend = write_deadline,
    .cancel = cancel,
    .advance = advance,
    .workloads = "churn,keepalive",
};
