#include "harness.h"

#include <stdlib.h>
#include <string.h>

#include "host.h"

#define POLL_INTERVAL TW_US(200)

struct side_call {
    int (*call)(void *argument);
    void *argument;
    uv_thread_t thread;
    int result;
    atomic_uint returns;
};

tw_manager *manager;
unsigned worker_count;
char needs_own_threads;

static bool attached;
static probe probes[8192];
static atomic_size_t probe_count;
static side_call side_calls[80];
static size_t side_call_count;
static atomic_bool gate_is_open;
static _Atomic(const char *) broken_promise;

static void expect(bool kept, const char *otherwise)
{
    if (!kept)
        broken_promise = otherwise;
}

static unsigned on_call(const tw_event *event, void *data)
{
    probe *const self = data;
    const unsigned earlier_calls = self->expiries + self->cancellations;
    const tw_ns now = tw_manager_now(event->manager);
    unsigned result = TW_TASK_CONTINUE;

    expect(event->id == self->id, "a callback ran before its id was stored");
    expect(event->manager == manager, "an event named the wrong manager");
    expect(self->cancellations == 0 && self->releases == 0, "a call came after the last");
    expect(self->returns == earlier_calls, "two calls of one timer overlapped");
    if (earlier_calls < LOGGED_CALLS)
        self->log[earlier_calls] = (logged_call){.event = *event, .time = now};
    if (earlier_calls == 0)
        self->thread = uv_thread_self();

    if (event->status == 0) {
        expect(now >= event->deadline, "a call was early");
        if (++self->expiries == self->stop_after)
            result = TW_TASK_DONE;
        if (self->action != NULL)
            result |= self->action(self, event);
    } else {
        expect(event->status == -ECANCELED, "a call had an unknown status");
        self->cancellations++;
    }
    self->returns++;
    return result;
}

static void on_release(void *data)
{
    probe *const self = data;

    expect(self->returns == self->expiries + self->cancellations, "a release overlapped a call");
    if (self->returns > 0)
        expect(same_thread(self->thread, uv_thread_self()), "a release ran off its worker");
    else
        self->thread = uv_thread_self();
    self->releases++;
}

int try_start_manager(const tw_manager_options *options)
{
    worker_count = options != NULL && options->workers > 0 ? options->workers : 1;
    return attached ? host_attach(&manager, options) : tw_manager_new(&manager, options);
}

void free_manager(void)
{
    if (attached && manager != NULL)
        expect(host_free() == 0, "the manager left a handle on the loop");
    else
        tw_manager_free(manager);
    manager = NULL;
}

void start_manager(tw_manager_options options)
{
    if (attached && options.workers > 1)
        options.workers = 1;
    assert_int_equal(try_start_manager(&options), 0);
}

void start_real(unsigned workers)
{
    start_manager((tw_manager_options){.workers = workers});
}

void start_manual(unsigned workers)
{
    start_manager((tw_manager_options){.workers = workers, .clock = TW_CLOCK_MANUAL});
}

tw_task probe_task(tw_ns delay, tw_ns period)
{
    const size_t index = probe_count++;

    expect(index < ARRAY_LENGTH(probes), "the test used too many probes");
    return (tw_task){.delay = delay,
                     .period = period,
                     .fn = on_call,
                     .data = &probes[index % ARRAY_LENGTH(probes)],
                     .release = on_release,
                     .flags = TW_FLAG_RELEASE_ON_WORKER};
}

int try_submit(tw_task task)
{
    probe *const timer = task.data;

    return tw_manager_submit(manager, &task, 1, &timer->id);
}

probe *submit(tw_task task)
{
    assert_int_equal(try_submit(task), 0);
    return task.data;
}

probe *start(tw_ns delay, tw_ns period)
{
    return submit(probe_task(delay, period));
}

probe *start_acting(probe_action action, tw_ns delay, tw_ns period)
{
    const tw_task task = probe_task(delay, period);
    probe *const timer = task.data;

    timer->action = action;
    return submit(task);
}

probe *start_background(tw_ns delay, tw_ns period)
{
    tw_task task = probe_task(delay, period);

    task.flags |= TW_FLAG_BACKGROUND;
    return submit(task);
}

void advance(tw_ns by)
{
    assert_int_equal(tw_manager_advance(manager, by), 0);
}

void begin_shutdown(tw_shutdown mode)
{
    assert_int_equal(tw_manager_shutdown(manager, mode, 0), 0);
}

void finish_shutdown(tw_shutdown mode)
{
    assert_int_equal(tw_manager_shutdown(manager, mode, PATIENCE), 0);
}

tw_ns remaining_of(const probe *timer)
{
    tw_ns remaining = 0;

    assert_int_equal(tw_manager_remaining(manager, timer->id, &remaining), 0);
    return remaining;
}

tw_stats current_stats(void)
{
    tw_stats stats;

    /* The call must write every field, rather than add to it. */
    memset(&stats, 0x55, sizeof stats);
    tw_manager_stats(manager, &stats);
    return stats;
}

unsigned do_nothing(const tw_event *event, void *data)
{
    return TW_TASK_CONTINUE;
}

int start_and_cancel(void (*release)(void *data))
{
    const tw_task task = {
        .delay = AN_HOUR, .fn = do_nothing, .release = release, .flags = TW_FLAG_RELEASE_ON_WORKER};
    tw_id id;
    const int error = tw_manager_submit(manager, &task, 1, &id);

    return error != 0 ? error : tw_manager_cancel(manager, id);
}

static bool reaches_in_time(const atomic_uint *count, unsigned least)
{
    const tw_ns limit = real_now() + PATIENCE;

    while (*count < least && real_now() < limit)
        sleep_for(POLL_INTERVAL);
    return *count >= least;
}

void await_count(const atomic_uint *count, unsigned least)
{
    if (!reaches_in_time(count, least))
        fail_msg("a count stayed at %u, short of %u", (unsigned)*count, least);
}

void assert_ends_with(const probe *timer, unsigned expiries, unsigned cancellations)
{
    await_count(&timer->releases, 1);
    assert_int_equal(timer->expiries, expiries);
    assert_int_equal(timer->cancellations, cancellations);
}

void wait_at_gate(void)
{
    while (!gate_is_open)
        sleep_for(POLL_INTERVAL);
}

void open_gate(void)
{
    gate_is_open = true;
}

static unsigned hold(probe *self, const tw_event *event)
{
    wait_at_gate();
    return TW_TASK_CONTINUE;
}

probe *start_held(tw_ns period)
{
    probe *const timer = start_acting(hold, 0, period);

    await_count(&timer->expiries, 1);
    return timer;
}

static void run_side_call(void *argument)
{
    side_call *const side = argument;

    side->result = side->call(side->argument);
    side->returns++;
}

side_call *call_aside(int (*call)(void *argument), void *argument)
{
    assert_at_most(side_call_count, ARRAY_LENGTH(side_calls) - 1);

    side_call *const side = &side_calls[side_call_count];

    *side = (side_call){.call = call, .argument = argument};
    assert_int_equal(uv_thread_create(&side->thread, run_side_call, side), 0);
    side_call_count++;
    return side;
}

void assert_still_waiting(const side_call *call)
{
    sleep_for(A_WHILE);
    assert_int_equal(call->returns, 0);
}

bool returns_in_time(const side_call *call)
{
    return reaches_in_time(&call->returns, 1);
}

int result_of(side_call *call)
{
    await_count(&call->returns, 1);
    return call->result;
}

static void audit_probes(void)
{
    for (size_t i = 0; i < probe_count && i < ARRAY_LENGTH(probes); i++) {
        const probe *const timer = &probes[i];

        if (timer->id != 0)
            expect(timer->releases == 1, "an accepted timer was not released exactly once");
        else
            expect(timer->releases + timer->returns == 0, "a refused timer was called");
        probes[i] = (probe){0};
    }
    probe_count = 0;
}

int finish_test(void **state)
{
    open_gate();

    /* After a failure, this is what lets a side call return. */
    if (side_call_count > 0 && manager != NULL)
        tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, 0);
    while (side_call_count > 0)
        uv_thread_join(&side_calls[--side_call_count].thread);
    free_manager();
    gate_is_open = false;
    audit_probes();

    const char *const broken = atomic_exchange(&broken_promise, NULL);

    if (broken != NULL)
        print_error("%s\n", broken);
    return broken != NULL ? -1 : 0;
}

int run_manager_tests(const struct CMUnitTest *tests, size_t count, int argc, char **argv)
{
    const char *const driver = argc > 1 ? argv[1] : "threads";
    int failures = 0;

    attached = strcmp(driver, "attached") == 0;
    if (!attached && strcmp(driver, "threads") != 0) {
        print_error("The driver is `threads` or `attached`, not `%s`.\n", driver);
        return EXIT_FAILURE;
    }

    for (size_t i = 0; i < count; i++) {
        const struct CMUnitTest one[] = {tests[i]};

        if (!attached || tests[i].initial_state != &needs_own_threads)
            failures += cmocka_run_group_tests_name(driver, one, NULL, NULL);
    }
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
