/* The textbook hashed wheel: 60 slots, and in each timer a count of the rotations left to wait. */
#include "builtin.h"

#include <sys/queue.h>

enum { SLOTS = 60 };

typedef struct hashed_timer {
    LIST_ENTRY(hashed_timer) link;
    uint64_t rotations;
} hashed_timer;

static LIST_HEAD(slot, hashed_timer) slots[SLOTS];
static uint64_t current_tick;
static bench_fired_fn report;

static bool open_wheel(bench_fired_fn fired)
{
    report = fired;
    return true;
}

static void start(void *timer, uint64_t now, uint64_t delay)
{
    hashed_timer *const entry = timer;

    entry->rotations = (delay - 1) / SLOTS;
    LIST_INSERT_HEAD(&slots[(now + delay) % SLOTS], entry, link);
}

static void cancel(void *timer)
{
    LIST_REMOVE((hashed_timer *)timer, link);
}

static void extend(void *timer, uint64_t now, uint64_t delay)
{
    cancel(timer);
    start(timer, now, delay);
}

/* A timer that its callback starts again goes to the head of a slot, behind this walk. */
static void visit(const struct slot *slot)
{
    hashed_timer *next = LIST_FIRST(slot);

    while (next != NULL) {
        hashed_timer *const entry = next;

        next = LIST_NEXT(entry, link);
        if (entry->rotations > 0) {
            entry->rotations--;
        } else {
            cancel(entry);
            report(entry);
        }
    }
}

static void advance(uint64_t now)
{
    while (current_tick < now)
        visit(&slots[++current_tick % SLOTS]);
}

const bench_subject hashed_subject = {
    .name = "hashed-60",
    .timer_size = sizeof(hashed_timer),
    .open = open_wheel,
    .start = start,
    .extend = extend,
    .cancel = cancel,
    .advance = advance,

    /* Each tick walks a sixtieth of all timers: a storm of a million is 5 billion cache misses. */
    .max_timers = 10000,
};
