/*
 * Giving workers their turns: for the drivers of libtickwheel-uv, for a loop that polls, and for an
 * advance of the manual clock.
 */
#include "core.h"

#include <errno.h>
#include <limits.h>

/* Returns the number of callbacks, or -ESHUTDOWN if the worker's timers have ended. */
static int give_turn(tw_manager *manager, tw__worker *worker)
{
    tw__wakeup_begin_turn(&worker->wakeup);

    const bool finished = manager->options.clock == TW_CLOCK_MANUAL
                              ? tw__manual_work(&manager->manual, worker)
                              : tw__worker_work(worker, false);

    tw__worker_sleep(worker, finished);
    return finished ? -ESHUTDOWN : (int)smaller_of(worker->turn.callbacks, INT_MAX);
}

static void run_hook(const tw_manager *manager, unsigned worker, tw_worker_fn hook)
{
    if (hook != NULL)
        hook(worker, manager->workers[worker].turn.event.loop, manager->options.data);
}

void tw__driver_stop_worker(tw_manager *manager, unsigned worker)
{
    run_hook(manager, worker, manager->options.on_worker_stop);
}

static void finish_worker(tw_manager *manager)
{
    while (give_turn(manager, &manager->workers[0]) != -ESHUTDOWN)
        continue;
    tw__wakeup_silence(&manager->workers[0].wakeup);
    manager->has_finished = true;
    tw__driver_stop_worker(manager, 0);
    tw__driver_announce(manager, MILESTONE_ENDED);
}

/*
 * The user's loop may move between threads, and its callbacks may do anything. So a thread occupies
 * that worker for as long as it calls the user's code. Returns false if some thread does already.
 */
static bool occupy_worker(tw_manager *manager)
{
    uint64_t nobody = 0;

    if (!atomic_compare_exchange_strong(&manager->occupant, &nobody, tw__thread_number()))
        return false;
    tw__driver_ref(manager);
    tw__worker_bind(&manager->workers[0]);
    return true;
}

/* Returns whether the worker has finished. The manager may be gone afterwards. */
static bool leave_worker(tw_manager *manager)
{
    if (manager->finish_owed && !manager->has_finished)
        finish_worker(manager);

    const bool has_finished = manager->has_finished;

    manager->occupant = 0;
    tw__driver_unref(manager);
    return has_finished;
}

void tw__driver_start_worker(tw_manager *manager, unsigned worker)
{
    const bool occupies = !has_own_threads(manager) && occupy_worker(manager);

    run_hook(manager, worker, manager->options.on_worker_start);
    tw__driver_announce(manager, MILESTONE_READY);
    if (occupies)
        leave_worker(manager);
}

int tw__driver_run(tw_manager *manager, unsigned worker)
{
    if (is_inherited(manager))
        return -ECHILD;
    if (has_own_threads(manager))
        return give_turn(manager, &manager->workers[worker]);

    /* Under edge triggering this thread may have taken the event that the other run has just set.
     */
    if (!occupy_worker(manager)) {
        tw__wakeup_repeat(&manager->workers[0].wakeup);
        return -EBUSY;
    }

    const int result =
        manager->has_finished ? -ESHUTDOWN : give_turn(manager, &manager->workers[0]);

    /* A driver first lets go of its loop. */
    if (result == -ESHUTDOWN && is_polled(manager->driver))
        manager->finish_owed = true;
    return leave_worker(manager) ? -ESHUTDOWN : result;
}

void tw__driver_finish(tw_manager *manager)
{
    if (is_inherited(manager))
        return;
    manager->finish_owed = true;
    if (occupy_worker(manager))
        leave_worker(manager);
}

void tw__driver_bind(tw_manager *manager, unsigned worker)
{
    tw__worker_bind(&manager->workers[worker]);
}

tw_clock tw__driver_clock(const tw_manager *manager)
{
    return manager->workers[0].wakeup.alarm.clock;
}

void tw__driver_set_host(tw_manager *manager, unsigned worker, struct uv_loop_s *loop,
                         const tw__host *host)
{
    if (is_inherited(manager))
        return;
    manager->workers[worker].turn.event.loop = loop;
    tw__wakeup_set_host(&manager->workers[worker].wakeup, host);
}

int tw_manager_new_polled(tw_manager **manager, const tw_manager_options *options)
{
    static const tw__driver no_driver = {0};
    const int workers = manager != NULL ? tw__driver_new(manager, options, &no_driver) : -EINVAL;

    if (workers < 0)
        return workers;
    tw__driver_start_worker(*manager, 0);
    return 0;
}

/* Returns 0, -ECHILD or -EINVAL. */
static int check_polled(const tw_manager *manager)
{
    if (is_inherited(manager))
        return -ECHILD;
    return is_polled(manager->driver) ? 0 : -EINVAL;
}

int tw_manager_fd(tw_manager *manager)
{
    const int error = check_polled(manager);

    return error != 0 ? error : tw__wakeup_fd(&manager->workers[0].wakeup);
}

int tw_manager_timeout_ms(tw_manager *manager)
{
    const int error = check_polled(manager);

    if (error != 0)
        return error;
    return manager->has_finished ? -1 : tw__wakeup_timeout_ms(&manager->workers[0].wakeup);
}

int tw_manager_run(tw_manager *manager)
{
    const int error = check_polled(manager);

    return error != 0 ? error : tw__driver_run(manager, 0);
}

int tw_manager_advance(tw_manager *manager, tw_ns by)
{
    if (is_inherited(manager))
        return -ECHILD;
    if (manager->options.clock != TW_CLOCK_MANUAL || (by > INT64_MAX && by != TW_NEVER))
        return -EINVAL;

    tw__worker *const own = own_worker(manager);

    if (own != NULL && (has_own_threads(manager) || manager->occupant == tw__thread_number()))
        return -EDEADLK;

    /* Another thread may have just begun to run the loop, and then makes the calls. */
    if (own != NULL && occupy_worker(manager)) {
        tw__manual_advance(&manager->manual, by, own);
        leave_worker(manager);
    } else {
        tw__driver_ref(manager);
        tw__manual_advance(&manager->manual, by, NULL);
        tw__driver_unref(manager);
    }
    return 0;
}
