/*
 * Timers for any thread. A manager owns its timers, and calls them on its workers. A worker is your
 * own event loop, of any kind, or a thread that the manager starts. Link with -ltickwheel.
 *
 * Calls are safe from any thread, and from callbacks; tw_manager_free() has rules of its own. On
 * one of the manager's workers, a call that would have to wait returns -EDEADLK instead. Other
 * failures are negative errnos too, which strerror(-error) describes. A start, a reset and a cancel
 * wait for nothing but a lock that is held for a moment. No call is a cancellation point.
 *
 * A call that fails changes nothing but the count of refusals, unless it says otherwise.
 *
 * On each worker, timers fire in a queue's order (see queue.h), whichever threads start them. One
 * start is before another if it had returned when the other began. A reset counts as a start.
 *
 * On your own loop, the worker is the thread that is running the loop or last ran it, and before
 * that the thread that made the manager. All code on that thread counts as being on a worker. So it
 * may start timers during TW_SHUTDOWN_JOIN, and must shut down with a timeout of 0. Every release
 * runs there, so the loop's state needs no lock.
 *
 * A manager belongs to the copy of the library that made it. In a forked child an inherited manager
 * has no workers and calls nothing. Its calls return -ECHILD where they can fail, and none waits or
 * takes a lock. The child may free it, which runs no release and gives no memory back.
 */
#ifndef TICKWHEEL_MANAGER_H
#define TICKWHEEL_MANAGER_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#include <tickwheel/queue.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Only declared, because <uv.h> is not plain C11. */
struct uv_loop_s;

/* Windows lacks ESHUTDOWN, so it gets Winsock's. macOS and the BSDs hide theirs in strict POSIX. */
#if !defined(ESHUTDOWN) && defined(_WIN32)
#define ESHUTDOWN 10058
#elif !defined(ESHUTDOWN)
#define ESHUTDOWN 58
#endif

#define TW_MAX_WORKERS 256

typedef struct tw_manager tw_manager;

/*
 * Names one timer of one manager. It is never 0, and a stale id never names another of its timers.
 * An id from another manager matches a given timer with a chance of at most 1 in 2^36.
 */
typedef uint64_t tw_id;

/* Why a callback is being called. It is valid until the callback returns. */
typedef struct tw_event {
    tw_id id;
    int status;      /* 0 for an expiry. Any other (-ECANCELED at shutdown) is the last call */
    tw_ns deadline;  /* when this call was due, unrounded */
    uint64_t missed; /* periods skipped just before this call; it saturates at UINT32_MAX */
    unsigned worker;
    struct uv_loop_s *loop; /* the worker's, for I/O or uv_queue_work(); NULL if it is polled */
    tw_manager *manager;
} tw_event;

/* What a callback returns, as a mask. A result with any other bit counts as TW_TASK_CONTINUE. */
typedef enum tw_task_result {
    TW_TASK_CONTINUE = 0, /* the usual result, for a one-shot timer too */
    TW_TASK_DONE = 1,     /* end the timer, even if it is periodic or was just reset */
    TW_TASK_SLOW = 2      /* this may have taken over 1 ms: serve I/O before the next call */
} tw_task_result;

/*
 * A timer's callback. It must look at `event->status`, because a shutdown calls it too. It must
 * return: no C++ exception or longjmp() may leave it.
 */
typedef unsigned (*tw_task_fn)(const tw_event *event, void *data);

/* The `flags` of a task. */
enum {
    TW_FLAG_ABSOLUTE = 1,   /* `delay` is a time on the manager's clock */
    TW_FLAG_BACKGROUND = 2, /* a shutdown does not wait for this timer */
    TW_FLAG_ON_WORKER = 4,  /* `key` is the worker's number; -EINVAL if there is no such worker */

    /* A cancel leaves `release` to the worker. Set this if the release uses the worker's loop, or
     * takes a lock that a thread may hold while it cancels. */
    TW_FLAG_RELEASE_ON_WORKER = 8
};

/* A timer to start. Only `fn` is required. */
typedef struct tw_task {
    tw_ns delay;
    tw_ns period; /* 0 for a one-shot timer */
    tw_task_fn fn;
    void *data;

    /* Runs exactly once if the timer is accepted, when no callback is running and none will. It
     * runs on the worker, or inside a cancel: see tw_manager_cancel(). */
    void (*release)(void *data);

    /* Timers with the same key share a worker, so their calls never overlap. 0 is no key: such
     * timers go to the workers in turn, and may overlap. An index or a descriptor may be 0, so add
     * 1 to it. */
    uint64_t key;
    tw_missed missed;
    unsigned flags;
    uint64_t reserved[2]; /* must be zero */
} tw_task;

/* A hook that runs on each worker. */
typedef void (*tw_worker_fn)(unsigned worker, struct uv_loop_s *loop, void *data);

/* The options of a manager. Zero in any field means its default. */
typedef struct tw_manager_options {
    unsigned workers; /* up to TW_MAX_WORKERS, by default 1 */
    tw_ns tick;       /* 1 us to 1 h, by default 1 ms */
    tw_clock clock;

    /* The most timers that may be waiting for a call; by default no limit. A one-shot timer makes
     * room as its call begins, so the callback can start a successor. If it resets its own timer
     * instead, that is never refused, and may pass the limit by one for each worker. */
    size_t max_pending;

    tw_worker_fn on_worker_start; /* on each worker, before its first callback */
    tw_worker_fn on_worker_stop;  /* on each worker, after its last release */
    void *data;                   /* for those two, and for `wake` */

    /* The stack that each worker thread has for callbacks: at least 32 KiB. The default is 8 MiB,
     * and on Windows the system's. */
    size_t stack_size;

    /* Only for a polled manager: called when tw_manager_timeout_ms() has become shorter, on any
     * thread, but never during a run. The manager holds a lock, so this must only signal the loop.
     * It may not call the manager, or take a lock that any thread holds during such a call. */
    void (*wake)(void *data);

    uint64_t reserved[2]; /* must be zero */
} tw_manager_options;

/*
 * The modes of a shutdown, from the mildest to the harshest. No mode waits for background timers:
 * any that remain get -ECANCELED once no other timer is left.
 *
 * A join or a stop runs `on_worker_stop` when the timers have ended. On a manager with threads, it
 * then waits while your handles on the workers' loops are active. A join also waits, before that
 * hook, for the timers of a queue that is attached to such a loop.
 */
typedef enum tw_shutdown {
    /* Timers fire as planned, and their callbacks may start more. */
    TW_SHUTDOWN_JOIN,
    /* Periodic timers that have had a call go on until they stop. All others get -ECANCELED, so a
     * stop straight after a start may end a periodic timer too. */
    TW_SHUTDOWN_STOP,
    /* All get -ECANCELED. Your handles on the manager's own loops are closed, not waited for. */
    TW_SHUTDOWN_ABORT
} tw_shutdown;

/* The answers of a cancel. */
enum {
    TW_CANCEL_OK = 0,     /* no callback is running, and none will */
    TW_CANCEL_RUNNING = 1 /* the callback that is running is the last */
};

/*
 * Makes a manager whose workers are threads, each with a libuv loop. It returns when they are all
 * ready; `options` may be NULL. `*manager` is set before the first hook runs. Link with
 * -ltickwheel-uv -ltickwheel -luv.
 *
 * A worker is an ordinary thread, with the signal mask of the caller. So block the signals that you
 * take by sigwait() or signalfd() first, and ignore SIGPIPE if callbacks write to sockets.
 *
 * Use a worker's loop only on that worker, and do not run or close it. Handles that you leave on it
 * are closed with no callback, so their memory must outlive the shutdown, and a request's callback
 * must check uv_is_closing() before it closes one.
 *
 * Returns 0, -EINVAL for a bad option, -ENOTSUP for a clock that the system lacks, or why a worker
 * could not start, such as -EMFILE; then no hook has run. Two of those errors are mended by setting
 * `stack_size`. After mlockall(), the default stack may pass the limit on locked memory, which is
 * -EAGAIN. Thread-local variables that are larger than the stack are -EINVAL.
 */
TW_API int tw_manager_new(tw_manager **manager, const tw_manager_options *options);

/*
 * Makes a manager whose one worker is your libuv loop. Call it on that loop's thread, or while no
 * thread runs the loop. Link with -ltickwheel-uv -ltickwheel -luv.
 *
 * Callbacks and releases run on the loop, after its I/O, and `on_worker_start` runs before this
 * returns. The manager keeps the loop alive until a shutdown has ended it, and never touches your
 * handles. If a callback closes the manager's handles with uv_walk(), that begins
 * TW_SHUTDOWN_ABORT. If another thread takes over the loop, it becomes the worker just before its
 * first I/O.
 *
 * Returns as tw_manager_new() does, and -EINVAL for more than one worker. A failure may leave a
 * handle closing, so run the loop before you close it.
 */
TW_API int tw_manager_attach(tw_manager **manager, struct uv_loop_s *loop,
                             const tw_manager_options *options);

/*
 * Makes a manager whose one worker is any event loop of yours. It has no thread and needs no libuv.
 * `options` may be NULL, and `on_worker_start` runs before this returns.
 *
 * Call tw_manager_run() whenever tw_manager_fd() is readable. Or, with no descriptor, sleep for at
 * most tw_manager_timeout_ms(), and let the `wake` hook end that sleep. A thread becomes the worker
 * when it calls tw_manager_run(). So if another thread made the manager, call that once as your
 * loop begins.
 *
 * Returns 0, -EINVAL for a bad option or more than one worker, -ENOTSUP for a clock that the system
 * lacks, or -ENOMEM.
 */
TW_API int tw_manager_new_polled(tw_manager **manager, const tw_manager_options *options);

/*
 * A descriptor that is readable when a polled manager's run has work, for level or edge triggering.
 * It may be early. The manager makes it on first use and owns it: do not read or close it, and take
 * it out of your loop before the manager is freed. It is closed on exec, and is never 0, 1 or 2.
 *
 * Returns -EINVAL if the manager is not polled, -ENOTSUP outside Linux or under TW_PORTABLE, or the
 * system's error, as tw_queue_fd() does.
 */
TW_API int tw_manager_fd(tw_manager *manager);

/*
 * How long a polled manager's loop may sleep, as tw_queue_timeout_ms() gives it: -1 is no limit.
 * Ask again after each run and each `wake`. It takes no lock. Returns -EINVAL if the manager is not
 * polled.
 */
TW_API int tw_manager_timeout_ms(tw_manager *manager);

/*
 * Gives a polled manager one turn. It calls the timers that are due, and runs the releases that are
 * owed. Each of those two jobs may last as long as a queue's default pass (see tw_queue_options),
 * and the rest waits for the next run. Call it after a batch of I/O events.
 *
 * Returns the number of callbacks, which may be 0, -EBUSY during another run, or -EINVAL if the
 * manager is not polled. The run that ends a shutdown calls `on_worker_stop` and returns
 * -ESHUTDOWN, as does every later one.
 */
TW_API int tw_manager_run(tw_manager *manager);

/*
 * Starts a timer: `fn` is called after `delay`, and then every `period` unless that is 0. `id` may
 * be NULL, and is stored before the callback can run.
 *
 * A timer takes 88 bytes on a 64-bit machine. A page goes back to the system within about a second
 * of the end of its timers. Each pair of a calling thread and a worker, up to 128 pairs, also takes
 * about 600 KiB of address space, which mlockall() would lock.
 *
 * Returns 0, -EINVAL, -ENOMEM, -EAGAIN at `max_pending`, or -ESHUTDOWN. A refusal calls nothing.
 */
TW_API int tw_manager_schedule(tw_manager *manager, tw_ns delay, tw_ns period, tw_task_fn fn,
                               void *data, tw_id *id);

/*
 * Starts all of `count` timers, or none, as tw_manager_schedule() does. Their delays count from one
 * clock read. `ids` may be NULL; each id is stored before its own callback can run.
 *
 * It also returns -EAGAIN while the worker is far behind with the releases of cancelled timers, but
 * only for a task whose release has to run on the worker. With `max_pending`, the worker may owe
 * that many releases, or 65,536 if that is more. Without it, the worker may owe each thread about a
 * million more releases than that thread has ever had timers pending.
 */
TW_API int tw_manager_submit(tw_manager *manager, const tw_task *tasks, size_t count, tw_id *ids);

/*
 * Moves a timer's next call, so that it is due after `delay`. While the callback runs, that arms
 * one more call, unless the callback returns TW_TASK_DONE. So a job that must rest between long
 * runs resets itself at its end. The answer does not tell whether the callback has begun; only a
 * cancel's does.
 *
 * Returns 0, -ENOENT if the timer has ended or was cancelled, or -ESHUTDOWN if a shutdown is ending
 * it.
 */
TW_API int tw_manager_reset(tw_manager *manager, tw_id id, tw_ns delay);

/* As tw_manager_reset(), with a time on the manager's clock. */
TW_API int tw_manager_reset_at(tw_manager *manager, tw_id id, tw_ns deadline);

/*
 * Changes the period. The call already planned stays; with 0, it is the last. In a one-shot timer's
 * callback none is planned, so reset it as well. Returns as tw_manager_reset() does.
 */
TW_API int tw_manager_set_period(tw_manager *manager, tw_id id, tw_ns period);

/*
 * Ends a timer for good, and at once makes room for another under `max_pending`. It never waits.
 * Returns TW_CANCEL_OK, TW_CANCEL_RUNNING, or -ENOENT if the timer has ended.
 *
 * On a polled or an attached manager, the loop runs `release`. On a manager with threads, the
 * worker runs it after TW_CANCEL_RUNNING, or if the task has TW_FLAG_RELEASE_ON_WORKER. Either does
 * so promptly, perhaps before this returns.
 *
 * Otherwise TW_CANCEL_OK means that this call has run the release, so hold no lock that the release
 * takes. That release may use the manager, or free it, and no shutdown waits for it.
 */
TW_API int tw_manager_cancel(tw_manager *manager, tw_id id);

/*
 * As tw_manager_cancel(), but also waits for a running callback to return. It does not wait for
 * a release that the worker runs. The timer is cancelled even if the answer is -EDEADLK.
 */
TW_API int tw_manager_cancel_wait(tw_manager *manager, tw_id id);

/*
 * Stores the time until the next call: 0 if it is due, or if the last call is running. Returns 0,
 * -ENOENT, or -EINVAL if `remaining` is NULL.
 */
TW_API int tw_manager_remaining(tw_manager *manager, tw_id id, tw_ns *remaining);

/*
 * Moves the manual clock, and returns when all that was due has run, releases included. Workers
 * pass each tick together, and timers on this clock fire at no other time. During the advance, a
 * timer that any thread starts with no delay fires on the next tick. If a thread that is no worker
 * cancels a timer meanwhile, that release may run after this returns.
 *
 * On the thread of your own loop, outside a callback, this makes the calls itself, so a test needs
 * no second thread. A shutdown still needs a run of the loop in order to end.
 *
 * Returns 0, -EDEADLK, or -EINVAL on a real clock or for a `by` that tw_queue_advance() refuses.
 */
TW_API int tw_manager_advance(tw_manager *manager, tw_ns by);

/* Reads the manager's clock afresh. */
TW_API tw_ns tw_manager_now(tw_manager *manager);

/* The number of the worker that the caller is on, from 0, or -ENOENT on any other thread. */
TW_API int tw_manager_worker(tw_manager *manager);

/* The workers' stats, merged. It takes no lock, so counts that are changing may not add up. */
TW_API void tw_manager_stats(tw_manager *manager, tw_stats *stats);

/*
 * Shows `each`, which may be NULL, a copy of every pending timer, in no particular order, and
 * returns how many. In the copy, `delay` is the time left, `key` is 0, and the only flags are
 * TW_FLAG_BACKGROUND and TW_FLAG_RELEASE_ON_WORKER. No lock is held, so `each` may use the manager,
 * and the timer may have ended and released its `data` by then. One that is pending throughout is
 * shown exactly once.
 */
TW_API size_t tw_manager_each(tw_manager *manager,
                              void (*each)(tw_id id, const tw_task *task, void *context),
                              void *context);

/*
 * For a watchdog: describes each callback or release that a worker is running now, with `took` as
 * its real time so far. It stores up to `capacity` of them, and returns how many there are, which
 * is at most one for each worker. It never waits for one.
 */
TW_API size_t tw_manager_running(tw_manager *manager, tw_slow_call *calls, size_t capacity);

/*
 * Has `on_slow` called after each callback that took at least `threshold` of real time, on its
 * worker and before its release. NULL removes it. Except on a worker, this waits until the hook
 * that it replaces is not running, so you may then free the old `context`.
 */
TW_API void tw_manager_on_slow(tw_manager *manager, tw_ns threshold, tw_slow_fn on_slow,
                               void *context);

/*
 * Stops accepting timers, and waits up to `timeout` of real time for the workers to end. A timeout
 * of 0 only begins the shutdown, and TW_NEVER waits for ever. A later call may pick a harsher mode.
 *
 * Once only background timers are left, callbacks are refused new timers too. Even an abort waits
 * for a running callback and for uv_queue_work(). One caller also waits for the workers'
 * thread-local destructors, past any timeout.
 *
 * Returns 0, -EINVAL, -ETIMEDOUT or -EDEADLK; after the last two the shutdown goes on.
 */
TW_API int tw_manager_shutdown(tw_manager *manager, tw_shutdown mode, tw_ns timeout);

/*
 * Frees a manager, after TW_SHUTDOWN_ABORT if it is still running; accepts NULL. No thread other
 * than a worker may still use the manager, unless it is waiting in a shutdown or an advance, or is
 * returning from the start, reset or cancel that has caused this callback or release.
 *
 * From a callback on a worker thread, it waits only for the other workers. This worker's last
 * calls, releases and stop hook run after the callback returns, and may still use `event->manager`.
 *
 * Free a polled or an attached manager on its loop's thread, or on any once the loop has stopped. A
 * polled one makes its last calls and releases before this returns. If you free it from a callback,
 * then tw_manager_run() makes them and returns -ESHUTDOWN, and the manager is gone.
 *
 * Free an attached manager before uv_loop_close(). It does not wait: uv_run() makes the last calls
 * and runs the releases, with no I/O between them, so their data must live until then. If a
 * uv_walk() has closed the manager's handles and the loop has run since, this call makes them
 * itself. It is then safe even after uv_loop_close(), though the callbacks must not use
 * `event->loop`.
 */
TW_API void tw_manager_free(tw_manager *manager);

#ifdef __cplusplus
}
#endif

#endif
