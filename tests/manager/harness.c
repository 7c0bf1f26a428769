#include "harness.h"

#include <pthread.h>
#include <string.h>

#define POLL_INTERVAL TW_US(200)

struct side_call {
    side_fn call;
    void *argument;
    pthread_t thread;
    int result;
    atomic_uint returns;
};

tw_manager *manager;
unsigned worker_count;
struct counts counted;

static probe probes[8192];
static atomic_size_t probe_count;
static side_call side_calls[MOST_THREADS + 8];
static size_t side_call_count;
static side_call *started_threads;
static size_t started_thread_count;
static atomic_bool gate_is_open;
static _Atomic(const char *) broken_promise;

void expect(bool kept, const char *otherwise)
{
    const char *none = NULL;

    if (!kept)
        atomic_compare_exchange_strong(&broken_promise, &none, otherwise);
}

bool all_is_well(void)
{
    return broken_promise == NULL;
}

int try_start_manager(const tw_manager_options *options)
{
    worker_count = options != NULL && options->workers > 0 ? options->workers : 1;
    return driver->make(&manager, options);
}

void start_manager(tw_manager_options options)
{
    if (driver->is_users_loop && options.workers > 1)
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

void free_manager(void)
{
    if (manager != NULL)
        driver->free(manager);
    manager = NULL;
}

static unsigned on_call(const tw_event *event, void *data)
{
    probe *const self = data;
    const unsigned earlier_calls = self->expiries + self->cancellations;
    const tw_ns now = tw_manager_now(event->manager);
    unsigned result = TW_TASK_CONTINUE;

    expect(event->id == self->id, "a callback ran before its id was stored");
    expect(event->manager == manager, "an event named the wrong manager");
    expect(tw_manager_worker(manager) == (int)event->worker, "an event named the wrong worker");
    expect(self->cancellations == 0 && self->releases == 0, "a call came after the last");
    expect(self->returns == earlier_calls, "two calls of one timer overlapped");
    if (earlier_calls < LOGGED_CALLS)
        self->log[earlier_calls] = (logged_call){.event = *event, .time = now};
    if (earlier_calls == 0)
        self->thread = this_thread();

    if (event->status == 0) {
        expect(now >= event->deadline, "a call was early");
        if (++self->expiries == self->stop_after)
            result = TW_TASK_DONE;
        if (self->action != NULL)
            result |= self->action(self, event);
    } else {
        expect(event->status == -ECANCELED, "a call had an unknown status");
        expect(event->missed == 0, "the call of a shutdown reported missed periods");
        self->cancellations++;
    }
    self->returns++;
    return result;
}

/* The probe that this thread is cancelling. Its release alone may run off the worker. */
static _Thread_local const probe *being_cancelled;

static void on_release(void *data)
{
    probe *const self = data;

    expect(self->returns == self->expiries + self->cancellations, "a release overlapped a call");
    if (self->returns == 0)
        self->thread = this_thread();
    if (self != being_cancelled) {
        expect(tw_manager_worker(manager) >= 0 && self->thread == this_thread(),
               "a release ran off its worker");
    }
    self->releases++;
}

tw_task probe_task(tw_ns delay, tw_ns period)
{
    const size_t index = probe_count++;

    expect(index < ARRAY_LENGTH(probes), "the test used too many probes");
    return (tw_task){.delay = delay,
                     .period = period,
                     .fn = on_call,
                     .data = &probes[index % ARRAY_LENGTH(probes)],
                     .release = on_release};
}

int try_submit(tw_task task)
{
    probe *const timer = task.data;

    return tw_manager_submit(manager, &task, 1, &timer->id);
}

int submit_task(void *task)
{
    return try_submit(*(const tw_task *)task);
}

int cancel(const probe *timer)
{
    being_cancelled = timer;
    const int answer = tw_manager_cancel(manager, timer->id);

    being_cancelled = NULL;
    return answer;
}

int cancel_wait(void *timer)
{
    being_cancelled = timer;
    const int answer = tw_manager_cancel_wait(manager, being_cancelled->id);

    being_cancelled = NULL;
    return answer;
}

int reset(const probe *timer, tw_ns delay)
{
    return tw_manager_reset(manager, timer->id, delay);
}

int start_and_cancel(void (*release)(void *data), unsigned flags)
{
    const tw_task task = {.delay = AN_HOUR, .fn = do_nothing, .release = release, .flags = flags};
    tw_id id;
    const int error = tw_manager_submit(manager, &task, 1, &id);

    return error != 0 ? error : tw_manager_cancel(manager, id);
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

probe *start_like(tw_task task)
{
    task.fn = on_call;
    task.data = probe_task(0, 0).data;
    task.release = on_release;
    return submit(task);
}

probe *start_acting(probe_action action, tw_ns delay, tw_ns period)
{
    const tw_task task = probe_task(delay, period);
    probe *const timer = task.data;

    timer->action = action;
    return submit(task);
}

void start_copies(tw_task task, size_t count, tw_id *ids)
{
    for (size_t i = 0; i < count; i++)
        assert_int_equal(tw_manager_submit(manager, &task, 1, ids != NULL ? &ids[i] : NULL), 0);
}

void cancel_all(const tw_id *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_int_equal(tw_manager_cancel(manager, ids[i]), TW_CANCEL_OK);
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

void assert_ends_with(const probe *timer, unsigned expiries, unsigned cancellations)
{
    await_count(&timer->releases, 1);
    assert_int_equal(timer->expiries, expiries);
    assert_int_equal(timer->cancellations, cancellations);
}

unsigned do_nothing(const tw_event *event, void *data)
{
    return TW_TASK_CONTINUE;
}

unsigned count_call(const tw_event *event, void *data)
{
    counted.calls++;
    return TW_TASK_CONTINUE;
}

void count_release(void *data)
{
    counted.releases++;
}

void count_stop(unsigned worker, struct uv_loop_s *loop, void *data)
{
    counted.stop_hooks++;
}

void wait_at_gate(void)
{
    counted.at_the_gate++;
    while (!gate_is_open)
        sleep_for(POLL_INTERVAL);
}

void release_at_gate(void *data)
{
    wait_at_gate();
    counted.releases++;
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

/* The mock clock can stop real_now(), but not time(). */
bool wait_patiently(time_t *began)
{
    if (*began == 0)
        *began = time(NULL);
    sleep_for(POLL_INTERVAL);
    return TW_SEC(time(NULL) - *began) <= PATIENCE;
}

void await_count(const atomic_uint *count, unsigned least)
{
    for (time_t began = 0; *count < least;) {
        if (!wait_patiently(&began))
            fail_msg("a count stayed at %u, short of %u", (unsigned)*count, least);
    }
}

const void *this_thread(void)
{
    static _Thread_local char own;

    return &own;
}

static void *run_side_call(void *argument)
{
    side_call *const side = argument;

    side->result = side->call(side->argument);
    side->returns++;
    return NULL;
}

side_call *call_aside(side_fn call, void *argument)
{
    assert_at_most(side_call_count, ARRAY_LENGTH(side_calls) - 1);

    side_call *const side = &side_calls[side_call_count];

    *side = (side_call){.call = call, .argument = argument};
    assert_int_equal(pthread_create(&side->thread, NULL, run_side_call, side), 0);
    side_call_count++;
    return side;
}

void assert_still_waiting(const side_call *call)
{
    sleep_for(A_WHILE);
    assert_int_equal(call->returns, 0);
}

int result_of(side_call *call)
{
    await_count(&call->returns, 1);
    return call->result;
}

int on_new_thread(side_fn call, void *argument)
{
    side_call *const side = call_aside(call, argument);

    pthread_join(side->thread, NULL);
    side_call_count--;
    return side->result;
}

void start_threads(size_t count, side_fn call)
{
    started_threads = &side_calls[side_call_count];
    started_thread_count = count;
    for (uintptr_t number = 0; number < count; number++)
        call_aside(call, (void *)number);
}

void assert_threads_return(int result)
{
    for (size_t i = 0; i < started_thread_count; i++)
        assert_int_equal(result_of(&started_threads[i]), result);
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
        pthread_join(side_calls[--side_call_count].thread, NULL);
    free_manager();
    gate_is_open = false;
    counted = (struct counts){0};
    audit_probes();

    const char *const broken = atomic_exchange(&broken_promise, NULL);

    if (broken != NULL)
        print_error("%s\n", broken);
    return broken != NULL ? -1 : 0;
}

void finish_round(void)
{
    assert_int_equal(finish_test(NULL), 0);
}
