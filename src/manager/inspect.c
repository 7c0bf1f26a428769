/* The public calls that see inside a manager: its stats, its pending timers, its slow callbacks. */
#include "core.h"

#include "filing.h"

static uint64_t count_starts(const tw__worker *worker)
{
    uint64_t starts = 0;

    for (unsigned lane = 0; lane < LANES; lane++) {
        const tw__shard *const shard = worker->shards[lane];

        if (shard != NULL)
            starts += count_read(&shard->started);
    }
    return starts;
}

/* Ends are read before starts, so every end that is counted has its start counted too. */
static void read_worker_stats(const tw__worker *worker, tw_stats *stats)
{
    uint64_t ended = count_read(&worker->tally.ended);

    tally_read(&worker->tally, stats);
    for (unsigned lane = 0; lane < LANES; lane++) {
        const tw__shard *const shard = worker->shards[lane];
        const uint64_t cancelled = shard != NULL ? count_read(&shard->cancelled) : 0;

        stats->cancelled += cancelled;
        ended += cancelled;
    }
    stats->started = count_starts(worker);
    stats->pending = stats->started - ended;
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

/* One visit to a worker's lock looks at so many slots, and copies at most so many timers. */
enum { SLOTS_PER_PAGE = THRESHOLD(1024, 5), TIMERS_PER_PAGE = THRESHOLD(64, 2) };

typedef struct {
    tw_ns now;
    size_t count;
    tw_id ids[TIMERS_PER_PAGE];
    tw_task tasks[TIMERS_PER_PAGE];
} timer_page;

/* Returns true when the page is full. */
static bool copy_if_pending(tw__slot *slot, void *context)
{
    timer_page *const page = context;
    const tw_timer *const timer = &slot->timer;

    /* A timer that is in its last call, or was cancelled in mid-call, is in no queue. */
    if (!tw_timer_pending(timer))
        return false;

    page->ids[page->count] = slot->id;
    page->tasks[page->count] = (tw_task){.delay = tw_ns_sub(timer->deadline, page->now),
                                         .period = timer->period,
                                         .fn = slot->fn,
                                         .data = timer->data,
                                         .release = slot->release,
                                         .missed = (tw_missed)timer->missed_policy,
                                         .flags = timer->background ? TW_FLAG_BACKGROUND : 0};
    return ++page->count == TIMERS_PER_PAGE;
}

/* Slots never move, so a walk by their places meets a timer that stays exactly once. */
static size_t each_of_worker(tw_manager *manager, tw__worker *worker,
                             void (*each)(tw_id id, const tw_task *task, void *context),
                             void *context)
{
    tw__cursor cursor = {0};
    size_t total = 0;

    lock_politely(&worker->lock);
    tw__file_staged(worker);
    tw__worker_replan(worker);
    unlock(&worker->lock);

    while (!is_at_end(&cursor)) {
        size_t budget = SLOTS_PER_PAGE;
        timer_page page;

        page.count = 0;
        page.now = tw_manager_now(manager);
        lock_politely(&worker->lock);
        tw__worker_walk(worker, &cursor, &budget, copy_if_pending, &page);
        unlock(&worker->lock);

        for (size_t i = 0; i < page.count; i++)
            each(page.ids[i], &page.tasks[i], context);
        total += page.count;
    }
    return total;
}

size_t tw_manager_each(tw_manager *manager,
                       void (*each)(tw_id id, const tw_task *task, void *context), void *context)
{
    size_t total = 0;

    if (is_inherited(manager))
        return 0;
    for (unsigned i = 0; i < manager->options.workers; i++)
        total += each_of_worker(manager, &manager->workers[i], each, context);
    return total;
}

/* The worker's lock is held. */
static void wait_for_slow_report(tw__worker *worker)
{
    const uint64_t begun = worker->slow_reports_begun;

    while (worker->slow_reports_ended < begun)
        tw__lock_await_notice(&worker->lock);
}

void tw_manager_on_slow(tw_manager *manager, tw_ns threshold, tw_slow_fn on_slow, void *context)
{
    if (is_inherited(manager))
        return;

    const bool may_wait = tw__core_own_worker(manager) == NULL;

    for (unsigned i = 0; i < manager->options.workers; i++) {
        tw__worker *const worker = &manager->workers[i];

        lock_politely(&worker->lock);
        worker->on_slow = on_slow;
        worker->on_slow_context = context;
        worker->slow_threshold = threshold;
        if (may_wait)
            wait_for_slow_report(worker);
        unlock(&worker->lock);
    }
}
