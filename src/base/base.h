/*
 * A timer base is a wheel with a tick. It holds the rules for rounding, slack, periods, missed
 * calls and a step back of the clock. It has no clock and no lock: its owner hands it the time.
 * That time may be older than one it was handed before. A queue embeds a base, and so does each
 * shard of a manager.
 */
#ifndef TICKWHEEL_BASE_BASE_H
#define TICKWHEEL_BASE_BASE_H

#include <tickwheel/queue.h>

#include "../compiler.h"
#include "../wheel/private.h"

/* The length of a tick, in a form that is quick to divide by. */
typedef struct {
    tw_ns length;
    uint64_t reciprocal;
} tw__tick;

/* A step back of the wall clock. */
typedef struct {
    tw_ns from; /* the latest time that the base was handed before it */
    tw_ns size; /* which includes how far the clock ran on after `from` */
} tw__step;

typedef struct {
    tw_wheel *wheel;
    tw__tick tick;

    /* From this time on the wheel's tick is over, and a start brings the wheel up to date. Keeping
     * it here lets a start tell with one comparison. It is TW_NEVER during an advance. */
    tw_ns wheel_stale_at;

    /* The wall clock has made `step`, and the timers have yet to be planned again. */
    bool rewind_owed;
    tw__step step;
    tw_ns wall_offset; /* the wall time less the steady time, modulo 2^64 */

    size_t prefetched; /* timers that have yet to be called */
} tw__base;

/* Makes a tick from an option, where 0 is the default. Returns false if it is out of range. */
static inline bool tick_from_option(tw__tick *tick, tw_ns option)
{
    tick->length = option != 0 ? option : TW_MS(1);
    tick->reciprocal = UINT64_MAX / tick->length;
    return tick->length >= TW_US(1) && tick->length <= TW_SEC(3600);
}

/* The tick that `time` falls in. */
static inline uint64_t tick_containing(const tw__tick *tick, tw_ns time)
{
    return quotient_of(time, tick->length, tick->reciprocal);
}

/* The first tick that does not begin before `time`. */
static inline uint64_t tick_at_or_after(const tw__tick *tick, tw_ns time)
{
    if (time == 0 || time == TW_NEVER)
        return time;

    /* Adding the length less 1 instead could wrap a very distant time into the past. */
    return tick_containing(tick, time - 1) + 1;
}

static inline tw_ns tick_begins(const tw__tick *tick, uint64_t number)
{
    return saturating_product(number, tick->length);
}

static inline tw_timer *timer_of(tw_entry *entry)
{
    return TW__CONTAINER_OF(entry, tw_timer, entry);
}

/* A tw_timer has no byte to spare, so these flags share one with the missed policy. */
typedef enum {
    TIMER_HAS_BEGUN = 0x80,         /* its latest call was one of a series */
    TIMER_RELEASE_ON_WORKER = 0x40, /* the manager's */
    TIMER_FLAGS = TIMER_HAS_BEGUN | TIMER_RELEASE_ON_WORKER
} tw__timer_flag;

static inline bool timer_has_flag(const tw_timer *timer, tw__timer_flag flag)
{
    return (timer->missed_policy & flag) != 0;
}

static inline void timer_set_flag(tw_timer *timer, tw__timer_flag flag, bool is_set)
{
    timer->missed_policy &= (uint8_t)~flag;
    if (is_set)
        timer->missed_policy |= (uint8_t)flag;
}

static inline tw_missed timer_missed_policy(const tw_timer *timer)
{
    return (tw_missed)(timer->missed_policy & ~TIMER_FLAGS);
}

/* Whether the deadline has come. The manual clock can reach TW_NEVER, which never comes. */
static inline bool timer_is_due(const tw_timer *timer, tw_ns now)
{
    return timer->deadline <= now && timer->deadline != TW_NEVER;
}

/* `wheel` must be empty, and its time the tick that contains the present. */
void tw__base_init(tw__base *base, tw_wheel *wheel, tw__tick tick);

/* Call this after each change of the wheel's time. */
void tw__base_note_wheel_time(tw__base *base);

/* Brings the wheel's time up to `now`, and leaves the work for the next advance. */
void tw__base_catch_up(tw__base *base, tw_ns now);

/* The tick that a timer waits for. Rounding up is what keeps it from being early. */
uint64_t tw__planned_tick(const tw__tick *tick, const tw_timer *timer);

/* The tick to insert a timer on. One that is due already need not wait for a tick to begin. */
uint64_t tw__tick_to_insert_on(const tw__tick *tick, const tw_timer *timer, tw_ns now);

/*
 * These insert or move a timer by its deadline, as tw_wheel_start() and tw_wheel_extend() do. One
 * that is due at `now` waits for no tick, unless `must_wait` is set: a manual clock could never
 * move past a callback that restarts at once.
 */
void tw__base_start(tw__base *base, tw_timer *timer, tw_ns now, bool must_wait);
void tw__base_extend(tw__base *base, tw_timer *timer, tw_ns now, bool must_wait);

/*
 * The commonest starts and extends, which call nothing and cannot make the next wake-up earlier.
 * In any other case these change nothing, and return false.
 */
bool tw__base_start_quietly(tw__base *base, tw_timer *timer, tw_ns now);
bool tw__base_extend_quietly(const tw__base *base, tw_timer *timer, tw_ns now);

/* The tick on which the owner should next advance the wheel, or TW_NEVER. */
uint64_t tw__base_next_wake(const tw__base *base);

/* The same at less cost, but perhaps too early. */
uint64_t tw__base_earliest_wake(const tw__base *base);

/* As tw__wheel_advance_refilling(). `expire` may start timers on the base. */
bool tw__base_advance(tw__base *base, uint64_t now_tick, size_t budget, tw_expire_fn expire,
                      tw__refill_fn refill, void *context);

/*
 * Loads up to `limit` of the timers that are due by `now_tick` into the cache, once those that it
 * loaded last have been called. `each` may ask for more than their links. Returns false if there
 * was no need, which takes no time.
 */
bool tw__base_prefetch(tw__base *base, uint64_t now_tick, size_t limit, tw_expire_fn each);

/*
 * Readies a timer that has expired for its call at `now`. A periodic one gets its next deadline
 * and is inserted again. Returns the number of periods that this skipped.
 */
uint64_t tw__base_begin_call(tw__base *base, tw_timer *timer, tw_ns now);

/* Holds a pending timer's call back until `not_before`, and leaves its deadline. */
void tw__base_postpone(tw__base *base, tw_timer *timer, tw_ns not_before, tw_ns now);

/* For the wall clock. `steady_now` is the same moment on a clock that never steps. */

/* The size of a later step back is measured from here. */
void tw__base_note_wall_time(tw__base *base, tw_ns now, tw_ns steady_now);

/* The clock has gone back since it showed `from`. A rewind is owed from now on. */
void tw__base_note_step_back(tw__base *base, tw_ns from, tw_ns to, tw_ns steady_now);

/*
 * Makes the rewind that is owed: sets the wheel's time back, and inserts every timer again.
 * `expired` are timers that have left the wheel and are yet to be called, in their order; they go
 * back in too. The wheel must not be calling out.
 */
void tw__base_rewind(tw__base *base, tw_ns now, tw_entry *const *expired, size_t count);

#endif
