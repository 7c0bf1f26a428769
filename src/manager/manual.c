/*
 * The last worker to end a round plans the next, so a run of deadlines on one worker needs no
 * hand-over between threads.
 *
 * An advance waits for the releases that are owed when it begins, after a round with timers due,
 * and after a cancel on a worker. If it waited whenever any were owed, then other threads' cancels
 * could keep the clock from ever moving.
 */
#include "core.h"

/* Asks a worker for a turn if it has work `now`. Returns when its timers next need it. */
static tw_ns request_turn_if_busy(tw__manual *manual, unsigned index, tw_ns now, bool with_releases)
{
    tw__worker *const worker = &manual->workers[index];
    const bool in_turn = manual->states[index].in_turn;

    if (manual->states[index].finished)
        return TW_NEVER;

    const tw_ns wake =
        tick_begins(&worker->common->clock.tick, tw__worker_next_wake(worker, now).wake_tick);
    const bool due = wake <= now && wake != TW_NEVER;

    if (due)
        manual->awaits_releases = true;
    if (due || (with_releases && (in_turn || tw__worker_owes_calls(worker)))) {
        manual->states[index].turn_requested = true;
        manual->workers_in_round++;
        tw__wakeup_ring(&worker->wakeup);
    }
    return wake;
}

/* Moves the clock until a worker has work or the target is reached. */
static void plan_round(tw__manual *manual)
{
    tw__common *const common = manual->workers[0].common;

    for (;;) {
        const tw_ns now = tw__now(&common->clock);
        const bool with_releases =
            atomic_exchange(&manual->awaits_releases, false) || tw__life_is_closing(&common->life);
        tw_ns next = manual->target;

        for (unsigned i = 0; i < manual->worker_count; i++)
            next = smaller_of(next, request_turn_if_busy(manual, i, now, with_releases));
        if (manual->workers_in_round > 0 || now == manual->target)
            return;
        tw__shared_clock_reach(&common->clock, next);
    }
}

bool tw__manual_work(tw__manual *manual, tw__worker *worker)
{
    tw__monitor *const monitor = &worker->common->monitor;
    const unsigned index = worker->index;

    tw__monitor_lock(monitor);
    const bool is_for_advance = manual->states[index].turn_requested;

    manual->states[index].turn_requested = false;
    manual->states[index].in_turn = true;
    tw__monitor_unlock(monitor);

    bool finished = tw__worker_work(worker, is_for_advance);

    tw__monitor_lock(monitor);
    manual->states[index].in_turn = false;
    if (is_for_advance && --manual->workers_in_round == 0) {
        plan_round(manual);
        if (manual->workers_in_round == 0)
            tw__monitor_broadcast(monitor);
    }
    finished &= !manual->states[index].turn_requested;
    manual->states[index].finished = finished;
    tw__monitor_unlock(monitor);
    return finished;
}

/* Waits for a change, unless it is the caller's own worker that an advance is waiting for. */
static void work_or_wait(tw__manual *manual, tw__worker *own)
{
    tw__monitor *const monitor = &manual->workers[0].common->monitor;

    if (own == NULL || !manual->states[own->index].turn_requested) {
        tw__monitor_wait(monitor, TW_NEVER);
        return;
    }

    tw__monitor_unlock(monitor);
    tw__wakeup_begin_turn(&own->wakeup);

    const bool finished = tw__manual_work(manual, own);

    /* It is the loop's next run that ends a shutdown. */
    if (finished)
        tw__wakeup_ring(&own->wakeup);
    tw__worker_sleep(own, finished);
    tw__monitor_lock(monitor);
}

void tw__manual_advance(tw__manual *manual, tw_ns by, tw__worker *own)
{
    tw__common *const common = manual->workers[0].common;

    tw__monitor_lock(&common->monitor);
    while (common->clock.advancing)
        work_or_wait(manual, own);

    common->clock.advancing = true;
    manual->awaits_releases = true;
    manual->target = tw_ns_add(tw__now(&common->clock), by);
    plan_round(manual);
    while (manual->workers_in_round > 0)
        work_or_wait(manual, own);

    common->clock.advancing = false;
    tw__monitor_broadcast(&common->monitor);
    tw__monitor_unlock(&common->monitor);
}

void tw__manual_note_cancel(tw__manual *manual)
{
    if (tw__worker_of_caller(manual->workers, manual->worker_count) != NULL)
        manual->awaits_releases = true;
}
