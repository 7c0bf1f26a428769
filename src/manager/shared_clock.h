/*
 * A manager's clock, and the sequence numbers that put the starts of different threads in order.
 *
 * A start reads the clock anyway, so where it can, the time is its sequence number and threads
 * write nothing that they share. Every call is safe from any thread.
 */
#ifndef TICKWHEEL_MANAGER_SHARED_CLOCK_H
#define TICKWHEEL_MANAGER_SHARED_CLOCK_H

#include "../os/lock.h"

#include "../base/base.h"

typedef enum {
    SEQUENCE_BY_TIME,    /* no two reads in a row are equal */
    SEQUENCE_BY_WAITING, /* a few are, so a start lasts until the clock has moved on */
    SEQUENCE_BY_COUNTER  /* the clock is manual, or too coarse to wait for */
} tw__sequencing;

typedef struct {
    tw_clock kind;
    tw_clock steady_kind; /* measures lengths of time: `kind`, unless that can step or stand */
    tw__tick tick;
    tw__sequencing sequencing;
    bool is_usual; /* it is steady, and its time is the sequence number */

    /* The manual clock's time. On a steady clock it is that of the latest pass, at which time
     * stands still if the system's clock slips back. */
    _Atomic tw_ns reached;
    atomic_bool advancing;

    char apart_from_counter[CACHE_LINE];
    _Atomic uint64_t counter;
    char apart_from_next[CACHE_LINE];
} tw__shared_clock;

/* Sets up a clock that is all zero. Returns 0, -EINVAL or -ENOTSUP. */
int tw__shared_clock_init(tw__shared_clock *clock, tw_clock kind, tw_ns tick);

tw_ns tw__now(const tw__shared_clock *clock);
tw_ns tw__steady_now(const tw__shared_clock *clock);

/* The steady time, for a caller that has just read `now`. */
tw_ns tw__steady_at(const tw__shared_clock *clock, tw_ns now);

/* A sequence number for a caller that has just read `now`. No later caller gets the same. */
uint64_t tw__sequence_at(tw__shared_clock *clock, tw_ns now);

/* From here on no read gives less than `time`, unless the clock is the wall clock. */
void tw__shared_clock_reach(tw__shared_clock *clock, tw_ns time);

#endif
