/*
 * Threads and callbacks make every call at random, until one of them shuts the manager down. A
 * ledger has an entry for each timer. Its atomics are relaxed, so that they order nothing and
 * cannot hide a race in the library from ThreadSanitizer.
 *
 * For a long run, put the least number of calls in the environment:
 *
 *     LEDGER_CALLS=1000000000 TEST_CASE=the_ledger_balances_on_the_real_clock test_manager_races
 */
#include <stdlib.h>

#include "harness.h"
#include "support/random.h"

enum { MAX_BATCH = 8, RECENT = 32, ROUNDS = SHORTEN_BY > 1 ? 8 : 16 };

/* A long run's rounds have so many times the calls, but no more pauses or time in a shutdown. */
enum { CALLS_PER_ROUND = 8000, LONG_RUN_STRETCH = 16 };

#define peek(field) atomic_load_explicit(field, memory_order_relaxed)
#define poke(field, value) atomic_store_explicit(field, value, memory_order_relaxed)
#define add(field, value) atomic_fetch_add_explicit(field, value, memory_order_relaxed)

typedef struct {
    /* Plain fields, which only the library's own locking keeps from racing. */
    uint64_t random;
    bool may_end; /* its latest call could be its last */
    bool had_last_call;
    unsigned returns;

    _Atomic tw_id id;       /* 0 until its submit has returned */
    _Atomic tw_ns earliest; /* of all the deadlines that were asked for */
    atomic_bool periodic;
    atomic_bool releases_on_worker;
    atomic_uint calls;
    atomic_uint call_limit; /* what a cancel's answer still allows */
    atomic_uint cancels_made;
    atomic_uint cancels_granted;
    atomic_uint releases;
} ledger_entry;

static ledger_entry ledger[1 << 17];
static atomic_size_t entries_used;
static atomic_uint calls_by_threads;
static _Atomic uint64_t calls_raced;
static unsigned stretch = 1;
static unsigned thread_count;
static uintptr_t first_seed;
static bool manual;

/* A shutdown would end a timer that the manager had lost, so some rounds must end without one. */
static bool ends_by_itself;
static atomic_bool winding_down;

static tw_ns now(void)
{
    return manual ? tw_manager_now(manager) : real_now();
}

static void make_random_call(uint64_t *random);

static unsigned on_call(const tw_event *event, void *data)
{
    ledger_entry *const entry = data;
    const tw_id id = peek(&entry->id);
    unsigned result = TW_TASK_CONTINUE;

    expect(add(&entry->calls, 1) < peek(&entry->call_limit), "a call came after a cancel");
    expect(!entry->had_last_call && peek(&entry->releases) == 0, "a call came after the last");
    expect(id == 0 || id == event->id, "an event had the wrong id");
    expect(event->deadline >= peek(&entry->earliest), "a deadline was earlier than asked for");
    expect(event->status != 0 || now() >= event->deadline, "a call was early");

    if (random_below(&entry->random, 2) == 0)
        make_random_call(&entry->random);
    if (random_below(&entry->random, UINT64_C(64) * stretch) == 0) {
        sleep_for(TW_US(50));
        result |= TW_TASK_SLOW;
    }
    if (random_below(&entry->random, 3) == 0 || peek(&winding_down))
        result |= TW_TASK_DONE;

    entry->had_last_call = event->status != 0 || (result & TW_TASK_DONE) != 0;
    entry->may_end = entry->had_last_call || !peek(&entry->periodic);
    entry->returns++;
    return result;
}

static void on_release(void *data)
{
    ledger_entry *const entry = data;
    uint64_t random = entry->random;

    expect(entry->returns == peek(&entry->calls), "a release overlapped a call");
    expect(entry->may_end || peek(&entry->cancels_made) > 0, "a timer ended for no reason");
    expect(tw_manager_worker(manager) >= 0 ||
               (!peek(&entry->releases_on_worker) && peek(&entry->cancels_made) > 0),
           "a release ran off the workers, and not in a cancel that may run it");
    add(&entry->releases, 1);
    if (random_below(&random, 8) == 0)
        make_random_call(&random);
}

static tw_ns random_delay(uint64_t *random)
{
    return random_below(random, 2) == 0 ? 0 : random_below(random, TW_MS(2));
}

static tw_task random_task(ledger_entry *entry, uint64_t *random)
{
    tw_task task = {.fn = on_call, .data = entry, .release = on_release};

    task.delay = random_delay(random);
    task.period = random_below(random, 4) == 0 ? TW_US(20) + random_delay(random) : 0;
    task.key = random_below(random, 3);
    task.missed = (tw_missed)random_below(random, 3);
    task.flags = random_below(random, 8) == 0 ? TW_FLAG_BACKGROUND : 0;
    task.flags |= random_below(random, 2) == 0 ? TW_FLAG_RELEASE_ON_WORKER : 0;
    entry->random = random_next(random);
    poke(&entry->releases_on_worker,
         driver->is_users_loop || (task.flags & TW_FLAG_RELEASE_ON_WORKER) != 0);
    poke(&entry->periodic, task.period != 0);
    poke(&entry->earliest, now() + task.delay);
    poke(&entry->call_limit, UINT32_MAX);
    return task;
}

static void submit_some(uint64_t *random)
{
    const size_t count = random_below(random, 4) == 0 ? 1 + random_below(random, MAX_BATCH) : 1;
    const size_t first = add(&entries_used, count);
    tw_task tasks[MAX_BATCH];
    tw_id ids[MAX_BATCH];

    if (first + count > ARRAY_LENGTH(ledger))
        return;
    for (size_t i = 0; i < count; i++)
        tasks[i] = random_task(&ledger[first + i], random);

    const int error = tw_manager_submit(manager, tasks, count, ids);

    add(&calls_raced, 1);
    expect(error == 0 || error == -EAGAIN || error == -ESHUTDOWN, "submit gave a strange answer");
    for (size_t i = 0; i < count && error == 0; i++)
        poke(&ledger[first + i].id, ids[i]);
}

static void reset_entry(ledger_entry *entry, tw_id id, tw_ns delay)
{
    const bool ended = peek(&entry->releases) + peek(&entry->cancels_granted) > 0;
    const tw_ns deadline = now() + delay;
    tw_ns earliest = peek(&entry->earliest);

    while (deadline < earliest &&
           !atomic_compare_exchange_weak_explicit(&entry->earliest, &earliest, deadline,
                                                  memory_order_relaxed, memory_order_relaxed))
        continue;

    const int answer = delay % 2 == 0 ? tw_manager_reset(manager, id, delay)
                                      : tw_manager_reset_at(manager, id, deadline);

    add(&calls_raced, 1);
    expect(answer == -ENOENT || (!ended && (answer == 0 || answer == -ESHUTDOWN)),
           "reset found a timer that had ended");
}

static void cancel_entry(ledger_entry *entry, tw_id id, bool wait)
{
    const bool released = peek(&entry->releases) > 0;

    add(&entry->cancels_made, 1);
    add(&calls_raced, 1);

    const int answer = wait ? tw_manager_cancel_wait(manager, id) : tw_manager_cancel(manager, id);
    const bool may_be_running = answer == -EDEADLK || (answer == TW_CANCEL_RUNNING && !wait);
    const unsigned calls = peek(&entry->calls);

    expect(!released || answer == -ENOENT, "a stale id named a timer");
    if (answer == TW_CANCEL_OK) {
        expect(add(&entry->cancels_granted, 1) == 0, "two cancels both ended one timer");
        expect(peek(&entry->releases_on_worker) || peek(&entry->releases) == 1,
               "a cancel returned before its release");
    }

    /* The callback that is running may not have counted itself yet. */
    poke(&entry->call_limit, calls + may_be_running);
    if (!may_be_running)
        expect(entry->returns == calls, "a callback was running after a cancel said otherwise");
}

/* Mostly a recent timer, which may be in any state, and sometimes one that is long gone. */
static ledger_entry *random_entry(uint64_t *random)
{
    const size_t used = peek(&entries_used);
    const size_t back = random_below(random, random_below(random, 8) == 0 ? used + 1 : RECENT);

    return &ledger[(used - back) % ARRAY_LENGTH(ledger)];
}

static void make_random_call(uint64_t *random)
{
    const uint64_t choice = random_below(random, 16);
    ledger_entry *const entry = random_entry(random);
    const tw_id id = peek(&entry->id);
    tw_ns remaining = 0;

    if (peek(&winding_down) || (choice >= 6 && id == 0))
        return;

    if (choice < 5) {
        submit_some(random);
    } else if (choice < 6) {
        add(&calls_raced, start_and_cancel(NULL, 0) == 0 ? 2 : 1);
    } else if (choice < 10) {
        reset_entry(entry, id, random_delay(random));
    } else if (choice < 14) {
        cancel_entry(entry, id, choice < 12);
    } else if (choice < 15 && peek(&entry->periodic)) {
        tw_manager_set_period(manager, id, TW_US(20) + random_delay(random));
    } else {
        tw_manager_remaining(manager, id, &remaining);
        expect(remaining <= TW_MS(3), "more time remained than was asked for");
    }
}

static void shut_down_at_random(uint64_t *random)
{
    const tw_shutdown mode = (tw_shutdown)random_below(random, 3);
    const int answer = tw_manager_shutdown(manager, mode, random_delay(random));

    expect(answer == 0 || answer == -ETIMEDOUT || answer == -EDEADLK, "shutdown failed");
}

static unsigned shut_down_from_callback(const tw_event *event, void *data)
{
    uint64_t random = (uintptr_t)data;

    shut_down_at_random(&random);
    return TW_TASK_DONE;
}

static void check_listed(tw_id id, const tw_task *task, void *unused)
{
    const ledger_entry *const entry = task->data;

    if (task->fn == on_call) {
        const tw_id own_id = peek(&entry->id);

        expect(own_id == 0 || own_id == id, "a listing gave a timer another's id");
    }
    expect((task->release == on_release) == (task->fn == on_call), "a listing mixed two timers");
}

/* The shutdowns begin while all threads still have calls to make. */
static int make_calls(void *number)
{
    const uintptr_t seed = first_seed + (uintptr_t)number;
    const unsigned calls = CALLS_PER_ROUND * stretch / thread_count;
    uint64_t random = seed;
    tw_stats stats;

    for (unsigned i = 0; i < calls; i++) {
        const unsigned calls_left = thread_count * calls - add(&calls_by_threads, 1);
        const bool late = !ends_by_itself && calls_left < CALLS_PER_ROUND / 4;
        const uint64_t choice = random_below(&random, UINT64_C(600) * (late ? 1 : stretch));

        make_random_call(&random);
        if (choice == 0 && late)
            shut_down_at_random(&random);
        else if (choice == 1 && late)
            tw_manager_schedule(manager, 0, 0, shut_down_from_callback, (void *)seed, NULL);
        else if (choice == 2)
            tw_manager_stats(manager, &stats);
        else if (choice == 3)
            tw_manager_each(manager, check_listed, NULL);
        else if (choice == 4)
            expect(tw_manager_running(manager, NULL, 0) <= worker_count, "too many calls ran");
        else if (choice == 5)
            expect_invariants();
        else if (choice < 16 && manual)
            tw_manager_advance(manager, random_below(&random, TW_US(500)));
        else if (choice < 16)
            sleep_for(TW_US(50));
    }
    return 0;
}

static void audit_and_clear_ledger(void)
{
    for (size_t i = 0; i < entries_used && i < ARRAY_LENGTH(ledger); i++) {
        const bool accepted = ledger[i].id != 0;

        assert_int_equal(ledger[i].releases, accepted);
        assert_true(accepted || ledger[i].calls == 0);
        assert_true(!accepted || ledger[i].calls + ledger[i].cancels_granted > 0);
        ledger[i] = (ledger_entry){0};
    }
    entries_used = 0;
    calls_by_threads = 0;
}

/* No further call is made, so the workers must find every timer and every release on their own. */
static void await_every_release(void)
{
    winding_down = true;
    if (manual)
        advance(TW_SEC(1));
    for (size_t i = 0; i < entries_used && i < ARRAY_LENGTH(ledger); i++)
        await_count(&ledger[i].releases, ledger[i].id != 0);
}

static void play_round(tw_clock clock, unsigned round)
{
    static const unsigned thread_counts[] = {1, 8, MOST_THREADS, 3};

    thread_count = thread_counts[(round + round / 4) % ARRAY_LENGTH(thread_counts)];
    first_seed = (uintptr_t)round * MOST_THREADS;
    manual = clock == TW_CLOCK_MANUAL;
    ends_by_itself = round % 7 % 3 == 1;
    winding_down = false;
    start_manager((tw_manager_options){.workers = 1 + round % 3,
                                       .clock = clock,
                                       .tick = round % 2 == 0 ? TW_US(20) : TW_MS(1),
                                       .max_pending = round % 5 == 0 ? 200 : 0});
    start_threads(thread_count, make_calls);
    assert_threads_return(0);
    if (ends_by_itself)
        await_every_release();

    /* Under JOIN, callbacks could keep each other going. STOP needs a clock that moves. */
    finish_shutdown(manual ? TW_SHUTDOWN_ABORT : TW_SHUTDOWN_STOP);
    if (!all_is_well())
        fail_msg("the ledger does not balance in round %u", round);
    assert_int_equal(current_stats().pending, 0);
    assert_int_equal(current_stats().releases_owed, 0);
    audit_and_clear_ledger();
    finish_round();
}

/* The least number of calls for a long run, or 0. */
static uint64_t calls_of_long_run(void)
{
    const char *const text = getenv("LEDGER_CALLS");
    char *end;

    if (text == NULL)
        return 0;

    const uint64_t calls = strtoull(text, &end, 10);

    if (text[0] < '1' || text[0] > '9' || *end != '\0')
        fail_msg("LEDGER_CALLS is a whole number such as 1000000, not `%s`", text);
    return calls;
}

TEST(the_ledger_balances_on_the_real_clock)
{
    const uint64_t calls_wanted = calls_of_long_run();

    stretch = calls_wanted > 0 ? LONG_RUN_STRETCH : 1;
    for (unsigned round = 0; round < ROUNDS || calls_raced < calls_wanted; round++)
        play_round(TW_CLOCK_MONOTONIC, round);
    print_message("%.0f starts, resets and cancels were raced\n", (double)calls_raced);
}

TEST(the_ledger_balances_while_threads_advance_the_manual_clock)
{
    for (unsigned round = 0; round < ROUNDS / 2; round++)
        play_round(TW_CLOCK_MANUAL, round);
}
