/* A manager whose workers each have a thread and a libuv loop of their own. */
#include "runner.h"

#include <errno.h>
#include <stdio.h>

#include "../os/libuv.h"
#include "../os/thread.h"

typedef struct {
    tw__runner runner;
    uv_loop_t loop;
    uv_thread_t thread;
    tw_manager *manager;
    unsigned index;
    bool is_abandoned; /* another thread could not start, so this one must end at once */
    bool is_listening; /* the runner is open, or still closing */
    bool timers_have_ended;
} worker_thread;

static worker_thread *worker_thread_of(tw__runner *runner)
{
    return TW__CONTAINER_OF(runner, worker_thread, runner);
}

static void take_turn_on_thread(tw__runner *runner, bool has_rung)
{
    worker_thread *const self = worker_thread_of(runner);

    if (has_rung && tw__driver_run(self->manager, self->index) == -ESHUTDOWN)
        self->timers_have_ended = true;
}

static void note_runner_closed(tw__runner *runner)
{
    worker_thread_of(runner)->is_listening = false;
}

static void stop_listening(worker_thread *self)
{
    if (!self->is_listening)
        return;
    tw__driver_set_host(self->manager, self->index, &self->loop, NULL);
    tw__runner_close(&self->runner, note_runner_closed);
    while (self->is_listening)
        uv_run(&self->loop, UV_RUN_NOWAIT);
}

/* Returns 0 or a negative errno. A worker that has timers would rather count down than fail. */
static int start_listening(worker_thread *self, bool needs_timerfd)
{
    static const tw__runner_owner owner = {.is_for_worker = true, .after_io = take_turn_on_thread};
    const tw__host host = {tw__runner_set, .context = &self->runner};
    int error = tw__runner_init(&self->runner, &owner, tw__driver_clock(self->manager));

    self->is_listening = true;
    if (error == 0 || !needs_timerfd)
        error = tw__runner_open(&self->runner, &self->loop);
    if (error == 0)
        tw__driver_set_host(self->manager, self->index, &self->loop, &host);
    else
        stop_listening(self);
    return error;
}

/* A worker that could not be woken would lose timers, so then they get their last calls. */
static void listen_again(worker_thread *self)
{
    stop_listening(self);
    if (start_listening(self, false) != 0)
        tw_manager_shutdown(self->manager, TW_SHUTDOWN_ABORT, 0);
}

static void iterate(worker_thread *self)
{
    if (!self->is_listening) {
        take_turn_on_thread(&self->runner, true);
        return;
    }

    /* The user's code may have walked the loop, and closed every handle. */
    if (tw__runner_was_walked(&self->runner)) {
        listen_again(self);
        return;
    }

    tw__runner_keep_loop_alive(&self->runner, !self->timers_have_ended);
    uv_run(&self->loop, UV_RUN_ONCE);
}

static void name_thread(const worker_thread *self)
{
    char name[16];

    snprintf(name, sizeof name, "tickwheel/%u", self->index);
    tw__thread_set_name(name);
}

static void work(worker_thread *self)
{
    tw_manager *const manager = self->manager;

    name_thread(self);
    tw__driver_start_worker(manager, self->index);
    while (!self->timers_have_ended)
        iterate(self);

    /* The stop hook is where a queue is detached, so a join lets its timers fire first. */
    while (!tw__driver_has_reached(manager, TW_SHUTDOWN_STOP) &&
           tw__loop_has_queue_timers(&self->loop))
        iterate(self);

    /* Only the user's handles are left open, so the hook may close all that it finds. */
    stop_listening(self);
    tw__driver_stop_worker(manager, self->index);

    listen_again(self);
    while (!tw__driver_has_reached(manager, TW_SHUTDOWN_ABORT) && uv_loop_alive(&self->loop))
        iterate(self);
}

static void close_if_open(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

/* Pool work cannot be cancelled, and its callbacks may open more handles, hence the loop. */
static void close_loop(worker_thread *self)
{
    if (self->is_listening) {
        tw__driver_set_host(self->manager, self->index, &self->loop, NULL);
        tw__runner_close(&self->runner, note_runner_closed);
    }
    do {
        uv_walk(&self->loop, close_if_open, NULL);
        uv_run(&self->loop, UV_RUN_ONCE);
    } while (uv_loop_close(&self->loop) == UV_EBUSY);
}

static void thread_main(void *argument)
{
    worker_thread *const self = argument;
    tw_manager *const manager = self->manager;

    /* No user code runs unless all the threads have started. */
    tw__driver_bind(manager, self->index);
    tw__driver_await(manager, MILESTONE_LAUNCHED, 1, TW_NEVER);
    if (!self->is_abandoned)
        work(self);

    close_loop(self);
    tw__driver_announce(manager, MILESTONE_ENDED);
    tw__driver_unref(manager);
}

static int start_thread(tw_manager *manager, unsigned index, size_t stack_size)
{
    worker_thread *const self = tw__driver_state(manager, index);
    int error = tw__loop_init(&self->loop);

    if (error != 0)
        return error;

    self->manager = manager;
    self->index = index;
    error = start_listening(self, true);
    if (error == 0)
        error = tw__thread_start(&self->thread, stack_size, thread_main, self);

    /* The thread gets a reference while it is still waiting to be launched. */
    if (error == 0)
        tw__driver_ref(manager);
    else
        close_loop(self);
    return error;
}

static void join_thread(void *state, bool is_caller)
{
    worker_thread *const self = state;

    if (is_caller)
        tw__thread_detach(self->thread);
    else
        uv_thread_join(&self->thread);
}

static void abandon_threads(tw_manager *manager, unsigned started)
{
    for (unsigned i = 0; i < started; i++)
        ((worker_thread *)tw__driver_state(manager, i))->is_abandoned = true;
    tw__driver_announce(manager, MILESTONE_LAUNCHED);
    for (unsigned i = 0; i < started; i++)
        join_thread(tw__driver_state(manager, i), false);
}

static int start_threads(tw_manager *manager, unsigned workers, size_t stack_size)
{
    for (unsigned i = 0; i < workers; i++) {
        const int error = start_thread(manager, i, stack_size);

        if (error != 0) {
            abandon_threads(manager, i);
            return error;
        }
    }
    return 0;
}

int tw_manager_new(tw_manager **manager, const tw_manager_options *options)
{
    static const tw__driver driver = {.state_size = sizeof(worker_thread), .join = join_thread};
    tw_manager *made = NULL;
    const int workers = manager != NULL ? tw__driver_new(&made, options, &driver) : -EINVAL;

    if (workers < 0)
        return workers;

    const int cancellation = tw__thread_defer_cancellation();
    const int error = start_threads(made, (unsigned)workers, options ? options->stack_size : 0);

    if (error == 0) {
        /* This reference is the user's, and a start hook may give it up. */
        tw__driver_ref(made);
        *manager = made;
        tw__driver_announce(made, MILESTONE_LAUNCHED);
        tw__driver_await(made, MILESTONE_READY, (unsigned)workers, TW_NEVER);
    }
    tw__driver_unref(made);
    tw__thread_restore_cancellation(cancellation);
    return error;
}
