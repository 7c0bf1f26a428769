/* The public calls on a whole manager: making it, its clock, shutting it down and freeing it. */
#include "core.h"

#include <errno.h>

#include "../os/clock.h"
#include "../os/thread.h"
#include "driver_attached.h"
#include "driver_threads.h"

/* With no loop, the manager gets threads of its own. */
static int make_manager(tw_manager **manager, uv_loop_t *loop, const tw_manager_options *options)
{
    static const tw_manager_options defaults = {0};
    tw_manager *made = NULL;
    int error = tw__core_new(&made, options != NULL ? options : &defaults);

    if (error != 0)
        return error;

    const int cancellation = tw__thread_defer_cancellation();

    /* A start hook may free the manager, which must outlive this call all the same. */
    tw__core_retain(made);
    error =
        loop != NULL ? tw__attached_start(made, loop, manager) : tw__threads_start(made, manager);
    if (error != 0)
        made->references--; /* the user's */
    tw__core_release(made);
    tw__thread_restore_cancellation(cancellation);
    return error;
}

int tw_manager_new(tw_manager **manager, const tw_manager_options *options)
{
    return manager != NULL ? make_manager(manager, NULL, options) : -EINVAL;
}

int tw_manager_attach(tw_manager **manager, uv_loop_t *loop, const tw_manager_options *options)
{
    if (manager == NULL || loop == NULL || (options != NULL && options->workers > 1))
        return -EINVAL;
    return make_manager(manager, loop, options);
}

tw_ns tw_manager_now(tw_manager *manager)
{
    return is_manual(manager) ? manager->manual.now : tw__clock_read(manager->options.clock);
}

/* A callback may free the manager while another thread waits for it. Returns what to end with. */
static int begin_wait(tw_manager *manager)
{
    tw__core_retain(manager);
    return tw__thread_defer_cancellation();
}

static void end_wait(tw_manager *manager, int cancellation)
{
    tw__core_release(manager);
    tw__thread_restore_cancellation(cancellation);
}

int tw_manager_advance(tw_manager *manager, tw_ns by)
{
    if (is_inherited(manager))
        return -ECHILD;
    if (!is_manual(manager))
        return -EINVAL;
    if (tw__core_own_worker(manager) != NULL)
        return -EDEADLK;

    const int cancellation = begin_wait(manager);

    tw__manual_advance(&manager->manual, by);
    end_wait(manager, cancellation);
    return 0;
}

static tw__phase phase_for(tw_shutdown mode)
{
    if (mode == TW_SHUTDOWN_JOIN)
        return PHASE_JOIN;
    return mode == TW_SHUTDOWN_STOP ? PHASE_STOP : PHASE_ABORT;
}

static int wait_for_workers(tw_manager *manager, tw_ns timeout)
{
    const unsigned workers = manager->options.workers;

    if (tw__core_own_worker(manager) != NULL)
        return tw__life_await(&manager->life, MILESTONE_ENDED, workers, 0) ? 0 : -EDEADLK;
    if (!tw__life_await(&manager->life, MILESTONE_ENDED, workers, timeout))
        return -ETIMEDOUT;
    if (!manager->attached)
        tw__threads_join(manager);
    return 0;
}

int tw_manager_shutdown(tw_manager *manager, tw_shutdown mode, tw_ns timeout)
{
    if (is_inherited(manager))
        return -ECHILD;
    if ((unsigned)mode > TW_SHUTDOWN_ABORT)
        return -EINVAL;

    const int cancellation = begin_wait(manager);

    tw__core_enter_phase(manager, phase_for(mode));

    const int result = timeout > 0 ? wait_for_workers(manager, timeout) : 0;

    end_wait(manager, cancellation);
    return result;
}

/* The other workers cannot end while this one has a hold, and it cannot until they have. */
static void waive_hold(tw__worker *worker)
{
    lock_politely(&worker->lock);
    worker->hold_waived = true;
    tw__worker_update_hold(worker);
    unlock(&worker->lock);
}

static void end_threads(tw_manager *manager, tw__worker *own)
{
    const unsigned others = manager->options.workers - (own != NULL);

    if (own != NULL)
        waive_hold(own);
    tw__life_await(&manager->life, MILESTONE_ENDED, others, TW_NEVER);
    tw__threads_join(manager);
}

void tw_manager_free(tw_manager *manager)
{
    if (manager == NULL)
        return;

    /* The memory stays: the fork may have caught another thread halfway through a change. */
    if (is_inherited(manager)) {
        if (manager->attached)
            tw__attached_close(manager);
        return;
    }

    const int cancellation = tw__thread_defer_cancellation();
    tw__worker *const own = tw__core_own_worker(manager);

    /* Callbacks may still run after this call returns, but the hook's context may be gone. */
    if (own != NULL || manager->attached)
        tw_manager_on_slow(manager, 0, NULL, NULL);

    tw__core_enter_phase(manager, PHASE_ABORT);
    if (!manager->attached)
        end_threads(manager, own);
    else if (own != NULL)
        tw__attached_close(manager);
    tw__core_release(manager);
    tw__thread_restore_cancellation(cancellation);
}
