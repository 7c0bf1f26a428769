/*
 * What libtickwheel-uv needs in order to run a queue or a manager on a loop. libtickwheel exports
 * this, and the calls of os/ that are marked TW_API, under a private version.
 */
#ifndef TICKWHEEL_PRIVATE_H
#define TICKWHEEL_PRIVATE_H

#include <tickwheel/manager.h>

/* An event loop that wakes itself for a queue or a worker, with no need of their descriptor. */
typedef struct {
    /* Gets the time of the next run, or TW_NEVER, whenever a descriptor would be set. A worker's
     * calls come from any thread, one at a time. */
    void (*set_alarm)(tw_ns time, void *context);

    /* A queue is being freed, and makes no further call. */
    void (*on_free)(void *context);
    void *context;
} tw__host;

/* Queues */

/* Gives the queue a host, and sets its alarm. NULL removes it. */
TW_API void tw__queue_set_host(tw_queue *queue, const tw__host *host);

/* Sets the host's alarm, and the descriptor if there is one, to the next wake-up. */
TW_API void tw__queue_arm(tw_queue *queue);

TW_API tw_clock tw__queue_clock(const tw_queue *queue);

/* Managers */

/* A driver lends each of a manager's workers a loop, and keeps some state for each. */
typedef struct {
    size_t state_size;

    /* Only if the workers have threads of their own. Each has ended, but for the caller's. */
    void (*join)(void *state, bool is_caller);

    /* Only if the worker is on the user's loop: the manager is being freed. The driver is to let go
     * of the loop, and then call tw__driver_finish(). */
    void (*close)(void *state);
} tw__driver;

/* What one thread announces and others wait for. */
typedef enum {
    MILESTONE_LAUNCHED, /* the maker has started all the threads that it could */
    MILESTONE_READY,    /* a worker has run its start hook */
    MILESTONE_ENDED,    /* a worker has run its last user code */
    MILESTONES
} tw__milestone;

/*
 * Makes a manager that has one reference, the user's. `options` may be NULL. Returns the number of
 * workers, or a negative errno.
 */
TW_API int tw__driver_new(tw_manager **manager, const tw_manager_options *options,
                          const tw__driver *driver);

/* A callback may free the manager, so whoever goes on using it holds a reference. */
TW_API void tw__driver_ref(tw_manager *manager);
TW_API void tw__driver_unref(tw_manager *manager);

/* A worker's state, which begins all zero, and is freed with the manager. */
TW_API void *tw__driver_state(tw_manager *manager, unsigned worker);

/* The clock of the times that the host gets. */
TW_API tw_clock tw__driver_clock(const tw_manager *manager);

/* As tw__queue_set_host(). `loop` is for the callbacks. In a forked child it does nothing. */
TW_API void tw__driver_set_host(tw_manager *manager, unsigned worker, struct uv_loop_s *loop,
                                const tw__host *host);

/* The worker now runs on the calling thread. */
TW_API void tw__driver_bind(tw_manager *manager, unsigned worker);

/* As tw_manager_run(), but -ESHUTDOWN only says that the worker's timers have ended. */
TW_API int tw__driver_run(tw_manager *manager, unsigned worker);

/* These run the worker's hooks. The first also announces MILESTONE_READY. */
TW_API void tw__driver_start_worker(tw_manager *manager, unsigned worker);
TW_API void tw__driver_stop_worker(tw_manager *manager, unsigned worker);

/*
 * For a worker on the user's loop, in a shutdown that waits for no more timers: makes the last
 * calls, runs the stop hook, and announces MILESTONE_ENDED. A callback that is running returns
 * first. In a forked child it does nothing.
 */
TW_API void tw__driver_finish(tw_manager *manager);

/* Whether a shutdown has begun that is at least as harsh as `mode`. */
TW_API bool tw__driver_has_reached(const tw_manager *manager, tw_shutdown mode);

TW_API void tw__driver_announce(tw_manager *manager, tw__milestone milestone);

/* Waits up to `timeout` for `count` announcements of a milestone. Returns whether they came. */
TW_API bool tw__driver_await(tw_manager *manager, tw__milestone milestone, unsigned count,
                             tw_ns timeout);

#endif
