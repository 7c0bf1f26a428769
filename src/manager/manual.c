/*
 * The last worker to end a step plans the next, so a run of deadlines on one worker needs no
 * hand-over between threads.
 *
 * An advance waits for the releases that are owed when it begins, after a step with timers due, and
 * after a cancel in a turn. If it waited whenever any were owed, then other threads' cancels could
 * keep the clock from ever moving.
 */
#include "manual.h"

#include "filing.h"
#include "reclaim.h"

int tw__manual_init(tw__manual_clock *clock, tw__worker *workers, unsigned worker_count)
{
    clock->workers = workers;
    clock->worker_count = worker_count;
    return monitor_init(&clock->monitor);
}

void tw__manual_destroy(tw__manual_clock *clock)
{
    monitor_destroy(&clock->monitor);
}

static void set_manual_time(tw__manual_clock *clock, tw_ns time)
{
    for (unsigned i = 0; i < clock->worker_count; i++) {
        tw__worker *const worker = &clock->workers[i];

        lock_politely(&worker->lock);
        tw_queue_jump(worker->queue, time - clock->now);
        unlock(&worker->lock);
    }
    clock->now = time;
}

/* Asks a worker for a turn if it has work now. Returns when its queue next has any. */
static tw_ns request_step_if_busy(tw__manual_clock *clock, tw__worker *worker,
                                  const tw__worker *planner, bool with_chores)
{
    lock_politely(&worker->lock);
    tw__file_staged(worker);
    if (with_chores)
        tw__collect_all(worker);

    const tw_ns wake = tw_queue_next_wake(worker->queue);
    const bool due = wake <= clock->now && wake != TW_NEVER;

    if (due)
        clock->awaits_releases = true;
    if (due || (with_chores && (worker->in_turn || has_chores(worker)))) {
        worker->step_requested = true;
        clock->workers_stepping++;
        if (worker != planner)
            tw__agenda_ring(&worker->agenda);
    }
    unlock(&worker->lock);
    return wake;
}

/* Moves the clock until a worker has work or the target is reached. The clock's mutex is held. */
static void plan_step(tw__manual_clock *clock, const tw__worker *planner)
{
    const tw__life *const life = clock->workers[0].setup->life;

    for (;;) {
        const unsigned turns_ended = clock->turns_ended;
        const bool with_chores =
            atomic_exchange(&clock->awaits_releases, false) || is_closing(life);
        tw_ns next = clock->target;

        for (unsigned i = 0; i < clock->worker_count; i++) {
            const tw_ns wake =
                request_step_if_busy(clock, &clock->workers[i], planner, with_chores);

            if (wake < next)
                next = wake;
        }
        if (clock->workers_stepping > 0)
            return;

        /* A release that ended during the look may have started a timer on a worker before it. */
        if (with_chores && clock->turns_ended != turns_ended) {
            clock->awaits_releases = true;
            continue;
        }
        if (clock->now == clock->target)
            return;
        set_manual_time(clock, next);
    }
}

void tw__manual_step_done(tw__manual_clock *clock, const tw__worker *worker)
{
    uv_mutex_lock(&clock->monitor.mutex);
    if (--clock->workers_stepping == 0)
        plan_step(clock, worker);
    if (clock->workers_stepping == 0)
        uv_cond_broadcast(&clock->monitor.changed);
    uv_mutex_unlock(&clock->monitor.mutex);
}

void tw__manual_advance(tw__manual_clock *clock, tw_ns by)
{
    uv_mutex_lock(&clock->monitor.mutex);
    while (clock->advancing)
        uv_cond_wait(&clock->monitor.changed, &clock->monitor.mutex);

    clock->advancing = true;
    clock->awaits_releases = true;
    clock->target = tw_ns_add(clock->now, by);
    plan_step(clock, NULL);
    while (clock->workers_stepping > 0)
        uv_cond_wait(&clock->monitor.changed, &clock->monitor.mutex);

    clock->advancing = false;
    uv_cond_broadcast(&clock->monitor.changed);
    uv_mutex_unlock(&clock->monitor.mutex);
}
