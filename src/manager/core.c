/* Putting a manager together, and taking it apart when its last reference has gone. */
#include "core.h"

#include <errno.h>
#include <stdlib.h>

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
    tw__life_init(&common->life, ring_all_workers, manager);
    tw__quota_init(&common->quota, options->max_pending);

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
    if (is_inherited(manager) || --manager->common.references > 0)
        return;

    for (unsigned i = 0; i < manager->options.workers; i++)
        tw__worker_destroy(&manager->workers[i]);
    tw__monitor_destroy(&manager->common.monitor);
    free(manager);
}
