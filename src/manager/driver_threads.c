#include "driver_threads.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "../os/loop.h"
#include "../os/thread.h"
#include "alarms.h"
#include "turn.h"

typedef struct {
    tw_manager *manager;
    tw__worker *worker;
    uv_thread_t thread;
    uv_loop_t loop;
    tw__alarms alarms;
    tw__alarms abort_alarm; /* takes their place after `on_worker_stop` */
} worker_thread;

typedef struct {
    bool abandoned; /* a thread could not start, so the others must end at once */
    atomic_bool joined;
    worker_thread threads[];
} threads_driver;

static void close_if_open(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

/* Pool work cannot be cancelled, and its callbacks may open more handles, hence the loop. */
static void close_loop(uv_loop_t *loop)
{
    do {
        uv_walk(loop, close_if_open, NULL);
        uv_run(loop, UV_RUN_ONCE);
    } while (uv_loop_close(loop) == UV_EBUSY);
}

/* From 1.45 on, libuv would work out its timers' wait from a time before our callbacks ran. */
static void iterate(uv_loop_t *loop, uv_run_mode mode)
{
    uv_update_time(loop);
    uv_run(loop, mode);
}

/* Turns come between iterations, so timers run after that iteration's I/O. */
static void serve_timers(worker_thread *self)
{
    tw__after_turn next = NEXT_SLEEP;

    while (next != NEXT_FINISH) {
        assert(!uv_is_closing(&self->alarms.chores.listener.as.any) &&
               "a walker closed our handle");
        iterate(&self->loop, next == NEXT_TURN ? UV_RUN_NOWAIT : UV_RUN_ONCE);
        if (next == NEXT_TURN || tw__agenda_rang(&self->worker->agenda))
            next = tw__take_turn(self->worker, &self->manager->manual);
    }
}

/* A join or a stop waits for the user's handles, until they are done or an abort comes. */
static void wait_for_user_handles(worker_thread *self)
{
    tw__agenda *const agenda = &self->worker->agenda;
    const tw__life *const life = &self->manager->life;
    const bool can_hear_abort = tw__alarms_reopen(&self->abort_alarm, &self->alarms, agenda) == 0;

    if (can_hear_abort)
        tw__handle_keep_loop_alive(&self->abort_alarm.chores.listener, false);

    while (life->phase != PHASE_ABORT && uv_loop_alive(&self->loop)) {
        iterate(&self->loop, UV_RUN_ONCE);
        do
            tw__agenda_wake(agenda, 0);
        while (!tw__agenda_sleep(agenda, TW_NEVER, 0));
    }
    if (can_hear_abort)
        tw__alarms_close(&self->abort_alarm, agenda, NULL);
}

static void name_thread(const tw__worker *worker)
{
    char name[16];

    snprintf(name, sizeof name, "tickwheel/%u", worker->index);
    tw__thread_set_name(name);
}

static void work(worker_thread *self)
{
    tw_manager *const manager = self->manager;

    name_thread(self->worker);
    tw__core_run_hook(manager, self->worker, manager->options.on_worker_start);
    tw__life_announce(&manager->life, MILESTONE_READY);
    serve_timers(self);

    /* Only the user's handles are left open, so the hook may close all that it finds. */
    tw__alarms_put_aside(&self->alarms, &self->worker->agenda);
    tw__core_run_hook(manager, self->worker, manager->options.on_worker_stop);
    wait_for_user_handles(self);
}

static void thread_main(void *argument)
{
    worker_thread *const self = argument;
    tw_manager *const manager = self->manager;
    const threads_driver *const driver = manager->driver;

    /* No user code runs unless all the threads have started. */
    self->worker->thread = tw__thread_number();
    tw__lanes_note_worker();
    tw__life_await(&manager->life, MILESTONE_LAUNCHED, 1, TW_NEVER);
    if (driver->abandoned)
        tw__alarms_close(&self->alarms, &self->worker->agenda, NULL);
    else
        work(self);

    close_loop(&self->loop);
    tw__life_announce(&manager->life, MILESTONE_ENDED);
    tw__core_release(manager);
}

static int start_thread(worker_thread *self)
{
    tw__agenda *const agenda = &self->worker->agenda;
    int error = tw__loop_init(&self->loop);

    if (error != 0)
        return error;

    self->worker->loop = &self->loop;
    error = tw__alarms_open(&self->alarms, &self->loop, agenda, self->manager->options.clock);
    if (error == 0) {
        error = tw__thread_start(&self->thread, thread_main, self);
        if (error != 0)
            tw__alarms_close(&self->alarms, agenda, NULL);
    }
    if (error != 0)
        close_loop(&self->loop);
    return error;
}

static void abandon_threads(tw_manager *manager, unsigned started)
{
    threads_driver *const driver = manager->driver;

    driver->abandoned = true;
    tw__life_announce(&manager->life, MILESTONE_LAUNCHED);
    while (started > 0)
        uv_thread_join(&driver->threads[--started].thread);
}

int tw__threads_start(tw_manager *manager, tw_manager **result)
{
    const unsigned workers = manager->options.workers;
    threads_driver *const driver = calloc(1, sizeof *driver + workers * sizeof driver->threads[0]);

    if (driver == NULL)
        return -ENOMEM;
    manager->driver = driver;

    for (unsigned i = 0; i < workers; i++) {
        driver->threads[i].manager = manager;
        driver->threads[i].worker = &manager->workers[i];

        const int error = start_thread(&driver->threads[i]);

        if (error != 0) {
            abandon_threads(manager, i);
            return error;
        }
        tw__core_retain(manager); /* for the thread, which is still waiting to be launched */
    }

    *result = manager;
    tw__life_announce(&manager->life, MILESTONE_LAUNCHED);
    tw__life_await(&manager->life, MILESTONE_READY, workers, TW_NEVER);
    return 0;
}

/*
 * Several threads may get here, and only the first may join. It holds no lock, because a worker's
 * thread-local destructors are still to run, and may call the manager.
 */
void tw__threads_join(tw_manager *manager)
{
    threads_driver *const driver = manager->driver;
    const tw__worker *const own = tw__core_own_worker(manager);

    if (atomic_exchange(&driver->joined, true))
        return;
    for (unsigned i = 0; i < manager->options.workers; i++) {
        if (driver->threads[i].worker == own)
            tw__thread_detach(driver->threads[i].thread);
        else
            uv_thread_join(&driver->threads[i].thread);
    }
}
