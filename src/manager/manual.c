/*
 * The manual clock across workers. It moves in steps: every worker with work at the present time
 * takes a turn, and the clock moves on only when none has any. The last worker to end a step plans
 * the next, so a run of deadlines on one worker needs no hand-over between threads.
 */
#include "internal.h"

#include <errno.h>

static void set_clock(tw_manager *manager, tw_ns time)
{
    for (unsigned i = 0; i < manager->options.workers; i++) {
        manager_worker *const worker = &manager->workers[i];

        lock_as_caller(&worker->lock);
        tw_queue_jump(worker->queue, time - manager->manual_now);
        unlock(&worker->lock);
    }
    manager->manual_now = time;
}

/* Asks a worker for a turn if it has work now. Returns when its queue next has any. */
static tw_ns request_step_if_busy(manager_worker *worker, const manager_worker *planner)
{
    tw_manager *const manager = worker->manager;

    lock_as_caller(&worker->lock);
    const tw_ns wake = tw_queue_next_wake(worker->queue);
    const bool due = wake <= manager->manual_now && wake != TW_NEVER;

    if (due || worker->serving || has_chores(worker)) {
        worker->step_requested = true;
        manager->workers_stepping++;
        if (worker != planner)
            tw_worker_ring(worker, 0);
    }
    unlock(&worker->lock);
    return wake;
}

/* Moves the clock until a worker has work or the target is reached. Needs the manager's mutex. */
static void plan_step(tw_manager *manager, const manager_worker *planner)
{
    for (;;) {
        const unsigned turns_ended = manager->turns_ended;
        tw_ns next = manager->advance_target;

        for (unsigned i = 0; i < manager->options.workers; i++) {
            const tw_ns wake = request_step_if_busy(&manager->workers[i], planner);

            if (wake < next)
                next = wake;
        }
        if (manager->workers_stepping > 0)
            return;

        /* A release that ended during the look may have started a timer on a worker before it. */
        if (manager->turns_ended != turns_ended)
            continue;
        if (manager->manual_now == manager->advance_target)
            return;
        set_clock(manager, next);
    }
}

void tw_manual_step_done(manager_worker *worker)
{
    tw_manager *const manager = worker->manager;

    pthread_mutex_lock(&manager->mutex);
    if (--manager->workers_stepping == 0)
        plan_step(manager, worker);
    if (manager->workers_stepping == 0)
        pthread_cond_broadcast(&manager->changed);
    pthread_mutex_unlock(&manager->mutex);
}

int tw_manager_advance(tw_manager *manager, tw_ns by)
{
    if (!is_manual(manager))
        return -EINVAL;
    if (tw_on_worker_thread(manager))
        return -EDEADLK;

    pthread_mutex_lock(&manager->advance_mutex);
    pthread_mutex_lock(&manager->mutex);
    manager->advancing = true;
    manager->advance_target = tw_ns_add(manager->manual_now, by);
    plan_step(manager, NULL);
    while (manager->workers_stepping > 0)
        pthread_cond_wait(&manager->changed, &manager->mutex);
    manager->advancing = false;
    pthread_mutex_unlock(&manager->mutex);
    pthread_mutex_unlock(&manager->advance_mutex);
    return 0;
}
