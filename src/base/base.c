/* From nanoseconds to ticks: where a timer is inserted, and when the wheel needs its owner next. */
#include "base.h"

enum {
    /* So few timers can make all their moves at the last moment. Their owner sleeps until then. */
    FEW_TIMERS = THRESHOLD(64, 2),

    /* Fewer timers than this stay in the cache anyway. */
    FEWEST_TO_PREFETCH = THRESHOLD(16384, 1),

    /* A preview goes through a tick's timers out of order, so it pays only if it covers the whole
     * tick. More timers than this would push each other out of the cache. */
    MOST_TO_PREFETCH = THRESHOLD(8192, 4)
};

tw_ns tw_ns_add(tw_ns a, tw_ns b)
{
    return saturating_sum(a, b);
}

tw_ns tw_ns_sub(tw_ns a, tw_ns b)
{
    if (a == TW_NEVER)
        return TW_NEVER;
    return a > b ? a - b : 0;
}

void tw__base_note_wheel_time(tw__base *base)
{
    base->wheel_stale_at = tick_begins(&base->tick, tw_wheel_now(base->wheel) + 1);
}

void tw__base_init(tw__base *base, tw_wheel *wheel, tw__tick tick)
{
    *base = (tw__base){.wheel = wheel, .tick = tick};
    tw__base_note_wheel_time(base);
}

static bool is_advancing(const tw__base *base)
{
    return base->wheel_stale_at == TW_NEVER;
}

void tw__base_catch_up(tw__base *base, tw_ns now)
{
    if (now < base->wheel_stale_at || is_advancing(base))
        return;
    tw__wheel_set_time(base->wheel, tick_containing(&base->tick, now));
    tw__base_note_wheel_time(base);
}

/* Slack as long as the period would let a call reach the next one's deadline. */
static tw_ns usable_slack(const tw_timer *timer)
{
    const tw_ns slack = (tw_ns)timer->slack_digits << timer->slack_shift;

    return timer->period != 0 && slack >= timer->period ? timer->period - 1 : slack;
}

/*
 * The tick from `first` on that the timer's slack allows and that ends in the most zero bits.
 * Timers whose ranges overlap tend to pick the same one, without knowing of each other.
 */
static uint64_t roundest_tick(const tw__tick *tick, const tw_timer *timer, uint64_t first)
{
    const uint64_t last =
        tick_containing(tick, saturating_sum(timer->deadline, usable_slack(timer)));

    if (last <= first)
        return first;

    /* Some bit is set here, because `last` differs from the tick before `first`. */
    const unsigned highest_difference = highest_set_bit((first - 1) ^ last);

    return last >> highest_difference << highest_difference;
}

uint64_t tw__planned_tick(const tw__tick *tick, const tw_timer *timer)
{
    const uint64_t first = tick_at_or_after(tick, timer->deadline);

    return timer->slack_digits == 0 ? first : roundest_tick(tick, timer, first);
}

uint64_t tw__tick_to_insert_on(const tw__tick *tick, const tw_timer *timer, tw_ns now)
{
    return timer_is_due(timer, now) ? tick_containing(tick, now) : tw__planned_tick(tick, timer);
}

/*
 * Readies the wheel for a timer that has a new deadline, and returns the tick to insert it on.
 * After a long sleep the wheel's time is stale. It would insert the timer on a high level, and ask
 * for a wake-up at once only to move it down.
 */
static uint64_t prepare_start(tw__base *base, const tw_timer *timer, tw_ns now, bool must_wait)
{
    tw__base_catch_up(base, now);
    if (must_wait && timer_is_due(timer, now))
        return tick_containing(&base->tick, now) + 1;
    return tw__tick_to_insert_on(&base->tick, timer, now);
}

void tw__base_start(tw__base *base, tw_timer *timer, tw_ns now, bool must_wait)
{
    tw_wheel_start(base->wheel, &timer->entry, prepare_start(base, timer, now, must_wait));
}

void tw__base_extend(tw__base *base, tw_timer *timer, tw_ns now, bool must_wait)
{
    tw_wheel_extend(base->wheel, &timer->entry, prepare_start(base, timer, now, must_wait));
}

/* True of most timers: the wheel's time is current, and rounding the deadline up gives the tick. */
static bool rounding_is_enough(const tw__base *base, const tw_timer *timer, tw_ns now)
{
    return now < base->wheel_stale_at && timer->deadline > now && timer->slack_digits == 0;
}

/* One timer more than a few makes the owner wake for moves, which may be earlier. */
bool tw__base_start_quietly(tw__base *base, tw_timer *timer, tw_ns now)
{
    return rounding_is_enough(base, timer, now) && tw_wheel_count(base->wheel) != FEW_TIMERS &&
           tw__wheel_start_quietly(base->wheel, &timer->entry,
                                   tick_at_or_after(&base->tick, timer->deadline));
}

bool tw__base_extend_quietly(const tw__base *base, tw_timer *timer, tw_ns now)
{
    return rounding_is_enough(base, timer, now) &&
           tw__wheel_extend_quietly(base->wheel, &timer->entry,
                                    tick_at_or_after(&base->tick, timer->deadline));
}

/* During an advance the earliest expiry would leave out what callbacks have started already due. */
static bool wakes_for_moves(const tw__base *base)
{
    return tw_wheel_count(base->wheel) > FEW_TIMERS || is_advancing(base);
}

uint64_t tw__base_next_wake(const tw__base *base)
{
    /* Asking this also drops the slots that cancels have left empty. */
    const uint64_t wake = tw_wheel_next_wake(base->wheel);

    return wakes_for_moves(base) ? wake : tw__wheel_earliest_expiry(base->wheel);
}

uint64_t tw__base_earliest_wake(const tw__base *base)
{
    const tw_wheel *const wheel = base->wheel;

    return wakes_for_moves(base) ? tw__wheel_earliest_wake(wheel)
                                 : tw__wheel_earliest_expiry(wheel);
}

bool tw__base_advance(tw__base *base, uint64_t now_tick, size_t budget, tw_expire_fn expire,
                      tw__refill_fn refill, void *context)
{
    /* The wheel's time must stand still during an advance. */
    base->wheel_stale_at = TW_NEVER;

    const bool finished =
        tw__wheel_advance_refilling(base->wheel, now_tick, budget, expire, refill, context);

    tw__base_note_wheel_time(base);
    return finished;
}

/*
 * Between callbacks, each cache miss would be waited for in turn. In one tight loop they overlap,
 * which takes about a third off the cost of an expiry when there are a million timers.
 */
bool tw__base_prefetch(tw__base *base, uint64_t now_tick, size_t limit, tw_expire_fn each)
{
    if (tw_wheel_count(base->wheel) < FEWEST_TO_PREFETCH || base->prefetched > 0)
        return false;
    limit = (size_t)smaller_of(limit, MOST_TO_PREFETCH);
    base->prefetched = tw_wheel_preview(base->wheel, now_tick, limit, each, NULL);
    return true;
}
