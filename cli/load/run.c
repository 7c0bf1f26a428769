/* One run: threads start the timers, while the main thread shows progress and hears Ctrl-C. */
#include "ledger.h"

#include "system.h"
#include "text.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#define POLL_INTERVAL TW_MS(50)

/* Timers count as lost when nothing has happened for this much longer than any should take. */
#define PATIENCE TW_SEC(5)

/* With fewer pending, the process's fixed costs and its page size swamp the timers' memory. */
enum { FEWEST_TO_WEIGH = 10000, STARTS_PER_UPDATE = 4096 };

/* The counters are atomic because every starting thread adds to them, and the main one reads. */
typedef struct {
    const load_plan *plan;
    load_ledger *ledger;
    tw_manager *manager;
    uint64_t resident_before;
    double library_bytes_per_timer; /* written by the last thread to finish starting */
    _Atomic uint64_t threads_begun, threads_done, started, starting;
    atomic_int error;    /* why a timer could not be started */
    int thread_error;    /* why a thread could not */
    atomic_bool settled; /* no start or cancel is still to come */
} load_run;

/* Memory is reused once timers end, so this is fair only while most are still pending. */
static double weigh_pending_timers(const load_run *run)
{
    tw_stats stats;

    tw_manager_stats(run->manager, &stats);

    const uint64_t resident = memory_resident();

    if (stats.pending < FEWEST_TO_WEIGH || stats.pending < run->plan->timers / 2 ||
        resident < run->resident_before)
        return 0;
    return (double)(resident - run->resident_before) / (double)stats.pending;
}

static void start_timers(load_run *run, size_t first, size_t end)
{
    const tw_ns began = read_clock(CLOCK_MONOTONIC);
    size_t unreported = 0;

    for (size_t timer = first; timer < end; timer++) {
        const int error = ledger_start(run->ledger, run->manager, timer);

        if (error != 0) {
            if (error != -ESHUTDOWN)
                run->error = -error;
            break;
        }
        if (++unreported == STARTS_PER_UPDATE) {
            run->started += unreported;
            unreported = 0;
        }
    }
    run->started += unreported;
    run->starting += read_clock(CLOCK_MONOTONIC) - began;
}

static void *starting_thread(void *argument)
{
    load_run *const run = argument;
    const load_plan *const plan = run->plan;
    const uint64_t part = run->threads_begun++;

    start_timers(run, (size_t)(plan->timers * part / plan->threads),
                 (size_t)(plan->timers * (part + 1) / plan->threads));
    if (++run->threads_done == plan->threads && run->started == plan->timers) {
        run->library_bytes_per_timer = weigh_pending_timers(run);
        ledger_cancel_share(run->ledger, run->manager);
        run->settled = true;
    }
    return NULL;
}

/* Waits one interval at most. Returns true if every timer has ended. */
static bool wait_for_end(load_run *run)
{
    if (run->settled)
        return tw_manager_shutdown(run->manager, TW_SHUTDOWN_JOIN, POLL_INTERVAL) == 0;
    sleep_ns(POLL_INTERVAL);
    return false;
}

/* Returns true if it was a signal that ended the wait. */
static bool watch(load_run *run, const sigset_t *stop_signals)
{
    const load_plan *const plan = run->plan;
    const tw_ns longest_silence = plan->delay.most + plan->period + plan->tick + PATIENCE;
    tw_ns silence = 0; /* counted in polls, so that time spent suspended is not held against us */
    uint64_t last_progress = 0;

    while (run->error == 0 && silence < longest_silence && !wait_for_end(run)) {
        const uint64_t started = run->started;
        const uint64_t calls = ledger_calls_settled(run->ledger);

        if (sigtimedwait(stop_signals, NULL, &(struct timespec){0}) > 0)
            return true;
        draw_progress(started, calls, plan);
        silence = started + calls == last_progress ? silence + POLL_INTERVAL : 0;
        last_progress = started + calls;
    }
    return false;
}

/* Returns how many are running. */
static size_t create_threads(load_run *run, pthread_t *threads)
{
    for (size_t i = 0; i < run->plan->threads; i++) {
        const int error = pthread_create(&threads[i], NULL, starting_thread, run);

        if (error != 0) {
            run->thread_error = error;
            return i;
        }
    }
    return (size_t)run->plan->threads;
}

static void drive(load_run *run, const sigset_t *stop_signals, load_result *result)
{
    const tw_ns began = read_clock(CLOCK_MONOTONIC);
    const tw_ns cpu_before = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    pthread_t threads[MAX_THREADS];

    run->resident_before = memory_resident();

    size_t running = create_threads(run, threads);

    if (run->thread_error == 0)
        result->interrupted = watch(run, stop_signals);

    /* After a whole run this finds nothing to do. Otherwise it stops the starting threads too. */
    tw_manager_shutdown(run->manager, TW_SHUTDOWN_ABORT, TW_NEVER);
    while (running > 0)
        pthread_join(threads[--running], NULL);
    erase_progress();

    result->elapsed = read_clock(CLOCK_MONOTONIC) - began;
    result->cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_before;
    result->starting = run->starting;
    result->library_bytes_per_timer = run->library_bytes_per_timer;
    result->peak_rss = memory_peak();
}

bool run_load(const load_plan *plan, load_result *result)
{
    const sigset_t stop_signals = block_stop_signals();
    load_run run = {.plan = plan, .ledger = ledger_new(plan)};

    if (run.ledger == NULL) {
        complain("cannot keep track of the timers: %s", strerror(ENOMEM));
        return false;
    }

    const tw_manager_options options = {.workers = (unsigned)plan->workers,
                                        .tick = plan->tick,
                                        .on_worker_start = ledger_join,
                                        .data = run.ledger};
    const int error = tw_manager_new(&run.manager, &options);

    if (error == 0) {
        drive(&run, &stop_signals, result);
        tw_manager_free(run.manager);
        ledger_audit(run.ledger, result);
    } else {
        complain("cannot start the workers: %s", strerror(-error));
    }
    if (run.thread_error != 0)
        complain("cannot make the threads that start timers: %s", strerror(run.thread_error));
    else if (run.error != 0)
        complain("could start only %s timers: %s", format_count(run.started).text,
                 strerror(run.error));
    ledger_free(run.ledger);
    return error == 0 && run.thread_error == 0 && run.error == 0;
}
