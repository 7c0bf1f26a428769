/*
 * A runner puts a queue or a worker on a libuv loop. It ends the loop's wait for I/O at a time on
 * one of our clocks, and calls its owner before and after each iteration's I/O.
 *
 * It polls a timerfd if it can. Otherwise it counts down with a uv_timer_t, whose clock is cached
 * and cut to milliseconds, and so may ring early.
 *
 * A host that walks its loop, such as luv, reads each handle's `data` as its own, so ours is NULL.
 * A handle finds its runner by its address instead, and tw_uv_owns() knows it by its callback.
 */
#ifndef TICKWHEEL_UV_RUNNER_H
#define TICKWHEEL_UV_RUNNER_H

#include "../os/system.h"

#include <stdatomic.h>

#include <uv.h>

#include "../compiler.h"
#include "../private.h"

typedef struct tw__runner tw__runner;

typedef struct {
    /* A worker's runner is set from any thread. A queue's goes on working in a forked child. */
    bool is_for_worker;

    void (*before_io)(tw__runner *runner); /* may be NULL */

    /* A runner that has rung must be set again or stopped. */
    void (*after_io)(tw__runner *runner, bool has_rung);
} tw__runner_owner;

enum { MOST_RUNNER_HANDLES = 5 };

struct tw__runner {
    const tw__runner_owner *owner;
    uv_loop_t *loop;
    tw_clock clock;
    _Atomic tw_ns time; /* that it was last set to */
    bool has_rung;

    int fd;                 /* -1 where there is no timerfd */
    unsigned fork_count;    /* of the process that made it */
    atomic_bool fd_refused; /* the process has entered a sandbox since */
    atomic_bool is_sending; /* some thread is in uv_async_send() */

    uv_poll_t poll;
    uv_async_t async;     /* another thread has set the time, and cannot start the countdown */
    uv_timer_t countdown; /* active only while no timerfd is set */
    uv_prepare_t before_io;
    uv_check_t after_io; /* this one may keep the loop alive */

    /* Those of the above that were opened. */
    uv_handle_t *handles[MOST_RUNNER_HANDLES];
    size_t handle_count;

    uv_async_t straggler;
    unsigned closes_awaited;
    void (*on_closed)(tw__runner *runner);
};

/*
 * Sets up a runner that is not set, and makes its timerfd. Returns 0 or a negative errno, after
 * which the runner can still count down.
 */
int tw__runner_init(tw__runner *runner, const tw__runner_owner *owner, tw_clock clock);

/* Opens its handles. Returns 0 or a negative errno. Either way it must be closed. */
int tw__runner_open(tw__runner *runner, uv_loop_t *loop);

/*
 * Sets it for `time`, or for TW_NEVER. A step of the wall clock may make it ring even then. This is
 * the `set_alarm` of a tw__host, whose context is the runner.
 */
void tw__runner_set(tw_ns time, void *context);

/* The rest is for the loop's thread. All is safe after a walker has closed the handles. */

/* Makes it ring in the loop's next iteration, with no system call. */
void tw__runner_ring(tw__runner *runner);

/* Keeps it from ringing for any reason, until it is set again. */
void tw__runner_stop(tw__runner *runner);

void tw__runner_keep_loop_alive(tw__runner *runner, bool alive);

/* Whether a walker has closed any of its handles. */
bool tw__runner_was_walked(const tw__runner *runner);

/*
 * Closes its descriptor and its handles. Nobody may set it afterwards. `on_closed` is called from
 * the loop once libuv is done with them all, and may free the runner. If libuv is done with them
 * already, then the loop is not touched, and `on_closed` is called before this returns.
 */
void tw__runner_close(tw__runner *runner, void (*on_closed)(tw__runner *runner));

/* Whether a queue's runner is keeping this loop alive. */
bool tw__loop_has_queue_timers(uv_loop_t *loop);

#endif
