/* Ending a manager: the holds that keep it open, the phases, and waiting for its threads. */
#include "internal.h"

#include <errno.h>

bool tw_try_hold(tw_manager *manager)
{
    size_t holds = manager->holds;

    do {
        if (holds == 0)
            return false;
    } while (!atomic_compare_exchange_weak(&manager->holds, &holds, holds + 1));
    return true;
}

void tw_drop_hold(tw_manager *manager)
{
    if (--manager->holds > 0)
        return;
    for (unsigned i = 0; i < manager->options.workers; i++)
        tw_worker_ring(&manager->workers[i], 0);
}

static manager_phase phase_for(tw_shutdown mode)
{
    if (mode == TW_SHUTDOWN_JOIN)
        return PHASE_JOIN;
    return mode == TW_SHUTDOWN_STOP ? PHASE_STOP : PHASE_ABORT;
}

static void enter_phase(tw_manager *manager, manager_phase phase)
{
    const manager_phase previous = manager->phase;

    if (phase <= previous)
        return;
    manager->phase = phase;

    /* Taking each lock also waits out any start that saw the old phase. */
    for (unsigned i = 0; i < manager->options.workers; i++) {
        manager_worker *const worker = &manager->workers[i];

        lock_as_caller(&worker->lock);
        if (phase >= PHASE_STOP) {
            begin_sweep(worker);
            tw_worker_ring(worker, 0);
        }
        unlock(&worker->lock);
    }
    if (previous == PHASE_RUNNING)
        tw_drop_hold(manager);
}

/* Returns false once `deadline` has passed. One that a 32-bit time_t cannot hold never does. */
static bool wait_for_change(tw_manager *manager, tw_ns deadline)
{
    if (deadline >= TW_SEC(INT32_MAX))
        return pthread_cond_wait(&manager->changed, &manager->mutex) == 0;

    const struct timespec until = {.tv_sec = (time_t)(deadline / TW_SEC(1)),
                                   .tv_nsec = (long)(deadline % TW_SEC(1))};

    return pthread_cond_timedwait(&manager->changed, &manager->mutex, &until) == 0;
}

static int wait_for_workers(tw_manager *manager, tw_ns timeout)
{
    const tw_ns deadline = tw_ns_add(read_clock(CLOCK_MONOTONIC), timeout);
    bool in_time = true;

    while (manager->workers_ended < manager->options.workers) {
        if (!in_time)
            return -ETIMEDOUT;
        in_time = wait_for_change(manager, deadline);
    }
    return 0;
}

/*
 * Several threads may get here, and only the first may join. It holds no lock, because a worker's
 * thread-local destructors are still to run, and may call the manager.
 */
static void join_threads(tw_manager *manager)
{
    if (atomic_exchange(&manager->stopped, true))
        return;
    for (unsigned i = 0; i < manager->options.workers; i++)
        pthread_join(manager->workers[i].thread, NULL);
}

int tw_manager_shutdown(tw_manager *manager, tw_shutdown mode, tw_ns timeout)
{
    int result = 0;

    if ((unsigned)mode > TW_SHUTDOWN_ABORT)
        return -EINVAL;

    pthread_mutex_lock(&manager->mutex);
    enter_phase(manager, phase_for(mode));
    if (timeout > 0)
        result = tw_on_worker_thread(manager) ? -EDEADLK : wait_for_workers(manager, timeout);
    pthread_mutex_unlock(&manager->mutex);

    if (timeout > 0 && result == 0)
        join_threads(manager);
    return result;
}
