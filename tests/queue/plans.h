/* The model's state, and its rules for when each timer's next call may come. */
#ifndef TICKWHEEL_TESTS_QUEUE_PLANS_H
#define TICKWHEEL_TESTS_QUEUE_PLANS_H

#include "model.h"

/* An advance can make endless calls, so each timer ends itself after so many. */
enum { ITEMS = 12, MAX_CALLS = 40 };

typedef struct {
    tw_timer timer;
    size_t index;
    bool pending;
    bool background;
    bool has_begun; /* its latest call was one of a series */
    tw_missed policy;
    tw_ns deadline, period, slack;
    tw_ns earliest, latest; /* the clock must be between these for the next call to be due */
    unsigned planned_in;    /* the pass that was the latest when that call was planned */
    unsigned calls;
} item;

typedef struct {
    test_script script;
    model_clock clock;
    tw_queue *queue;
    int fd; /* negative if this script uses no descriptor */
    tw_ns tick, now;
    size_t budget; /* 0 for the default */
    unsigned span_bits;
    item items[ITEMS];

    bool alive;     /* as the watcher was last told */
    bool advancing; /* so the clock moves by itself, and passes cannot be told apart */
    tw_ns advance_from;
    unsigned passes;
    size_t calls; /* in the pass in progress */
    bool running;
    bool broken;
    tw_ns stepped_from; /* the time before a step back that the plans have yet to follow, or 0 */
    tw_ns step_size;

    bool has_slow_hook;
    tw_ns slow_threshold;
    const item *slow_item; /* whose call the hook is about to report */
    tw_ns slow_took;

    tw_stats counts;
} model;

#define expect(condition) script_expect(&m->script, condition)

static inline tw_ns round_down(const model *m, tw_ns time)
{
    return time - time % m->tick;
}

static inline tw_ns round_up(const model *m, tw_ns time)
{
    return time % m->tick == 0 ? time : saturating_add(round_down(m, time), m->tick);
}

/* Plans a timer's next call. */
void plan(model *m, item *it, tw_ns deadline, bool may_fire_at_once);

/* Checks what a call has skipped, and plans the one after it if the timer is periodic. */
void follow_call(model *m, item *it);

/* Plans again the calls whose time had come before a step back, and the series that it delays. */
void follow_step_back(model *m);

#endif
