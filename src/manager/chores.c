/*
 * A turn does one batch of each chore, so that none holds up the timers or the I/O. A chore that
 * the last turn left unfinished then takes its fair share, as a pass does: it goes on for as long
 * as it was kept waiting.
 */
#include "chores.h"

#include "../os/clock.h"
#include "dispatch.h"
#include "reclaim.h"

enum { SWEEP_BATCH = THRESHOLD(1024, 3), PARCELS_PER_BATCH = THRESHOLD(64, 1) };

/* Returns when the chore's share of this turn ends, or 0 if it has none. */
static tw_ns take_up(tw__backlog *backlog)
{
    const tw_ns now = tw__clock_read(TW_CLOCK_MONOTONIC);

    backlog->taken_up_at = now;
    return backlog->behind ? tw_ns_add(now, now - backlog->left_off_at) : 0;
}

static bool share_lasts(tw_ns end)
{
    return end != 0 && tw__clock_read(TW_CLOCK_MONOTONIC) < end;
}

static void leave_off(tw__worker *worker, tw__backlog *backlog, bool behind)
{
    backlog->behind = behind;
    if (!behind)
        return;
    backlog->left_off_at = tw__clock_read(TW_CLOCK_MONOTONIC);

    /* A pass earns a chore its share. If that went both ways, each turn would outlast the last. */
    tw__queue_discount_wait(worker->queue, backlog->left_off_at - backlog->taken_up_at);
}

static bool claim_for_shutdown(tw__slot *slot, void *worker)
{
    return shutdown_ends_timer(worker, slot) && slot_claim(slot, SLOT_RUNNING);
}

static tw__sweep_result sweep_a_batch(tw__worker *worker)
{
    size_t budget = SWEEP_BATCH;

    for (;;) {
        tw__slot *const slot =
            tw__worker_walk(worker, &worker->sweep, &budget, claim_for_shutdown, worker);

        if (slot == NULL)
            return SWEEP_WAS_QUICK;
        if (tw__dispatch_last_call(worker, slot, slot->timer.deadline))
            return SWEEP_WAS_SLOW;
    }
}

tw__sweep_result tw__sweep(tw__worker *worker)
{
    const tw_ns end = take_up(&worker->sweeping);
    tw__sweep_result result = SWEEP_WAS_QUICK;

    /* Once the manager is drained, the background timers that earlier sweeps spared go too. */
    if (!is_sweeping(worker) && is_drained(worker->setup->life))
        begin_sweep(worker);

    while (is_sweeping(worker)) {
        result = sweep_a_batch(worker);
        if (result == SWEEP_WAS_SLOW || !share_lasts(end))
            break;
    }
    leave_off(worker, &worker->sweeping, is_sweeping(worker));
    return result;
}

/* Returns how many releases it ran. */
static size_t release_a_batch(tw__worker *worker)
{
    tw__release_call calls[PARCELS_PER_BATCH * RELEASES_PER_PARCEL];
    size_t count = 0;

    for (int parcels = 0; parcels < PARCELS_PER_BATCH && worker->to_release.length > 0; parcels++) {
        tw__slot *const slot = slot_list_take(&worker->to_release);

        for (size_t i = 0; i < slot->parcel_length; i++)
            calls[count++] = slot->parcel[i];
        tw__retire_slot(worker, slot);
    }

    unlock(&worker->lock);
    for (size_t i = 0; i < count; i++)
        calls[i].release(calls[i].data);
    lock_urgently(&worker->lock);
    return count;
}

static uint64_t starts_on_workers(const tw__worker *worker)
{
    uint64_t starts = 0;

    for (uint64_t lanes = worker->lanes_in_use; lanes != 0;)
        starts += count_read(&worker->shards[take_lane(&lanes)]->started_on_workers);
    return starts;
}

/*
 * A share of the time is not enough if a release takes longer than the callback that causes it. So
 * while releases are behind, each timer that a worker starts also pays for one, and such timers and
 * their releases cannot grow in sum. Paying would not slow other threads, only lengthen the turn.
 */
static uint64_t releases_to_pay_for(tw__worker *worker)
{
    const uint64_t paid_for = worker->starts_paid_for;

    worker->starts_paid_for = starts_on_workers(worker);
    return worker->releases.behind ? worker->starts_paid_for - paid_for : 0;
}

void tw__run_releases(tw__worker *worker, bool all)
{
    if (worker->to_release.length == 0)
        return;

    const tw_ns end = take_up(&worker->releases);
    const uint64_t to_pay_for = releases_to_pay_for(worker);
    const uint64_t least = all ? worker->to_release.length * RELEASES_PER_PARCEL : to_pay_for;
    uint64_t done = 0;

    do
        done += release_a_batch(worker);
    while (worker->to_release.length > 0 && (done < least || share_lasts(end)));
    leave_off(worker, &worker->releases, worker->to_release.length > 0);
}
