/*
 * The limit of `max_pending`, which counts the timers that have a call planned. It is exact, yet
 * threads share no cache line while there is room: each stripe keeps some credit of its own, and a
 * start is refused only after all of that has been gathered in. Every call is safe from any thread.
 */
#ifndef TICKWHEEL_MANAGER_QUOTA_H
#define TICKWHEEL_MANAGER_QUOTA_H

#include "../os/lock.h"

#include "../compiler.h"

/* A stripe is a number that keeps calling threads apart. It has one shard on each worker. */
enum { MOST_STRIPES = THRESHOLD(64, 2) };

typedef struct {
    size_t limit; /* 0 for none */

    /* While this is set nobody takes credit. Otherwise a gathering could miss some that kept
     * moving, and a debt would never be paid. */
    atomic_bool gathering;

    struct {
        char apart_from_others[CACHE_LINE - sizeof(atomic_size_t)];
        atomic_size_t credit;
    } stripes[MOST_STRIPES];

    char apart_from_stripes[CACHE_LINE];
    tw__lock lock;
    size_t unassigned;
    size_t debt;
} tw__quota;

/* Sets up a quota that is all zero. */
void tw__quota_init(tw__quota *quota, size_t limit);

/* Makes room for `count` timers. Returns false if they would pass the limit. */
bool tw__quota_take(tw__quota *quota, unsigned stripe, size_t count);

/* Makes room for one, even past the limit. No other is then let in until that is made up for. */
void tw__quota_overdraw(tw__quota *quota, unsigned stripe);

void tw__quota_give_back(tw__quota *quota, unsigned stripe, size_t count);

#endif
