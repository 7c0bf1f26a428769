/* One run: threads start the timers, while the main thread shows progress and hears Ctrl-C. */
#include "console.h"
#include "ledger.h"

#include "text.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include <uv.h>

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
    load_console console;
    uint64_t resident_before;
    _Atomic uint64_t resident_peak;
    double library_bytes_per_timer; /* written by the last thread to finish starting */
    _Atomic uint64_t threads_begun, threads_done, started, starting;
    atomic_int error;    /* why a timer could not be started */
    int thread_error;    /* why a thread could not, as a libuv error */
    atomic_bool settled; /* no start or cancel is still to come */
} load_run;

static tw_ns cpu_time(void)
{
    uv_rusage_t usage = {0};

    uv_getrusage(&usage);
    return TW_SEC(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           TW_US(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

/*
 * Returns the resident size, and keeps the largest seen. The system's own peak would not do: on
 * Linux it includes whatever program this process ran before exec().
 */
static uint64_t sample_memory(load_run *run)
{
    const uint64_t resident = memory_resident();
    uint64_t peak = run->resident_peak;

    while (resident > peak && !atomic_compare_exchange_weak(&run->resident_peak, &peak, resident))
        continue;
    return resident;
}

/* Memory is reused once timers end, so this is fair only while most are still pending. */
static double weigh_pending_timers(load_run *run)
{
    tw_stats stats;

    tw_manager_stats(run->manager, &stats);

    const uint64_t resident = sample_memory(run);

    if (stats.pending < FEWEST_TO_WEIGH || stats.pending < run->plan->timers / 2 ||
        resident < run->resident_before)
        return 0;
    return (double)(resident - run->resident_before) / (double)stats.pending;
}

static void start_timers(load_run *run, size_t first, size_t end)
{
    const tw_ns began = uv_hrtime();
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
    run->starting += uv_hrtime() - began;
}

static void starting_thread(void *argument)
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
}

/* Waits one interval at most. Returns true if every timer has ended. */
static bool wait_for_end(load_run *run)
{
    if (run->settled)
        return tw_manager_shutdown(run->manager, TW_SHUTDOWN_JOIN, POLL_INTERVAL) == 0;
    uv_sleep((unsigned)(POLL_INTERVAL / TW_MS(1)));
    return false;
}

/* Returns true if it was a signal that ended the wait. */
static bool watch(load_run *run)
{
    const load_plan *const plan = run->plan;
    const tw_ns longest_silence = plan->delay.most + plan->period + plan->tick + PATIENCE;
    tw_ns silence = 0; /* counted in polls, so that time spent suspended is not held against us */
    uint64_t last_progress = 0;

    while (run->error == 0 && silence < longest_silence && !wait_for_end(run)) {
        const uint64_t started = run->started;
        const uint64_t calls = ledger_calls_settled(run->ledger);

        if (console_interrupted(&run->console))
            return true;
        console_show(&run->console, format_progress(started, calls, plan).text);
        sample_memory(run);
        silence = started + calls == last_progress ? silence + POLL_INTERVAL : 0;
        last_progress = started + calls;
    }
    return false;
}

/* Returns how many are running. */
static size_t create_threads(load_run *run, uv_thread_t *threads)
{
    for (size_t i = 0; i < run->plan->threads; i++) {
        const int error = uv_thread_create(&threads[i], starting_thread, run);

        if (error != 0) {
            run->thread_error = error;
            return i;
        }
    }
    return (size_t)run->plan->threads;
}

static void drive(load_run *run, load_result *result)
{
    const tw_ns began = uv_hrtime();
    const tw_ns cpu_before = cpu_time();
    uv_thread_t threads[MAX_THREADS];

    run->resident_before = sample_memory(run);

    size_t running = create_threads(run, threads);

    if (run->thread_error == 0)
        result->interrupted = watch(run);
    sample_memory(run);

    /* After a whole run this finds nothing to do. Otherwise it stops the starting threads too. */
    tw_manager_shutdown(run->manager, TW_SHUTDOWN_ABORT, TW_NEVER);
    while (running > 0)
        uv_thread_join(&threads[--running]);
    console_show(&run->console, "");

    result->elapsed = uv_hrtime() - began;
    result->cpu = cpu_time() - cpu_before;
    result->starting = run->starting;
    result->library_bytes_per_timer = run->library_bytes_per_timer;
    result->peak_rss = run->resident_peak;
}

static void count_passes(tw_manager *manager, load_result *result)
{
    tw_stats stats;

    tw_manager_stats(manager, &stats);
    result->passes = stats.wakeups;
    result->unfinished_passes = stats.unfinished_passes;
}

/* Returns false, after complaining, if the plan could not be carried out. */
static bool run_on_new_manager(load_run *run, load_result *result)
{
    const tw_manager_options options = {.workers = (unsigned)run->plan->workers,
                                        .tick = run->plan->tick,
                                        .on_worker_start = ledger_join,
                                        .data = run->ledger};
    const int error = tw_manager_new(&run->manager, &options);

    if (error != 0) {
        complain("cannot start the workers: %s", strerror(-error));
        return false;
    }
    drive(run, result);
    count_passes(run->manager, result);
    tw_manager_free(run->manager);
    ledger_audit(run->ledger, result);

    if (run->thread_error != 0)
        complain("cannot make the threads that start timers: %s", uv_strerror(run->thread_error));
    else if (run->error != 0)
        complain("could start only %s timers: %s", format_count(run->started).text,
                 strerror(run->error));
    return run->thread_error == 0 && run->error == 0;
}

bool run_load(const load_plan *plan, load_result *result)
{
    load_run run = {.plan = plan};
    const int error = console_open(&run.console);
    bool carried_out = false;

    if (error != 0) {
        complain("cannot listen for Ctrl-C: %s", uv_strerror(error));
        return false;
    }
    run.ledger = ledger_new(plan);
    if (run.ledger == NULL) {
        complain("cannot keep track of the timers: %s", strerror(ENOMEM));
    } else {
        carried_out = run_on_new_manager(&run, result);
        ledger_free(run.ledger);
    }
    console_close(&run.console);
    return carried_out;
}
