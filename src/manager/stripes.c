/*
 * Which shards a thread starts its timers in. A shard costs some pages, so a thread takes the first
 * stripe that has no timers, and short-lived threads all use the same few. A thread that finds
 * another's timers in its stripe moves on, so busy threads soon part.
 */
#include "core.h"

/* With more busy threads than stripes, a thread would find no better one however often it looked.
 */
enum { EAGER_SEARCHES = THRESHOLD(8, 1), MEETINGS_PER_SEARCH = THRESHOLD(256, 4) };

static _Thread_local struct {
    uint64_t thread;   /* its number, or 0 until it has started a timer */
    unsigned stripe;   /* what picks its stripe, in every manager */
    unsigned meetings; /* with another thread in that stripe */
} caller;

static unsigned stripe_of_caller(const tw_manager *manager)
{
    return caller.stripe & (manager->stripe_count - 1);
}

static unsigned shard_number(const tw_manager *manager, unsigned worker, unsigned stripe)
{
    return worker * manager->stripe_count + stripe;
}

static bool stripe_has_timers(const tw_manager *manager, unsigned stripe)
{
    for (unsigned worker = 0; worker < manager->options.workers; worker++) {
        const tw__shard *const shard =
            manager->common.shards[shard_number(manager, worker, stripe)];

        if (shard != NULL && tw__shard_pending(shard) > 0)
            return true;
    }
    return false;
}

static void move_to_empty_stripe(const tw_manager *manager)
{
    for (unsigned tries = 0; tries < manager->stripe_count; tries++) {
        if (!stripe_has_timers(manager, stripe_of_caller(manager)))
            return;
        caller.stripe++;
    }
    caller.stripe = (unsigned)mix_bits(caller.thread << 32 | caller.meetings);
}

OUT_OF_LINE static unsigned take_over_stripe(tw_manager *manager)
{
    caller.thread = tw__thread_number();
    if (caller.meetings < EAGER_SEARCHES || caller.meetings % MEETINGS_PER_SEARCH == 0)
        move_to_empty_stripe(manager);

    const unsigned number = stripe_of_caller(manager);
    tw__stripe *const stripe = &manager->stripes[number];

    /* Each stripe's round-robin begins on another worker, for threads that start one timer each. */
    if (atomic_exchange(&stripe->last_thread, caller.thread) == 0)
        stripe->next_worker = number % manager->options.workers;
    else
        caller.meetings++;
    return number;
}

unsigned tw__manager_enter_stripe(tw_manager *manager)
{
    const unsigned number = stripe_of_caller(manager);
    const bool is_own = caller.thread != 0 && caller.thread == manager->stripes[number].last_thread;

    return is_own ? number : take_over_stripe(manager);
}

OUT_OF_LINE static tw__shard *make_shard(tw_manager *manager, unsigned index, unsigned stripe)
{
    const unsigned number = shard_number(manager, index, stripe);
    tw__common *const common = &manager->common;
    tw__worker *const worker = &manager->workers[index];

    tw__monitor_lock(&common->monitor);
    tw__shard *shard = common->shards[number];

    if (shard == NULL) {
        shard = tw__shard_new(common, &worker->wakeup, number, stripe);
        if (shard != NULL)
            tw__worker_add_shard(worker, shard);
        common->shards[number] = shard;
    }
    tw__monitor_unlock(&common->monitor);
    return shard;
}

tw__shard *tw__manager_shard(tw_manager *manager, unsigned worker, unsigned stripe)
{
    tw__shard *const shard = manager->common.shards[shard_number(manager, worker, stripe)];

    return shard != NULL ? shard : make_shard(manager, worker, stripe);
}
