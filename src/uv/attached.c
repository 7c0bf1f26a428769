/* A manager whose one worker is the user's own libuv loop. */
#include "runner.h"

#include <errno.h>

typedef struct {
    tw__runner runner;
    tw_manager *manager;
    bool is_closing;
} attached_worker;

static attached_worker *attached_worker_of(tw__runner *runner)
{
    return TW__CONTAINER_OF(runner, attached_worker, runner);
}

static void drop_loops_reference(tw__runner *runner)
{
    tw__driver_unref(attached_worker_of(runner)->manager);
}

static void finish_on_loop(tw__runner *runner)
{
    tw__driver_finish(attached_worker_of(runner)->manager);
    drop_loops_reference(runner);
}

static void leave_loop(void *state)
{
    attached_worker *const self = state;

    if (self->is_closing)
        return;
    self->is_closing = true;
    tw__driver_set_host(self->manager, 0, self->runner.loop, NULL);
    tw__runner_close(&self->runner, finish_on_loop);
}

/* A loop may be made on one thread and run on another. Its I/O callbacks must count as the worker.
 */
static void follow_loops_thread(tw__runner *runner)
{
    attached_worker *const self = attached_worker_of(runner);

    /* In a forked child nothing would wake the loop, which the manager keeps alive. */
    if (tw_manager_worker(self->manager) == -ECHILD)
        leave_loop(self);
    else
        tw__driver_bind(self->manager, 0);
}

static void take_turn_on_loop(tw__runner *runner, bool has_rung)
{
    attached_worker *const self = attached_worker_of(runner);

    if (!has_rung)
        return;
    if (tw__driver_run(self->manager, 0) == -ESHUTDOWN) {
        leave_loop(self);
    } else if (tw__runner_was_walked(runner)) {
        /* After a callback has closed every handle, no timer could fire again. */
        tw_manager_shutdown(self->manager, TW_SHUTDOWN_ABORT, 0);
        leave_loop(self);
    }
}

int tw_manager_attach(tw_manager **manager, uv_loop_t *loop, const tw_manager_options *options)
{
    static const tw__driver driver = {.state_size = sizeof(attached_worker), .close = leave_loop};
    static const tw__runner_owner owner = {
        .is_for_worker = true, .before_io = follow_loops_thread, .after_io = take_turn_on_loop};
    tw_manager *made = NULL;

    if (manager == NULL || loop == NULL)
        return -EINVAL;

    const int workers = tw__driver_new(&made, options, &driver);

    if (workers < 0)
        return workers;

    attached_worker *const self = tw__driver_state(made, 0);
    int error = tw__runner_init(&self->runner, &owner, tw__driver_clock(made));

    self->manager = made;
    if (error == 0)
        error = tw__runner_open(&self->runner, loop);
    if (error != 0) {
        /* The loop takes over the only reference, for as long as it has a handle to close. */
        tw__runner_close(&self->runner, drop_loops_reference);
        return error;
    }

    tw__driver_ref(made);
    tw__runner_keep_loop_alive(&self->runner, true);
    tw__driver_set_host(made, 0, loop, &(tw__host){tw__runner_set, .context = &self->runner});
    *manager = made;
    tw__driver_start_worker(made, 0);
    return 0;
}
