/*
 * Timers on one tick fire in the order in which they were filed, so that must be the order in which
 * they were started, whatever their threads. A filing takes every timer up to one stamp, the cut,
 * and merges the shards' lists by stamp.
 *
 * The cut is a stamp that had been given before any shard was locked. So if a timer is under the
 * cut, then any start that ended before that timer's began is in its shard's list by now.
 */
#include "filing.h"

static uint64_t choose_cut(const tw__worker *worker)
{
    uint64_t cut = 0;

    for (uint64_t lanes = worker->lanes_in_use; lanes != 0;) {
        const uint64_t stamp = worker->shards[take_lane(&lanes)]->last_stamp;

        if (stamp > cut)
            cut = stamp;
    }
    return cut;
}

/* Takes a run of timers from each shard that has some. Returns the number of runs. */
static size_t take_runs(tw__worker *worker, uint64_t cut, tw__slot *runs[LANES])
{
    size_t count = 0;

    for (uint64_t lanes = worker->lanes_in_use; lanes != 0;) {
        tw__shard *const shard = worker->shards[take_lane(&lanes)];

        if (shard->last_stamp == 0 && shard->file_by == TW_NEVER)
            continue;

        tw__worker_lock_shard(worker, shard);
        runs[count] = tw__shard_take_staged(shard, cut);
        unlock(&shard->lock);
        count += runs[count] != NULL;
    }
    tw__worker_end_round(worker);
    return count;
}

static tw__slot *merge_two_runs(tw__slot *a, tw__slot *b)
{
    tw__slot *first = NULL;
    tw__slot **link = &first;

    while (a != NULL && b != NULL) {
        tw__slot **const older = a->staged.stamp <= b->staged.stamp ? &a : &b;

        *link = *older;
        link = &(*older)->staged.newer;
        *older = *link;
    }
    *link = a != NULL ? a : b;
    return first;
}

/* Merging in rounds, as in a tournament, handles each timer at most six times. */
static tw__slot *merge_runs(tw__slot **runs, size_t count)
{
    for (size_t apart = 1; apart < count; apart *= 2) {
        for (size_t i = 0; i + apart < count; i += 2 * apart)
            runs[i] = merge_two_runs(runs[i], runs[i + apart]);
    }
    return runs[0];
}

static uint64_t tick_to_file_on(const tw_queue *queue, const tw__staged_timer *staged)
{
    /* The wall clock may have stepped back since the timer was found to be due. */
    if (staged->fires_at_once && staged->deadline > queue->now)
        return tick_at_or_after(queue, staged->deadline);
    if (staged->fires_at_once && staged->fires_from > queue->now)
        return tick_containing(queue, queue->now);
    return tick_at_or_after(queue, staged->fires_from);
}

static void file_timer(tw__worker *worker, tw_timer *timer, const tw__staged_timer *staged)
{
    *timer = (tw_timer){.data = staged->data,
                        .callback = worker->setup->on_expiry,
                        .missed_policy = staged->missed_policy,
                        .background = staged->background};
    tw__timer_start_on_tick(worker->queue, timer, staged->deadline, staged->period,
                            tick_to_file_on(worker->queue, staged));
}

void tw__file_staged(tw__worker *worker)
{
    tw__slot *runs[LANES];
    const size_t count = take_runs(worker, choose_cut(worker), runs);

    if (count == 0)
        return;

    /* This read comes after that of every start in the runs. */
    tw_queue_now(worker->queue);

    for (tw__slot *slot = merge_runs(runs, count); slot != NULL;) {
        /* The timer is about to overwrite the original. */
        const tw__staged_timer staged = slot->staged;

        file_timer(worker, &slot->timer, &staged);
        slot = staged.newer;
    }
    tw__worker_update_hold(worker);

    /* A batch was accepted before the shutdown, whose sweep may have passed these slots by. */
    if (worker->setup->life->phase >= PHASE_STOP)
        begin_sweep(worker);
}
