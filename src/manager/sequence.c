/* Reading a manager's clock, and making sequence numbers of it. */
#include "common.h"

#include "../os/clock.h"

enum { MOST_EQUAL_READS = 8 };

static tw__sequencing choose_sequencing(tw_clock steady_kind)
{
    tw_ns reads[8 * MOST_EQUAL_READS];
    const size_t count = sizeof reads / sizeof reads[0];
    tw__sequencing sequencing = SEQUENCE_BY_TIME;

    for (size_t i = 0; i < count; i++)
        reads[i] = tw__clock_read(steady_kind);
    for (size_t i = MOST_EQUAL_READS; i < count; i++) {
        if (reads[i] == reads[i - MOST_EQUAL_READS])
            return SEQUENCE_BY_COUNTER;
        if (reads[i] == reads[i - 1])
            sequencing = SEQUENCE_BY_WAITING;
    }
    return sequencing;
}

int tw__shared_clock_init(tw__shared_clock *clock, tw_clock kind, tw_ns tick)
{
    const int error = tick_from_option(&clock->tick, tick) ? tw__clock_check(kind) : -EINVAL;

    if (error != 0)
        return error;

    clock->kind = kind;
    clock->steady_kind = kind == TW_CLOCK_BOOTTIME ? kind : TW_CLOCK_MONOTONIC;
    clock->sequencing =
        kind == TW_CLOCK_MANUAL ? SEQUENCE_BY_COUNTER : choose_sequencing(clock->steady_kind);
    clock->is_usual = kind == clock->steady_kind && clock->sequencing == SEQUENCE_BY_TIME;
    return 0;
}

tw_ns tw__now(const tw__shared_clock *clock)
{
    const tw_ns now = clock->kind == TW_CLOCK_MANUAL ? 0 : tw__clock_read(clock->kind);

    return larger_of(now, clock->reached);
}

tw_ns tw__steady_now(const tw__shared_clock *clock)
{
    return clock->kind == clock->steady_kind ? tw__now(clock) : tw__clock_read(clock->steady_kind);
}

tw_ns tw__steady_at(const tw__shared_clock *clock, tw_ns now)
{
    return clock->kind == clock->steady_kind ? now : tw__clock_read(clock->steady_kind);
}

uint64_t tw__sequence_at(tw__shared_clock *clock, tw_ns now)
{
    if (clock->sequencing == SEQUENCE_BY_COUNTER)
        return ++clock->counter;

    const tw_ns steady_now = tw__steady_at(clock, now);
    int reads_left = clock->sequencing == SEQUENCE_BY_WAITING ? 4 * MOST_EQUAL_READS : 0;

    while (reads_left > 0 && tw__steady_now(clock) == steady_now)
        reads_left--;
    return steady_now;
}

void tw__shared_clock_reach(tw__shared_clock *clock, tw_ns time)
{
    tw_ns reached = clock->kind == TW_CLOCK_WALL ? TW_NEVER : clock->reached;

    while (reached < time && !atomic_compare_exchange_weak(&clock->reached, &reached, time))
        continue;
}
