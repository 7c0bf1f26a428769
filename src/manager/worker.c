/* A worker: its queue, its descriptors, its libuv loop and the thread that turns that loop. */
#include "internal.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "../handle.h"

/* The most that uv_loop_init() opens, which is on a process's first call. */
enum { LOOP_DESCRIPTORS = 8 };

void tw_worker_ring(const manager_worker *worker, tw_ns delay)
{
    /* A time of zero would disarm it. */
    const struct itimerspec setting = {.it_value.tv_nsec = delay > 0 ? (long)delay : 1};

    timerfd_settime(worker->bell, 0, &setting, NULL);
}

static manager_worker *worker_of(const uv_poll_t *poll)
{
    return container_of(poll->loop, manager_worker, loop);
}

static void on_bell(uv_poll_t *poll, int status, int events)
{
    manager_worker *const worker = worker_of(poll);
    uint64_t rings;

    (void)status;
    (void)events;

    /* The read fails if the bell was set again meanwhile; then it is about to ring again. */
    if (read(worker->bell, &rings, sizeof rings) > 0)
        worker->woken = true;
}

static void on_queue_readable(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    worker_of(poll)->woken = true;
}

/* Short of descriptors, uv_loop_init() may abort or leak one, so ask the kernel first. */
static int open_loop(uv_loop_t *loop)
{
    int probes[LOOP_DESCRIPTORS];
    int opened = 0;
    int error = 0;

    while (opened < LOOP_DESCRIPTORS && error == 0) {
        probes[opened] = eventfd(0, EFD_CLOEXEC);
        if (probes[opened] < 0)
            error = -errno;
        else
            opened++;
    }
    while (opened > 0)
        close(probes[--opened]);
    return error != 0 ? error : uv_loop_init(loop);
}

static int start_poll(manager_worker *worker, uv_poll_t *poll, int fd, uv_poll_cb callback)
{
    const int error = uv_poll_init(&worker->loop, poll, fd);

    if (error != 0)
        return error;
    tw_uv_mark((uv_handle_t *)poll);
    return uv_poll_start(poll, UV_READABLE, callback);
}

/* The queue is polled without the adapter, whose uv_ref() calls would come from other threads. */
static int start_polls(manager_worker *worker)
{
    worker->bell = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (worker->bell < 0)
        return -errno;

    const int error = start_poll(worker, &worker->bell_poll, worker->bell, on_bell);

    if (error != 0 || is_manual(worker->manager))
        return error;

    const int fd = tw_queue_fd(worker->queue);

    return fd < 0 ? fd : start_poll(worker, &worker->queue_poll, fd, on_queue_readable);
}

int tw_worker_open(manager_worker *worker)
{
    const tw_manager_options *const options = &worker->manager->options;
    int error = tw_queue_new(
        &worker->queue,
        &(tw_queue_options){.tick = options->tick, .clock = options->clock, .data = worker});

    if (error != 0)
        return error;

    worker->bell = -1;
    lock_init(&worker->lock);
    pthread_cond_init(&worker->callback_returned, NULL);

    error = open_loop(&worker->loop);
    if (error == 0) {
        error = start_polls(worker);
        if (error != 0)
            tw_worker_close_loop(worker);
    }
    if (error != 0)
        tw_worker_free(worker);
    return error;
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

/* Pool work cannot be cancelled, and its callbacks may open more handles, hence the loop. */
void tw_worker_close_loop(manager_worker *worker)
{
    do {
        uv_walk(&worker->loop, close_handle, NULL);
        uv_run(&worker->loop, UV_RUN_ONCE);
    } while (uv_loop_close(&worker->loop) == UV_EBUSY);
}

void tw_worker_free(manager_worker *worker)
{
    if (worker->bell >= 0)
        close(worker->bell);
    tw_queue_free(worker->queue);
    tw_slab_free(&worker->slab);
    pthread_cond_destroy(&worker->callback_returned);
    lock_destroy(&worker->lock);
    tw_uv_wipe_marks(worker, sizeof *worker);
}

bool tw_on_worker_thread(const tw_manager *manager)
{
    if (manager->stopped)
        return false;
    for (unsigned i = 0; i < manager->options.workers; i++) {
        if (pthread_equal(manager->workers[i].thread, pthread_self()))
            return true;
    }
    return false;
}

typedef enum { NEXT_SLEEP, NEXT_TURN, NEXT_FINISH } after_turn;

/* I/O comes straight after a slow callback. A pass put off for that goes first next time. */
static void run_callbacks(manager_worker *worker, bool stepping)
{
    if (worker->pass_put_off) {
        worker->pass_put_off = false;
    } else if (tw_dispatch_sweep(worker) == SWEEP_WAS_SLOW) {
        worker->pass_put_off = true;
        return;
    }
    if (stepping || !is_manual(worker->manager))
        tw_queue_run(worker->queue);
}

/* A turn is bounded in each kind of work, so that none of them starves the others or the I/O. */
static after_turn take_turn(manager_worker *worker)
{
    after_turn next = NEXT_SLEEP;

    lock_as_worker(&worker->lock);
    const bool stepping = worker->step_requested;

    worker->step_requested = false;
    worker->serving = true;
    run_callbacks(worker, stepping);
    tw_dispatch_releases(worker);
    worker->serving = false;
    if (is_manual(worker->manager))
        worker->manager->turns_ended++;

    /* A worker that ends a step may be asked for the next one without being rung. */
    if (stepping || worker->step_requested || has_chores(worker))
        next = NEXT_TURN;
    else if (worker->live == 0 && is_drained(worker->manager))
        next = NEXT_FINISH;
    unlock(&worker->lock);

    if (stepping)
        tw_manual_step_done(worker);
    return next;
}

/* Turns come between iterations, so timers run after that iteration's I/O. */
static void serve_timers(manager_worker *worker)
{
    after_turn next = NEXT_SLEEP;

    while (next != NEXT_FINISH) {
        assert(!uv_is_closing((uv_handle_t *)&worker->bell_poll) && "a walker closed our handle");
        worker->woken = false;
        uv_run(&worker->loop, next == NEXT_TURN ? UV_RUN_NOWAIT : UV_RUN_ONCE);
        if (worker->woken || next == NEXT_TURN)
            next = take_turn(worker);
    }
}

/* Leaves only the user's handles open, so that `on_worker_stop` may close all that it finds. */
static void close_polls(manager_worker *worker)
{
    uv_close((uv_handle_t *)&worker->bell_poll, NULL);
    if (!is_manual(worker->manager))
        uv_close((uv_handle_t *)&worker->queue_poll, NULL);
}

static void wait_for_user_handles(manager_worker *worker)
{
    if (start_poll(worker, &worker->abort_poll, worker->bell, on_bell) == 0)
        uv_unref((uv_handle_t *)&worker->abort_poll);

    while (worker->manager->phase != PHASE_ABORT && uv_loop_alive(&worker->loop))
        uv_run(&worker->loop, UV_RUN_ONCE);
}

static void run_hook(manager_worker *worker, tw_worker_fn hook)
{
    if (hook != NULL)
        hook(worker->index, &worker->loop, worker->manager->options.data);
}

static void name_thread(const manager_worker *worker)
{
    char name[16];

    snprintf(name, sizeof name, "tickwheel/%u", worker->index);
    pthread_setname_np(pthread_self(), name);
}

static bool all_workers_started(tw_manager *manager)
{
    pthread_mutex_lock(&manager->mutex);
    const bool started = !manager->abandoned;

    pthread_mutex_unlock(&manager->mutex);
    return started;
}

static void announce(tw_manager *manager, unsigned *count)
{
    pthread_mutex_lock(&manager->mutex);
    (*count)++;
    pthread_cond_broadcast(&manager->changed);
    pthread_mutex_unlock(&manager->mutex);
}

void *tw_worker_main(void *argument)
{
    manager_worker *const worker = argument;
    tw_manager *const manager = worker->manager;

    if (all_workers_started(manager)) {
        name_thread(worker);
        run_hook(worker, manager->options.on_worker_start);
        announce(manager, &manager->workers_ready);
        serve_timers(worker);
        close_polls(worker);
        run_hook(worker, manager->options.on_worker_stop);
        wait_for_user_handles(worker);
    }
    tw_worker_close_loop(worker);
    announce(manager, &manager->workers_ended);
    return NULL;
}
