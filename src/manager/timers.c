/* The public calls on timers. They choose or find a shard, and leave the rest to it. */
#include "core.h"

#include <errno.h>
#include <string.h>

/*
 * A shard costs some pages, so a thread takes the first stripe that has no timers, and short-lived
 * threads all use the same few. A thread that finds another's timers in its stripe moves on, so
 * busy threads soon part. With more of them than stripes, looking more often would find no better
 * one.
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

static unsigned enter_stripe(tw_manager *manager)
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
        shard = tw__shard_new(common, &worker->wakeup, number);
        if (shard != NULL)
            tw__worker_add_shard(worker, shard);
        common->shards[number] = shard;
    }
    tw__monitor_unlock(&common->monitor);
    return shard;
}

/* A stripe's shard on a worker, which is made on first use. Returns NULL if memory is short. */
static tw__shard *shard_for(tw_manager *manager, unsigned worker, unsigned stripe)
{
    tw__shard *const shard = manager->common.shards[shard_number(manager, worker, stripe)];

    return shard != NULL ? shard : make_shard(manager, worker, stripe);
}

static bool task_valid(const tw_manager *manager, const tw_task *task)
{
    const unsigned known_flags =
        TW_FLAG_ABSOLUTE | TW_FLAG_BACKGROUND | TW_FLAG_ON_WORKER | TW_FLAG_RELEASE_ON_WORKER;

    if ((task->flags & TW_FLAG_ON_WORKER) != 0 && task->key >= manager->options.workers)
        return false;
    return task->fn != NULL && (task->flags & ~known_flags) == 0 &&
           (unsigned)task->missed <= TW_MISSED_DELAY &&
           all_zero(task->reserved, sizeof task->reserved);
}

/* The worker for a task. One without a key goes to `*next`, which then moves round. */
static unsigned choose_worker(const tw_manager *manager, const tw_task *task, unsigned *next)
{
    const unsigned workers = manager->options.workers;
    const unsigned in_turn = *next;

    if ((task->flags & TW_FLAG_ON_WORKER) != 0)
        return (unsigned)task->key;
    if (task->key != 0)
        return (unsigned)((mix_bits(task->key) >> 32) * workers >> 32);

    *next = in_turn + 1 < workers ? in_turn + 1 : 0;
    return in_turn;
}

/* Threads that share a stripe may both get the same turn, which does no harm. */
static void set_next_worker(tw_manager *manager, unsigned stripe, unsigned next)
{
    atomic_store_explicit(&manager->stripes[stripe].next_worker, next, memory_order_relaxed);
}

/* The common case, in one visit to the caller's own shard. It answers as tw__shard_start(). */
static int start_one(tw_manager *manager, const tw_task *task, tw_id *id)
{
    const unsigned stripe = enter_stripe(manager);
    const bool has_choice = manager->options.workers > 1;
    const unsigned in_turn = has_choice ? manager->stripes[stripe].next_worker : 0;
    unsigned next_worker = in_turn;
    const unsigned worker = has_choice ? choose_worker(manager, task, &next_worker) : 0;
    tw__shard *const shard = shard_for(manager, worker, stripe);

    /* Once the timer has started, its callback may free the manager. */
    if (has_choice)
        set_next_worker(manager, stripe, next_worker);

    const int error = shard != NULL ? tw__shard_start(shard, task, id) : -ENOMEM;

    if (error != 0)
        set_next_worker(manager, stripe, in_turn);
    return error;
}

typedef struct {
    size_t timers;
    bool has_late_releases;
} workers_share;

static int reserve_share(tw_manager *manager, unsigned worker, unsigned stripe, workers_share share)
{
    if (share.timers == 0)
        return 0;

    tw__shard *const shard = shard_for(manager, worker, stripe);

    return shard != NULL ? tw__shard_reserve(shard, share.timers, share.has_late_releases)
                         : -ENOMEM;
}

/* Once this succeeds nothing can fail, which is what makes a batch all or none. */
static int reserve_records(tw_manager *manager, const tw_task *tasks, size_t count, unsigned stripe,
                           unsigned next_worker)
{
    workers_share shares[TW_MAX_WORKERS];

    memset(shares, 0, manager->options.workers * sizeof shares[0]);
    for (size_t i = 0; i < count; i++) {
        workers_share *const share = &shares[choose_worker(manager, &tasks[i], &next_worker)];

        share->timers++;
        share->has_late_releases |= tw__task_has_late_release(&manager->common, &tasks[i]);
    }

    for (unsigned i = 0; i < manager->options.workers; i++) {
        const int error = reserve_share(manager, i, stripe, shares[i]);

        if (error == 0)
            continue;
        while (i-- > 0) {
            if (shares[i].timers > 0)
                tw__shard_unreserve(shard_for(manager, i, stripe), shares[i].timers);
        }
        return error;
    }
    set_next_worker(manager, stripe, next_worker);
    return 0;
}

OUT_OF_LINE FLATTENED static int start_all(tw_manager *manager, const tw_task *tasks, size_t count,
                                           tw_id *ids)
{
    const unsigned stripe = enter_stripe(manager);
    unsigned next_worker = manager->stripes[stripe].next_worker;
    unsigned after_first = next_worker;

    /* The first task's shard lends its credit to the whole batch. */
    tw__shard *const first =
        shard_for(manager, choose_worker(manager, tasks, &after_first), stripe);

    if (first == NULL)
        return -ENOMEM;
    if (!tw__quota_take(first, count))
        return -EAGAIN;

    const int error = reserve_records(manager, tasks, count, stripe, next_worker);

    if (error != 0) {
        tw__quota_give_back(first, count);
        return error;
    }

    const tw_ns since = tw__now(&manager->common.clock);

    for (size_t i = 0; i < count; i++) {
        const unsigned worker = choose_worker(manager, &tasks[i], &next_worker);

        tw__shard_start_reserved(shard_for(manager, worker, stripe), &tasks[i], since,
                                 ids != NULL ? &ids[i] : NULL);
    }
    return 0;
}

/* A shutdown must not split the batch, and the first callback may free the manager. */
static int start_batch(tw_manager *manager, const tw_task *tasks, size_t count, tw_id *ids)
{
    tw__life *const life = &manager->common.life;
    const tw__phase phase = life->phase;
    const bool accepts = phase == PHASE_RUNNING || (phase == PHASE_JOIN && own_worker(manager));

    if (!accepts || !tw__life_block(life))
        return -ESHUTDOWN;

    tw__driver_ref(manager);
    const int error = count > 0 ? start_all(manager, tasks, count, ids) : 0;

    tw__life_unblock(life);
    tw__driver_unref(manager);
    return error;
}

OUT_OF_LINE static int refuse(tw_manager *manager, size_t count, int error)
{
    manager->refused += count;
    return error;
}

OUT_OF_LINE static int submit_batch(tw_manager *manager, const tw_task *tasks, size_t count,
                                    tw_id *ids)
{
    if (is_inherited(manager))
        return -ECHILD;
    for (size_t i = 0; i < count; i++) {
        if (tasks == NULL || !task_valid(manager, &tasks[i]))
            return refuse(manager, count, -EINVAL);
    }

    const int error = start_batch(manager, tasks, count, ids);

    return error != 0 ? refuse(manager, count, error) : 0;
}

/* What is unusual about a single task goes the way of a batch, which accepts it or says why not. */
static int submit_one(tw_manager *manager, const tw_task *task, tw_id *id)
{
    if (!is_inherited(manager) && task_valid(manager, task) &&
        !tw__life_is_closing(&manager->common.life)) {
        const int error = start_one(manager, task, id);

        if (error != -EAGAIN)
            return error != 0 ? refuse(manager, 1, error) : 0;
    }

    /* With only a copy leaving this function, the compiler can keep the task in registers. */
    const tw_task copy = *task;

    return submit_batch(manager, &copy, 1, id);
}

FLATTENED int tw_manager_submit(tw_manager *manager, const tw_task *tasks, size_t count, tw_id *ids)
{
    if (count == 1 && tasks != NULL)
        return submit_one(manager, tasks, ids);
    return submit_batch(manager, tasks, count, ids);
}

FLATTENED int tw_manager_schedule(tw_manager *manager, tw_ns delay, tw_ns period, tw_task_fn fn,
                                  void *data, tw_id *id)
{
    const tw_task task = {.delay = delay, .period = period, .fn = fn, .data = data};

    return submit_one(manager, &task, id);
}

/* Finds the shard that an id names. Returns 0, -ENOENT or -ECHILD. */
static int locate(const tw_manager *manager, tw_id id, tw__shard **shard)
{
    if (is_inherited(manager))
        return -ECHILD;
    *shard = manager->common.shards[id_shard(&manager->common.id_key, id)];
    return *shard != NULL ? 0 : -ENOENT;
}

static int cancel_timer(tw_manager *manager, tw_id id, bool wait)
{
    tw__shard *shard;
    int result = locate(manager, id, &shard);

    if (result != 0)
        return result;
    if (manager->common.clock.kind == TW_CLOCK_MANUAL)
        tw__manual_note_cancel(&manager->manual);

    result = tw__shard_cancel(shard, id, wait);
    if (wait && result == TW_CANCEL_RUNNING) {
        tw__shard_await_call(shard, id);
        tw__driver_unref(manager);
    }
    return result;
}

FLATTENED int tw_manager_cancel(tw_manager *manager, tw_id id)
{
    return cancel_timer(manager, id, false);
}

int tw_manager_cancel_wait(tw_manager *manager, tw_id id)
{
    /* Any worker is refused, not just the timer's own: two could wait for each other. */
    const bool may_wait = own_worker(manager) == NULL;
    const int result = cancel_timer(manager, id, may_wait);

    return result == TW_CANCEL_RUNNING && !may_wait ? -EDEADLK : result;
}

FLATTENED int tw_manager_reset(tw_manager *manager, tw_id id, tw_ns delay)
{
    tw__shard *shard;
    const int error = locate(manager, id, &shard);

    return error != 0 ? error : tw__shard_reset(shard, id, delay, false);
}

FLATTENED int tw_manager_reset_at(tw_manager *manager, tw_id id, tw_ns deadline)
{
    tw__shard *shard;
    const int error = locate(manager, id, &shard);

    return error != 0 ? error : tw__shard_reset(shard, id, deadline, true);
}

int tw_manager_set_period(tw_manager *manager, tw_id id, tw_ns period)
{
    tw__shard *shard;
    const int error = locate(manager, id, &shard);

    return error != 0 ? error : tw__shard_set_period(shard, id, period);
}

int tw_manager_remaining(tw_manager *manager, tw_id id, tw_ns *remaining)
{
    tw__shard *shard;
    const int error = remaining != NULL ? locate(manager, id, &shard) : -EINVAL;

    return error != 0 ? error : tw__shard_remaining(shard, id, remaining);
}
