/*
 * Stands in for a server's thread pool in the pool_*.c examples. Each thread gives its job a
 * deadline, which fires on the loop, and cancels it when the job ends. After the last job the
 * manager is shut down, which ends the loop.
 */
#ifndef DEMO_POOL_H
#define DEMO_POOL_H

#include <err.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include <tickwheel/manager.h>

typedef struct {
    const char *name;
    int work_ms;
    tw_ns limit;
    atomic_bool too_slow; /* set on the loop, and read by the job's thread */
    tw_manager *manager;
    pthread_t thread;
} job;

enum { JOBS = 2 };

static job jobs[JOBS] = {
    {.name = "quick", .work_ms = 10, .limit = TW_SEC(60)},
    {.name = "endless", .work_ms = 60000, .limit = TW_MS(50)},
};

/* Only the loop uses this, so it needs no lock. */
static int jobs_left = JOBS;

static inline void check(int error, const char *what)
{
    if (error < 0)
        errx(1, "cannot %s: %s", what, strerror(-error));
}

/* On the loop. A status other than 0 is the last call of a shutdown. */
static inline unsigned on_deadline(const tw_event *event, void *data)
{
    job *const self = data;

    if (event->status == 0)
        self->too_slow = true;
    return TW_TASK_CONTINUE;
}

/* The release. On a polled manager it runs on the loop, even if another thread has cancelled. */
static inline void report(void *data)
{
    const job *const self = data;

    printf("%s: %s\n", self->name, self->too_slow ? "too slow" : "done in time");
    if (--jobs_left == 0)
        check(tw_manager_shutdown(self->manager, TW_SHUTDOWN_JOIN, 0), "shut down");
}

/* On a thread of the pool. */
static inline void *run_job(void *data)
{
    job *const self = data;
    const tw_task task = {.delay = self->limit, .fn = on_deadline, .data = self, .release = report};
    tw_id deadline;

    poll(NULL, 0, 20); /* so that the start finds the loop asleep */
    check(tw_manager_submit(self->manager, &task, 1, &deadline), "start a deadline");
    for (int ms = 0; ms < self->work_ms && !self->too_slow; ms++)
        poll(NULL, 0, 1);
    tw_manager_cancel(self->manager, deadline); /* harmless if it has fired */
    return NULL;
}

static inline void start_pool(tw_manager *manager)
{
    for (int i = 0; i < JOBS; i++) {
        jobs[i].manager = manager;
        check(-pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]), "start a thread");
    }
}

static inline void join_pool(void)
{
    for (int i = 0; i < JOBS; i++)
        check(-pthread_join(jobs[i].thread, NULL), "join a thread");
}

#endif
