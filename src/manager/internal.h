/*
 * What the manager's source files share.
 *
 * Callers work on a worker's queue directly, under that worker's lock. So a cancel can answer
 * exactly, and there is no request queue to fall behind. The lock is dropped around all user code.
 * The manager's own mutex is taken before a worker's lock, and no thread holds two workers' locks.
 */
#ifndef TICKWHEEL_MANAGER_INTERNAL_H
#define TICKWHEEL_MANAGER_INTERNAL_H

#include <time.h>

#include <uv.h>

#include <tickwheel/manager.h>

#include "lock.h"
#include "slab.h"

enum { CACHE_LINE = 64 };

/* A manager only ever moves down this list. */
typedef enum { PHASE_RUNNING, PHASE_JOIN, PHASE_STOP, PHASE_ABORT } manager_phase;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each group has its cache lines */
typedef struct {
    /* Fixed once the manager is made. */
    _Alignas(CACHE_LINE) tw_manager *manager;
    unsigned index;
    pthread_t thread;
    tw_queue *queue;
    int bell; /* a timerfd that wakes the worker for whatever is not a deadline */

    /* Guarded by `lock`, as are the queue and its timers. */
    _Alignas(CACHE_LINE) worker_lock lock;
    task_slab slab;
    size_t live;       /* live slots */
    size_t foreground; /* timers that are not background, until their last callback returns */
    uint64_t started, moved, fired, cancelled;

    tw_id running;                    /* whose callback is running, or 0 */
    pthread_cond_t callback_returned; /* for tw_manager_cancel_wait() */

    task_slot *first_to_release; /* cancelled timers, oldest first */
    task_slot *last_to_release;

    size_t sweep_next; /* the slots from here to `sweep_end` may hold timers that shutdown ends */
    size_t sweep_end;

    bool serving;        /* in a turn, though perhaps with the lock dropped for user code */
    bool step_requested; /* the manual clock waits for one turn of this worker */

    /* The worker thread's own. */
    _Alignas(CACHE_LINE) uv_loop_t loop;
    uv_poll_t bell_poll;
    uv_poll_t queue_poll;
    uv_poll_t abort_poll; /* watches the bell after `on_worker_stop` */
    bool woken;
    bool pass_put_off; /* by a slow callback in the last turn's sweep */
} manager_worker;

struct tw_manager {
    tw_manager_options options; /* with the defaults filled in */

    _Atomic manager_phase phase;
    atomic_bool stopped; /* the threads have ended, and their ids may be reused by others */

    /* The manual clock. Only the advance in progress writes these. */
    _Atomic tw_ns manual_now;
    atomic_bool advancing;

    /* Under that clock, tells a look over the workers whether one of them acted meanwhile. */
    atomic_uint turns_ended;

    /* Callers write these, so they stay off the line that every call reads. */
    _Alignas(CACHE_LINE) _Atomic uint64_t next_ticket; /* of the round-robin */
    atomic_size_t places_taken;                        /* counted only under `max_pending` */
    _Atomic uint64_t refused;

    /*
     * Reasons to stay open: one until shutdown begins, one per worker with foreground timers, and
     * one per batch on its way in. Workers cannot decide alone, since a callback on one may start
     * a timer on another. Once it is 0 it stays 0, and the manager is "drained".
     */
    atomic_size_t holds;

    pthread_mutex_t advance_mutex; /* lets one tw_manager_advance() run at a time */

    pthread_mutex_t mutex;
    pthread_cond_t changed; /* any field below */
    bool abandoned;         /* a worker could not start, so the others must end at once */
    unsigned workers_ready;
    unsigned workers_ended;
    unsigned workers_stepping;
    tw_ns advance_target;

    manager_worker workers[];
};

/* worker.c: a worker's resources and its thread. */

int tw_worker_open(manager_worker *worker);

/* Closes the loop of a worker whose thread never ran it. */
void tw_worker_close_loop(manager_worker *worker);

/* Frees all else, once the thread has ended. */
void tw_worker_free(manager_worker *worker);

void *tw_worker_main(void *argument);

/* Wakes a worker within `delay`, which is under a second. It needs no lock. */
void tw_worker_ring(const manager_worker *worker, tw_ns delay);

bool tw_on_worker_thread(const tw_manager *manager);

/* dispatch.c: calling user code. The worker's lock is held, and dropped meanwhile. */

typedef enum { SWEEP_WAS_QUICK, SWEEP_WAS_SLOW } sweep_result;

void tw_dispatch_expiry(tw_queue *queue, tw_timer *timer);
sweep_result tw_dispatch_sweep(manager_worker *worker);
void tw_dispatch_releases(manager_worker *worker);

/* task.c: one timer's life. The worker's lock is held. */

/* Starts a timer in a reserved slot. `now` is a fresh read of the manager's clock. */
tw_id tw_task_start(manager_worker *worker, const tw_task *task, tw_ns now);

/* Cancels a live timer's planned call, if any, and frees its `max_pending` place. */
void tw_task_end(manager_worker *worker, task_slot *slot);

/* Notes that an ended timer has no callback running, so that it keeps no shutdown waiting. */
void tw_task_settle(manager_worker *worker, const task_slot *slot);

/* submit.c */

void tw_give_places(tw_manager *manager, size_t count);

/* shutdown.c */

/* Returns false if the manager is drained. */
bool tw_try_hold(tw_manager *manager);
void tw_drop_hold(tw_manager *manager);

/* manual.c */

/* Reports that a worker has had the turn that was requested. No lock may be held. */
void tw_manual_step_done(manager_worker *worker);

/* An id is the worker, the generation and the index, from the high bits to the low. */
enum { ID_WORKER_SHIFT = SLAB_INDEX_BITS + SLAB_GENERATION_BITS };

static inline tw_id id_of(const manager_worker *worker, const task_slot *slot)
{
    return (tw_id)worker->index << ID_WORKER_SHIFT | (tw_id)slot->generation << SLAB_INDEX_BITS |
           slot->index;
}

static inline bool is_manual(const tw_manager *manager)
{
    return manager->options.clock == TW_CLOCK_MANUAL;
}

static inline bool is_drained(const tw_manager *manager)
{
    return manager->holds == 0;
}

/* Whether the shutdown, as it stands, gives this timer -ECANCELED. */
static inline bool shutdown_ends(const tw_manager *manager, const task_slot *slot)
{
    const manager_phase phase = manager->phase;

    if (phase == PHASE_RUNNING)
        return false;
    if (phase == PHASE_ABORT || is_drained(manager))
        return true;
    return phase == PHASE_STOP && !(slot->begun && tw_timer_period(&slot->timer) != 0);
}

static inline void begin_sweep(manager_worker *worker)
{
    worker->sweep_next = 0;
    worker->sweep_end = worker->slab.used;
}

static inline bool is_sweeping(const manager_worker *worker)
{
    return worker->live > 0 && worker->sweep_next < worker->sweep_end;
}

/* Whether the worker has callbacks or releases to run that wait for no deadline. */
static inline bool has_chores(const manager_worker *worker)
{
    if (worker->first_to_release != NULL || is_sweeping(worker))
        return true;
    return worker->live > 0 && is_drained(worker->manager);
}

static inline tw_ns read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return (tw_ns)time.tv_sec * TW_SEC(1) + (tw_ns)time.tv_nsec;
}

static inline bool all_zero(const uint64_t *words, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof *words; i++) {
        if (words[i] != 0)
            return false;
    }
    return true;
}

#endif
