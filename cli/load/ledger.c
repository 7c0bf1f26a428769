#include "ledger.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <uv.h>

/* Two values of `due` that no plan can reach. */
#define NOT_STARTED (TW_NEVER - 1)
#define ABORTED TW_NEVER

typedef struct {
    tw_ns due;             /* for the next call; after the start, only its worker touches this */
    atomic_uint calls;     /* read by the cancelling thread while the worker counts */
    unsigned allowed : 31; /* the most calls that would be right */
    unsigned cancelled : 1;
} timer_record;

_Static_assert(sizeof(timer_record) == 16, "100 million of these have to fit beside the timers");
_Static_assert(MAX_CALLS < 1U << 31, "`allowed` has to hold any number of calls");

/* One for each worker. The histogram keeps neighbours' counters off each other's cache lines. */
typedef struct {
    const load_plan *plan;
    _Atomic uint64_t planned_calls; /* read for the progress bar while the worker counts */
    uint64_t early;
    tw_stats lateness;
} worker_tally;

struct load_ledger {
    const load_plan *plan;
    timer_record *records;
    tw_id *ids; /* NULL if nothing is to be cancelled */
    _Atomic uint64_t calls_cancelled;
    worker_tally tallies[];
};

/* A callback's data is its record, which has no room for a pointer to the rest. */
static _Thread_local worker_tally *own_tally;

size_t ledger_bytes_per_timer(const load_plan *plan)
{
    return sizeof(timer_record) + (plan->cancel_share != 0 ? sizeof(tw_id) : 0);
}

static size_t table_size(const load_plan *plan)
{
    return (size_t)plan->timers * ledger_bytes_per_timer(plan);
}

load_ledger *ledger_new(const load_plan *plan)
{
    load_ledger *const ledger =
        calloc(1, sizeof *ledger + (size_t)plan->workers * sizeof(worker_tally));

    if (ledger == NULL)
        return NULL;
    ledger->plan = plan;
    ledger->records = malloc(table_size(plan));
    if (ledger->records == NULL) {
        free(ledger);
        return NULL;
    }

    /* Not zeros: a compiler would turn the two calls into calloc(), which touches no page. */
    memset(ledger->records, 0xff, table_size(plan));
    for (size_t i = 0; i < plan->timers; i++)
        ledger->records[i] = (timer_record){.due = NOT_STARTED};
    if (plan->cancel_share != 0)
        ledger->ids = (tw_id *)(ledger->records + plan->timers);
    return ledger;
}

void ledger_free(load_ledger *ledger)
{
    free(ledger->records);
    free(ledger);
}

void ledger_join(unsigned worker, struct uv_loop_s *loop, void *data)
{
    load_ledger *const ledger = data;

    (void)loop;
    own_tally = &ledger->tallies[worker];
    own_tally->plan = ledger->plan;
}

static unsigned on_timer(const tw_event *event, void *data)
{
    timer_record *const record = data;
    worker_tally *const tally = own_tally;

    if (event->status != 0) {
        record->due = ABORTED;
        return TW_TASK_DONE;
    }

    const tw_ns now = uv_hrtime();
    const unsigned calls = atomic_fetch_add_explicit(&record->calls, 1, memory_order_relaxed) + 1;

    if (calls > tally->plan->calls)
        return TW_TASK_DONE; /* it has no time to be judged by; the audit will find it */

    if (now < record->due)
        tally->early++;
    else
        tw_stats_record(&tally->lateness, now - record->due);
    record->due = tw_ns_add(record->due, tally->plan->period);
    atomic_fetch_add_explicit(&tally->planned_calls, 1, memory_order_relaxed);
    return calls < tally->plan->calls ? TW_TASK_CONTINUE : TW_TASK_DONE;
}

/* SplitMix64, by the timer's number: a seed gives the same delays with any number of threads. */
static tw_ns delay_of(const load_plan *plan, size_t timer)
{
    uint64_t bits = plan->seed + ((uint64_t)timer + 1) * UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return plan->delay.least + (bits ^ (bits >> 31)) % (plan->delay.most - plan->delay.least + 1);
}

int ledger_start(load_ledger *ledger, tw_manager *manager, size_t timer)
{
    const load_plan *const plan = ledger->plan;
    timer_record *const record = &ledger->records[timer];

    /* With no call skipped, we know when each is due without taking the library's word. */
    const tw_task task = {.delay = delay_of(plan, timer),
                          .period = plan->period,
                          .fn = on_timer,
                          .data = record,
                          .missed = TW_MISSED_BURST};

    record->allowed = (unsigned)plan->calls & INT32_MAX;
    record->due = uv_hrtime() + task.delay;

    const int error =
        tw_manager_submit(manager, &task, 1, ledger->ids != NULL ? &ledger->ids[timer] : NULL);

    if (error != 0)
        record->due = NOT_STARTED;
    return error;
}

/* Holds the manager to its answer: no call after TW_CANCEL_OK, one after TW_CANCEL_RUNNING. */
static void cancel_timer(load_ledger *ledger, tw_manager *manager, size_t timer)
{
    timer_record *const record = &ledger->records[timer];
    const int answer = tw_manager_cancel(manager, ledger->ids[timer]);

    if (answer < 0)
        return; /* it has ended, so the audit expects all its calls */

    /* A timer that could still be stopped cannot have made its last call. */
    const unsigned planned = record->allowed;
    const unsigned made = atomic_load_explicit(&record->calls, memory_order_relaxed);
    const unsigned before = made < planned ? made : planned - 1;
    const unsigned allowed = answer == TW_CANCEL_RUNNING ? before + 1 : before;

    record->cancelled = true;
    record->allowed = allowed & INT32_MAX;
    atomic_fetch_add_explicit(&ledger->calls_cancelled, planned - allowed, memory_order_relaxed);
}

void ledger_cancel_share(load_ledger *ledger, tw_manager *manager)
{
    /* Starting from a half rounds the total to the nearest timer. */
    uint64_t owed = WHOLE_SHARE / 2;

    for (size_t timer = 0; ledger->ids != NULL && timer < ledger->plan->timers; timer++) {
        owed += ledger->plan->cancel_share;
        if (owed >= WHOLE_SHARE) {
            owed -= WHOLE_SHARE;
            cancel_timer(ledger, manager, timer);
        }
    }
}

uint64_t ledger_calls_settled(const load_ledger *ledger)
{
    uint64_t calls = ledger->calls_cancelled;

    for (size_t i = 0; i < ledger->plan->workers; i++)
        calls += ledger->tallies[i].planned_calls;
    return calls;
}

static void audit_timer(const timer_record *record, const load_plan *plan, load_result *result)
{
    const unsigned calls = record->calls;

    result->started++;
    result->fired += calls;
    if (calls > record->allowed)
        result->too_often++;
    if (calls >= plan->calls)
        return;

    /* An abort that nobody asked for only fetches back timers that never came. */
    if (record->cancelled)
        result->cancelled++;
    else if (record->due == ABORTED && result->interrupted)
        result->aborted++;
    else
        result->lost++;
}

void ledger_audit(const load_ledger *ledger, load_result *result)
{
    for (size_t i = 0; i < ledger->plan->timers; i++) {
        if (ledger->records[i].due != NOT_STARTED)
            audit_timer(&ledger->records[i], ledger->plan, result);
    }
    for (size_t i = 0; i < ledger->plan->workers; i++) {
        result->early += ledger->tallies[i].early;
        tw_stats_merge(&result->lateness, &ledger->tallies[i].lateness);
    }
}
