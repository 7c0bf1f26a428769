#include "core.h"

#include <errno.h>
#include <stdlib.h>

#include "../os/clock.h"
#include "../os/thread.h"
#include "dispatch.h"
#include "filing.h"
#include "reclaim.h"

#define DEFAULT_MANAGER_TICK TW_MS(1)

/*
 * A start reads the clock anyway, and if no two reads in a row are equal then the time can be its
 * stamp. Otherwise stamps come from a counter, which all calling threads share.
 */
static bool can_give_stamps(tw_clock clock)
{
    enum { TRIAL_READS = 16 };
    tw_ns reads[TRIAL_READS];

    if (clock == TW_CLOCK_MANUAL || clock == TW_CLOCK_WALL)
        return false;

    for (int i = 0; i < TRIAL_READS; i++)
        reads[i] = tw__clock_read(clock);
    for (int i = 1; i < TRIAL_READS; i++) {
        if (reads[i] <= reads[i - 1])
            return false;
    }
    return true;
}

static void ring_all_workers(void *context)
{
    tw_manager *const manager = context;

    for (unsigned i = 0; i < manager->options.workers; i++)
        tw__agenda_ring(&manager->workers[i].agenda);
}

static void destroy_parts(tw_manager *manager, unsigned workers)
{
    while (workers > 0)
        tw__worker_destroy(&manager->workers[--workers]);
    tw__manual_destroy(&manager->manual);
    tw__life_destroy(&manager->life);
}

static int init_parts(tw_manager *manager)
{
    const tw_manager_options *const options = &manager->options;
    int error = tw__life_init(&manager->life, options->max_pending, ring_all_workers, manager);

    if (error != 0)
        return error;

    error = tw__manual_init(&manager->manual, manager->workers, options->workers);
    if (error != 0) {
        tw__life_destroy(&manager->life);
        return error;
    }

    for (unsigned i = 0; i < options->workers && error == 0; i++) {
        error = tw__worker_init(&manager->workers[i], &manager->setup, i);
        if (error != 0)
            destroy_parts(manager, i);
    }
    return error;
}

int tw__core_new(tw_manager **manager, const tw_manager_options *options)
{
    /* The first worker's queue judges the tick and the clock. */
    if (options->workers > TW_MAX_WORKERS || !all_zero(options->reserved, sizeof options->reserved))
        return -EINVAL;

    const unsigned workers = options->workers != 0 ? options->workers : 1;
    tw_manager *const made = calloc(1, sizeof *made + workers * sizeof made->workers[0]);

    if (made == NULL)
        return -ENOMEM;

    made->options = *options;
    made->options.workers = workers;
    made->options.tick = options->tick != 0 ? options->tick : DEFAULT_MANAGER_TICK;
    made->setup = (tw__worker_setup){.manager = made,
                                     .life = &made->life,
                                     .clock = made->options.clock,
                                     .tick = made->options.tick,
                                     .generation_step = id_generation_step(workers),
                                     .on_expiry = tw__dispatch_expiry};

    const int error = init_parts(made);

    if (error != 0) {
        free(made);
        return error;
    }
    tw__watch_forks();
    made->fork_count = tw__fork_count();
    made->clock_gives_stamps = can_give_stamps(options->clock);
    made->references = 1;
    *manager = made;
    return 0;
}

void tw__core_retain(tw_manager *manager)
{
    manager->references++;
}

void tw__core_release(tw_manager *manager)
{
    if (--manager->references > 0)
        return;
    destroy_parts(manager, manager->options.workers);
    free(manager->driver);
    free(manager);
}

/*
 * From here on the worker's queue has exactly its live timers, so that its hold tells the truth.
 * Starts and cancels that see the new phase keep it so.
 */
static void prepare_for_shutdown(tw__worker *worker, tw__phase phase)
{
    lock_politely(&worker->lock);

    /* This locks each shard, and so also waits out any start or cancel that saw the old phase. */
    tw__collect_all(worker);
    tw__file_staged(worker);
    if (phase >= PHASE_STOP)
        begin_sweep(worker);
    unlock(&worker->lock);
    tw__agenda_ring(&worker->agenda);
}

void tw__core_enter_phase(tw_manager *manager, tw__phase phase)
{
    const tw__phase previous = tw__life_enter(&manager->life, phase);

    if (previous >= phase)
        return;
    for (unsigned i = 0; i < manager->options.workers; i++)
        prepare_for_shutdown(&manager->workers[i], phase);
    if (previous == PHASE_RUNNING)
        tw__life_drop_hold(&manager->life);
}

tw__worker *tw__core_own_worker(tw_manager *manager)
{
    const uint64_t thread = tw__thread_number();

    for (unsigned i = 0; i < manager->options.workers; i++) {
        if (manager->workers[i].thread == thread)
            return &manager->workers[i];
    }
    return NULL;
}

void tw__core_run_hook(const tw_manager *manager, const tw__worker *worker, tw_worker_fn hook)
{
    if (hook != NULL)
        hook(worker->index, worker->loop, manager->options.data);
}
