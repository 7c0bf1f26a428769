/* Making, inspecting and freeing a manager. */
#include "internal.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_TICK TW_MS(1)

/* What glibc gives. musl's 128 KiB is too little for callbacks that were written against that. */
#define WORKER_STACK_SIZE ((size_t)8 << 20)

_Static_assert(TW_MAX_WORKERS <= 1 << (64 - ID_WORKER_SHIFT), "an id must hold the worker");

static tw_manager *allocate(const tw_manager_options *options)
{
    const unsigned workers = options->workers != 0 ? options->workers : 1;
    const size_t size = sizeof(tw_manager) + workers * sizeof(manager_worker);
    tw_manager *const manager = aligned_alloc(CACHE_LINE, size);

    if (manager == NULL)
        return NULL;

    memset(manager, 0, size);
    manager->options = *options;
    manager->options.workers = workers;
    manager->options.tick = options->tick != 0 ? options->tick : DEFAULT_TICK;
    manager->holds = 1;
    pthread_mutex_init(&manager->advance_mutex, NULL);
    pthread_mutex_init(&manager->mutex, NULL);

    /* Timeouts must not follow the wall clock, which is the default. */
    pthread_condattr_t monotonic;

    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&manager->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    return manager;
}

static void deallocate(tw_manager *manager, unsigned workers_opened)
{
    for (unsigned i = 0; i < workers_opened; i++)
        tw_worker_free(&manager->workers[i]);
    pthread_cond_destroy(&manager->changed);
    pthread_mutex_destroy(&manager->mutex);
    pthread_mutex_destroy(&manager->advance_mutex);
    free(manager);
}

/* A thread inherits its maker's signal mask. Faults stay unblocked, so crash handlers still run. */
static int start_thread(manager_worker *worker)
{
    static const int faults[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    sigset_t asynchronous;
    sigset_t original;
    pthread_attr_t attributes;

    sigfillset(&asynchronous);
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++)
        sigdelset(&asynchronous, faults[i]);

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_SIZE);
    pthread_sigmask(SIG_SETMASK, &asynchronous, &original);

    const int error = pthread_create(&worker->thread, &attributes, tw_worker_main, worker);

    pthread_sigmask(SIG_SETMASK, &original, NULL);
    pthread_attr_destroy(&attributes);
    return -error;
}

static int start_worker(tw_manager *manager, unsigned index)
{
    manager_worker *const worker = &manager->workers[index];

    worker->manager = manager;
    worker->index = index;

    int error = tw_worker_open(worker);

    if (error != 0)
        return error;

    error = start_thread(worker);
    if (error != 0) {
        tw_worker_close_loop(worker);
        tw_worker_free(worker);
    }
    return error;
}

/* Called with the manager's mutex held. */
static void abandon(tw_manager *manager, unsigned workers_started)
{
    manager->abandoned = true;
    pthread_mutex_unlock(&manager->mutex);
    for (unsigned i = 0; i < workers_started; i++)
        pthread_join(manager->workers[i].thread, NULL);
    deallocate(manager, workers_started);
}

int tw_manager_new(tw_manager **manager, const tw_manager_options *options)
{
    static const tw_manager_options defaults = {0};

    if (options == NULL)
        options = &defaults;

    /* The first worker's queue judges the tick and the clock. */
    if (manager == NULL || options->workers > TW_MAX_WORKERS ||
        !all_zero(options->reserved, sizeof options->reserved))
        return -EINVAL;

    tw_manager *const made = allocate(options);

    if (made == NULL)
        return -ENOMEM;

    /* Each thread waits for the mutex, so no user code runs unless all of them have started. */
    pthread_mutex_lock(&made->mutex);
    for (unsigned i = 0; i < made->options.workers; i++) {
        const int error = start_worker(made, i);

        if (error != 0) {
            abandon(made, i);
            return error;
        }
    }

    *manager = made;
    while (made->workers_ready < made->options.workers)
        pthread_cond_wait(&made->changed, &made->mutex);
    pthread_mutex_unlock(&made->mutex);
    return 0;
}

void tw_manager_free(tw_manager *manager)
{
    if (manager == NULL)
        return;
    assert(!tw_on_worker_thread(manager) && "a worker may not free its manager");

    tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, TW_NEVER);
    deallocate(manager, manager->options.workers);
}

tw_ns tw_manager_now(tw_manager *manager)
{
    if (is_manual(manager))
        return manager->manual_now;
    if (manager->options.clock == TW_CLOCK_BOOTTIME)
        return read_clock(CLOCK_BOOTTIME);
    return read_clock(CLOCK_MONOTONIC);
}

/* The queue cannot tell a reset from a start, or a timer's own end from a cancel. */
static void read_worker_stats(manager_worker *worker, tw_stats *stats)
{
    lock_as_caller(&worker->lock);
    tw_queue_stats(worker->queue, stats);
    stats->started = worker->started;
    stats->moved = worker->moved;
    stats->fired = worker->fired;
    stats->cancelled = worker->cancelled;
    stats->pending = worker->live;
    unlock(&worker->lock);
}

void tw_manager_stats(tw_manager *manager, tw_stats *stats)
{
    *stats = (tw_stats){.refused = manager->refused};
    for (unsigned i = 0; i < manager->options.workers; i++) {
        tw_stats of_worker;

        read_worker_stats(&manager->workers[i], &of_worker);
        tw_stats_merge(stats, &of_worker);
    }
}
