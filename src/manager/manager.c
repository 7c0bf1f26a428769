/* A whole manager: making it, seeing inside, shutting it down, and freeing it. */
#include "core.h"

#include <errno.h>
#include <stdlib.h>

#include "../os/clock.h"

/* Each shard takes address space for a wheel and a block of records, about 600 KiB in all. */
enum { SHARDS_WANTED = 128 };

enum { SMALLEST_STACK = 32 << 10 };

static bool manager_options_valid(const tw_manager_options *options, const tw__driver *driver)
{
    const size_t stack = options->stack_size;

    if (stack != 0 && (stack < SMALLEST_STACK || stack > SIZE_MAX / 2))
        return false;
    if (options->wake != NULL && !is_polled(driver))
        return false;
    return options->workers <= (driver->join != NULL ? TW_MAX_WORKERS : 1) &&
           all_zero(options->reserved, sizeof options->reserved);
}

static unsigned stripes_for(unsigned workers)
{
    unsigned stripes = MOST_STRIPES;

    while (stripes > 1 && stripes * workers > SHARDS_WANTED)
        stripes /= 2;
    return stripes;
}

static tw__id_key new_id_key(const tw_manager *manager)
{
    /* The address tells apart two copies of the library, which each count for themselves. */
    static _Atomic uint64_t managers_made;

    return id_key_from(mix_bits(mix_bits((uintptr_t)manager) + ++managers_made));
}

static void ring_all_workers(void *context)
{
    tw_manager *const manager = context;

    for (unsigned i = 0; i < manager->options.workers; i++)
        tw__wakeup_ring(&manager->workers[i].wakeup);
}

static int init_manager(tw_manager *manager)
{
    const tw_manager_options *const options = &manager->options;
    tw__common *const common = &manager->common;
    int error = tw__shared_clock_init(&common->clock, options->clock, options->tick);

    if (error == 0)
        error = tw__monitor_init(&common->monitor);
    if (error != 0)
        return error;

    common->id_key = new_id_key(manager);
    common->releases_on_worker = !has_own_threads(manager);
    common->slow_hook.threshold = TW_NEVER;
    common->slow_hook.monitor = &common->monitor;
    common->references = 1;
    common->quota.limit = options->max_pending;
    common->quota.unassigned = options->max_pending;
    tw__life_init(&common->life, ring_all_workers, manager);

    for (unsigned i = 0; i < options->workers; i++)
        tw__worker_init(&manager->workers[i], manager, common, i, options);
    manager->manual.workers = manager->workers;
    manager->manual.worker_count = options->workers;
    manager->stripe_count = stripes_for(options->workers);
    tw__watch_forks();
    manager->fork_count = tw__fork_count();
    return 0;
}

int tw__driver_new(tw_manager **manager, const tw_manager_options *options,
                   const tw__driver *driver)
{
    static const tw_manager_options defaults = {0};

    if (options == NULL)
        options = &defaults;
    if (!manager_options_valid(options, driver))
        return -EINVAL;

    const unsigned workers = options->workers != 0 ? options->workers : 1;
    const size_t size_for_each = sizeof(tw__worker) + driver->state_size;
    tw_manager *const made = calloc(1, sizeof *made + workers * size_for_each);

    if (made == NULL)
        return -ENOMEM;
    made->options = *options;
    made->options.workers = workers;
    made->driver = driver;

    const int error = init_manager(made);

    if (error != 0) {
        free(made);
        return error;
    }
    *manager = made;
    return (int)workers;
}

/* The states follow the workers, which are aligned for pointers and 64-bit numbers. */
void *tw__driver_state(tw_manager *manager, unsigned worker)
{
    unsigned char *const states = (void *)&manager->workers[manager->options.workers];

    return states + worker * manager->driver->state_size;
}

void tw__driver_ref(tw_manager *manager)
{
    manager->common.references++;
}

void tw__driver_unref(tw_manager *manager)
{
    /* In a child the memory stays: the fork may have caught a thread halfway through a change. */
    if (is_inherited(manager))
        return;

    tw__lock_take(&manager->common.unref_lock);
    const bool is_last = --manager->common.references == 0;

    tw__lock_free(&manager->common.unref_lock);
    if (!is_last)
        return;
    for (unsigned i = 0; i < manager->options.workers; i++)
        tw__worker_destroy(&manager->workers[i]);
    tw__monitor_destroy(&manager->common.monitor);
    free(manager);
}

int tw_manager_worker(tw_manager *manager)
{
    if (is_inherited(manager))
        return -ECHILD;

    const tw__worker *const worker = own_worker(manager);

    return worker != NULL ? (int)worker->index : -ENOENT;
}

tw_ns tw_manager_now(tw_manager *manager)
{
    return tw__now(&manager->common.clock);
}

void tw_manager_stats(tw_manager *manager, tw_stats *stats)
{
    *stats = (tw_stats){.refused = manager->refused};
    for (unsigned i = 0; i < manager->options.workers; i++) {
        tw_stats of_worker;

        tw__worker_stats(&manager->workers[i], &of_worker);
        tw_stats_merge(stats, &of_worker);
    }
}

size_t tw_manager_each(tw_manager *manager,
                       void (*each)(tw_id id, const tw_task *task, void *context), void *context)
{
    size_t total = 0;

    if (is_inherited(manager))
        return 0;

    /* `each` may cancel a timer whose release frees the manager. */
    tw__driver_ref(manager);
    for (unsigned number = 0; number < MOST_SHARDS; number++) {
        tw__shard *const shard = manager->common.shards[number];

        if (shard != NULL)
            total += tw__shard_each(shard, each, context);
    }
    tw__driver_unref(manager);
    return total;
}

size_t tw_manager_running(tw_manager *manager, tw_slow_call *calls, size_t capacity)
{
    size_t count = 0;

    for (unsigned i = 0; i < manager->options.workers && !is_inherited(manager); i++) {
        tw_slow_call call;

        if (!tw__turn_running(&manager->workers[i].turn, &call))
            continue;
        if (calls != NULL && count < capacity)
            calls[count] = call;
        count++;
    }
    return count;
}

void tw_manager_on_slow(tw_manager *manager, tw_ns threshold, tw_slow_fn on_slow, void *context)
{
    if (is_inherited(manager))
        return;

    const bool may_wait = own_worker(manager) == NULL;

    tw__driver_ref(manager);
    tw__slow_hook_set(&manager->common.slow_hook, threshold, on_slow, context, may_wait);
    tw__driver_unref(manager);
}

void tw__driver_announce(tw_manager *manager, tw__milestone milestone)
{
    tw__monitor *const monitor = &manager->common.monitor;

    tw__monitor_lock(monitor);
    manager->announcements[milestone]++;
    tw__monitor_broadcast(monitor);
    tw__monitor_unlock(monitor);
}

bool tw__driver_await(tw_manager *manager, tw__milestone milestone, unsigned count, tw_ns timeout)
{
    tw__monitor *const monitor = &manager->common.monitor;
    const tw_ns deadline = tw_ns_add(tw__clock_read(TW_CLOCK_MONOTONIC), timeout);

    tw__monitor_lock(monitor);
    while (manager->announcements[milestone] < count && timeout > 0) {
        tw__monitor_wait(monitor, timeout);
        timeout = tw_ns_sub(deadline, tw__clock_read(TW_CLOCK_MONOTONIC));
    }

    const bool reached = manager->announcements[milestone] >= count;

    tw__monitor_unlock(monitor);
    return reached;
}

static tw__phase phase_for(tw_shutdown mode)
{
    if (mode == TW_SHUTDOWN_JOIN)
        return PHASE_JOIN;
    return mode == TW_SHUTDOWN_STOP ? PHASE_STOP : PHASE_ABORT;
}

bool tw__driver_has_reached(const tw_manager *manager, tw_shutdown mode)
{
    return manager->common.life.phase >= phase_for(mode);
}

/* Begins a shutdown, or makes it harsher. It waits for no user code. */
static void enter_phase(tw_manager *manager, tw__phase phase)
{
    const tw__phase previous = tw__life_enter(&manager->common.life, phase);

    if (previous >= phase)
        return;
    for (unsigned i = 0; i < manager->options.workers; i++)
        tw__worker_note_phase(&manager->workers[i]);
    if (previous == PHASE_RUNNING)
        tw__life_unblock(&manager->common.life);
}

/*
 * Several threads may get here, and only the first may join. It holds no lock, because a worker's
 * thread-local destructors are still to run, and may call the manager.
 */
static void join_threads(tw_manager *manager)
{
    const tw__worker *const own = own_worker(manager);

    if (atomic_exchange(&manager->threads_joined, true))
        return;

    const int cancellation = tw__thread_defer_cancellation();

    for (unsigned i = 0; i < manager->options.workers; i++)
        manager->driver->join(tw__driver_state(manager, i), &manager->workers[i] == own);
    tw__thread_restore_cancellation(cancellation);
}

static int wait_for_workers(tw_manager *manager, tw_ns timeout)
{
    const unsigned workers = manager->options.workers;

    if (own_worker(manager) != NULL)
        return tw__driver_await(manager, MILESTONE_ENDED, workers, 0) ? 0 : -EDEADLK;
    if (!tw__driver_await(manager, MILESTONE_ENDED, workers, timeout))
        return -ETIMEDOUT;
    if (has_own_threads(manager))
        join_threads(manager);
    return 0;
}

int tw_manager_shutdown(tw_manager *manager, tw_shutdown mode, tw_ns timeout)
{
    if (is_inherited(manager))
        return -ECHILD;
    if ((unsigned)mode > TW_SHUTDOWN_ABORT)
        return -EINVAL;

    tw__driver_ref(manager);
    enter_phase(manager, phase_for(mode));

    const int result = timeout > 0 ? wait_for_workers(manager, timeout) : 0;

    tw__driver_unref(manager);
    return result;
}

static void end_workers(tw_manager *manager)
{
    const bool on_worker = own_worker(manager) != NULL;

    /* Callbacks may still run after this call returns, but the hook's context may be gone. */
    if (on_worker || !has_own_threads(manager))
        tw__slow_hook_set(&manager->common.slow_hook, 0, NULL, NULL, !on_worker);
    enter_phase(manager, PHASE_ABORT);

    if (has_own_threads(manager)) {
        tw__driver_await(manager, MILESTONE_ENDED, manager->options.workers - on_worker, TW_NEVER);
        join_threads(manager);
    } else if (is_polled(manager->driver)) {
        tw__driver_finish(manager);
    } else {
        manager->driver->close(tw__driver_state(manager, 0));
    }
}

void tw_manager_free(tw_manager *manager)
{
    if (manager == NULL)
        return;

    if (is_inherited(manager)) {
        if (manager->driver->close != NULL)
            manager->driver->close(tw__driver_state(manager, 0));
        return;
    }

    const int cancellation = tw__thread_defer_cancellation();

    end_workers(manager);
    tw__driver_unref(manager);
    tw__thread_restore_cancellation(cancellation);
}
