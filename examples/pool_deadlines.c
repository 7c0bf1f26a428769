/*
 * Jobs in libuv's thread pool start and cancel timers that fire on the program's own loop. A job
 * sets its deadline once it begins, so the time that it waited for a thread does not count.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include <tickwheel/manager.h>
#include <uv.h>

/* The loop's data. Other threads use only the manager. */
typedef struct {
    tw_manager *manager;
    uv_thread_t loop_thread;
    unsigned jobs_left;
} server;

typedef struct {
    const char *name;
    tw_ns limit;
    unsigned steps_left;
    atomic_bool overdue; /* set on the loop, and read in the pool */
    tw_manager *manager;
    uv_work_t work;
} job;

static void require(bool condition, const char *complaint)
{
    if (!condition) {
        fprintf(stderr, "%s\n", complaint);
        exit(1);
    }
}

/* On the loop, so this may use the loop's handles: to answer the client, say. */
static unsigned on_deadline(const tw_event *event, void *data)
{
    const server *const owner = event->loop->data;
    const uv_thread_t thread = uv_thread_self();
    job *const self = data;

    require(uv_thread_equal(&thread, &owner->loop_thread), "a timer fired off the loop's thread");
    printf("%s: overdue\n", self->name);
    self->overdue = true;
    return TW_TASK_DONE;
}

/* On a thread of the pool, where a uv_timer_t must not be touched. */
static void do_job(uv_work_t *work)
{
    job *const self = work->data;
    tw_id deadline;

    require(tw_manager_schedule(self->manager, self->limit, 0, on_deadline, self, &deadline) == 0,
            "cannot start a timer");
    for (; self->steps_left > 0 && !self->overdue; self->steps_left--)
        uv_sleep(1);
    tw_manager_cancel(self->manager, deadline);
}

/*
 * On the loop again. No call of on_deadline() begins after the cancel, and one that had begun was
 * on this thread and so has returned. That is why the job can simply be freed.
 */
static void after_job(uv_work_t *work, int status)
{
    server *const owner = work->loop->data;
    job *const self = work->data;

    printf("%s: %s\n", self->name, status == 0 && self->steps_left == 0 ? "done" : "given up");
    free(self);

    /* The manager keeps the loop alive, even with no timer, until it is shut down or freed. */
    if (--owner->jobs_left == 0)
        tw_manager_free(owner->manager);
}

static void queue_job(uv_loop_t *loop, const char *name, unsigned steps, tw_ns limit)
{
    server *const owner = loop->data;
    job *const self = malloc(sizeof *self);

    require(self != NULL, "out of memory");
    *self = (job){.name = name, .limit = limit, .steps_left = steps, .manager = owner->manager};
    self->work.data = self;
    require(uv_queue_work(loop, &self->work, do_job, after_job) == 0, "cannot queue a job");
    owner->jobs_left++;
}

int main(void)
{
    uv_loop_t *const loop = uv_default_loop();
    server self = {.loop_thread = uv_thread_self()};

    require(loop != NULL && tw_manager_attach(&self.manager, loop, NULL) == 0,
            "cannot make the loop and its manager");
    loop->data = &self;
    queue_job(loop, "small job", 5, TW_SEC(60));
    queue_job(loop, "large job", 50, TW_SEC(60));
    queue_job(loop, "endless job", 1000000, TW_MS(100));
    uv_run(loop, UV_RUN_DEFAULT);
    return uv_loop_close(loop) == 0 ? 0 : 1;
}
