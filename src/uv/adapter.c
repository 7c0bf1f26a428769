/* A queue inside the user's libuv loop. */
#include "runner.h"

#include <errno.h>
#include <stdlib.h>

#include <tickwheel/uv.h>

/*
 * On a loop that has nothing else, each start resumes the runner and each cancel pauses it, with a
 * system call. After so many, the runner stays paused until the loop's next iteration.
 */
enum { MOST_RESUMES_PER_ITERATION = 16 };

struct tw_uv {
    tw__runner runner;
    tw_queue *queue; /* NULL once it is detached or freed */

    bool is_paused;     /* the runner was stopped, because the loop had nothing to run for */
    bool is_in_pass;    /* a pass is running, and has yet to set the runner */
    bool alive_changed; /* since the last iteration's I/O */
    unsigned resumes;   /* since then too */
};

static tw_uv *adapter_of(tw__runner *runner)
{
    return TW__CONTAINER_OF(runner, tw_uv, runner);
}

/*
 * uv_run() does not poll such a loop, so nothing would clear a timerfd that rang. A host that polls
 * uv_backend_fd() would then spin. Handles that are closing do not count, since they soon go.
 */
static bool loop_is_done(const tw_uv *adapter)
{
    const uv_loop_t *const loop = adapter->runner.loop;

    /* After a walker has closed the handles, the loop may be gone. */
    if (uv_is_closing((const uv_handle_t *)&adapter->runner.after_io))
        return true;
    return loop->active_handles == 0 && loop->active_reqs.count == 0;
}

static void pause_runner(tw_uv *adapter)
{
    if (!adapter->is_paused)
        tw__runner_stop(&adapter->runner);
    adapter->is_paused = true;
}

static void set_runner(tw_ns time, void *context)
{
    tw_uv *const adapter = context;

    adapter->is_in_pass = false;
    if (loop_is_done(adapter)) {
        pause_runner(adapter);
    } else {
        adapter->is_paused = false;
        tw__runner_set(time, &adapter->runner);
    }
}

static void resume_runner(tw_uv *adapter)
{
    if (adapter->resumes == MOST_RESUMES_PER_ITERATION) {
        tw__runner_ring(&adapter->runner);
        return;
    }
    adapter->resumes++;
    tw__queue_arm(adapter->queue);
}

static void on_queue_alive(bool alive, void *context)
{
    tw_uv *const adapter = context;

    tw__runner_keep_loop_alive(&adapter->runner, alive);
    adapter->alive_changed = true;
    if (adapter->is_in_pass)
        return;
    if (loop_is_done(adapter))
        pause_runner(adapter);
    else if (adapter->is_paused)
        resume_runner(adapter);
}

static void resume_for_io(tw__runner *runner)
{
    const tw_uv *const adapter = adapter_of(runner);

    if (adapter->queue != NULL && adapter->is_paused)
        tw__queue_arm(adapter->queue);
}

static void run_attached_queue(tw_uv *adapter)
{
    adapter->is_in_pass = true;
    tw_queue_run(adapter->queue);

    /* A pass does not know of a runner that rang early. A callback may have ended the queue. */
    if (adapter->queue != NULL && adapter->is_in_pass)
        tw__queue_arm(adapter->queue);
}

/* The loop's other handles may end unseen, so an empty queue's runner is not left set for long. */
static bool is_set_for_nothing(const tw_uv *adapter)
{
    return adapter->runner.time != TW_NEVER && !adapter->alive_changed &&
           tw_queue_count(adapter->queue) == 0;
}

static void follow_io(tw__runner *runner, bool has_rung)
{
    tw_uv *const adapter = adapter_of(runner);

    if (adapter->queue == NULL)
        return;
    if (has_rung)
        run_attached_queue(adapter);
    else if (loop_is_done(adapter) || is_set_for_nothing(adapter))
        tw__queue_arm(adapter->queue);
    adapter->alive_changed = false;
    adapter->resumes = 0;
}

/* Whichever comes first does this, the detach or the queue's free. */
static void let_go_of_queue(void *context)
{
    tw_uv *const adapter = context;

    /* From a timer's callback, the others that are due must stay pending too. */
    tw_queue_break(adapter->queue);
    tw_queue_watch(adapter->queue, NULL, NULL);
    tw__queue_set_host(adapter->queue, NULL);
    adapter->queue = NULL;
    tw__runner_keep_loop_alive(&adapter->runner, false);
    tw__runner_stop(&adapter->runner);
}

static void ignore_alive(bool alive, void *context)
{
    (void)alive;
    (void)context;
}

/* This is asked before any handle is made, since a handle cannot be taken back at once. */
static bool queue_is_watched(tw_queue *queue)
{
    if (tw_queue_watch(queue, ignore_alive, NULL) != 0)
        return true;
    tw_queue_watch(queue, NULL, NULL);
    return false;
}

static void free_adapter(tw__runner *runner)
{
    free(adapter_of(runner));
}

int tw_uv_attach(tw_uv **adapter, uv_loop_t *loop, tw_queue *queue)
{
    static const tw__runner_owner owner = {.before_io = resume_for_io, .after_io = follow_io};

    if (adapter == NULL || loop == NULL || queue == NULL)
        return -EINVAL;
    if (queue_is_watched(queue))
        return -EBUSY;
    if (tw__queue_clock(queue) == TW_CLOCK_MANUAL)
        return -EINVAL;

    tw_uv *const made = calloc(1, sizeof *made);

    if (made == NULL)
        return -ENOMEM;

    int error = tw__runner_init(&made->runner, &owner, tw__queue_clock(queue));

    if (error == 0)
        error = tw__runner_open(&made->runner, loop);
    if (error != 0) {
        tw__runner_close(&made->runner, free_adapter);
        return error;
    }
    made->queue = queue;
    tw__queue_set_host(queue, &(tw__host){set_runner, let_go_of_queue, made});
    tw_queue_watch(queue, on_queue_alive, made);
    *adapter = made;
    return 0;
}

void tw_uv_detach(tw_uv *adapter)
{
    if (adapter == NULL)
        return;
    if (adapter->queue != NULL)
        let_go_of_queue(adapter);
    tw__runner_close(&adapter->runner, free_adapter);
}
