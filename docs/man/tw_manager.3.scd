tw_manager(3)

# NAME

tw_manager - timers for any thread, called on its workers or on your loop

# SYNOPSIS

```
#include <tickwheel/manager.h>

typedef unsigned (*tw_task_fn)(const tw_event *event, void *data);
typedef void (*tw_worker_fn)(unsigned worker,
                             struct uv_loop_s *loop, void *data);

int tw_manager_new(tw_manager **manager,
                   const tw_manager_options *options);
int tw_manager_attach(tw_manager **manager, struct uv_loop_s *loop,
                      const tw_manager_options *options);
int tw_manager_shutdown(tw_manager *manager, tw_shutdown mode,
                        tw_ns timeout);
void tw_manager_free(tw_manager *manager);

int tw_manager_schedule(tw_manager *manager, tw_ns delay,
                        tw_ns period, tw_task_fn fn, void *data,
                        tw_id *id);
int tw_manager_submit(tw_manager *manager, const tw_task *tasks,
                      size_t count, tw_id *ids);

int tw_manager_reset(tw_manager *manager, tw_id id, tw_ns delay);
int tw_manager_cancel(tw_manager *manager, tw_id id);
int tw_manager_cancel_wait(tw_manager *manager, tw_id id);
int tw_manager_remaining(tw_manager *manager, tw_id id,
                         tw_ns *remaining);

int tw_manager_advance(tw_manager *manager, tw_ns by);
tw_ns tw_manager_now(tw_manager *manager);
void tw_manager_stats(tw_manager *manager, tw_stats *stats);
size_t tw_manager_each(tw_manager *manager,
                       void (*each)(tw_id id, const tw_task *task,
                                    void *context),
                       void *context);
void tw_manager_on_slow(tw_manager *manager, tw_ns threshold,
                        tw_slow_fn on_slow, void *context);
```

Link with *-ltickwheel-uv -ltickwheel -luv*.

# DESCRIPTION

A manager owns its timers, and calls them on workers: threads of its own that
each run a libuv loop, or the thread of your loop. Any thread and any callback
may use these functions. None of them is a cancellation point.

No timer fires early. On one worker, a timer that was started before another and
is due no later fires first, whichever threads started the two. But one that is
already due at its start waits for no tick, so it passes those that do.

## Making a manager

*tw_manager_new*() starts the workers, and returns once all are ready. They block
asynchronous signals, but leave *SIGPROF* and *SIGVTALRM* as the caller has them,
so that a profiler sees the callbacks. _options_ may be NULL, and any field may
be 0:

_workers_
	From 1, the default, to *TW_MAX_WORKERS*.

_tick_, _clock_
	As for a *tw_queue*(3). On *TW_CLOCK_WALL* every deadline is a wall time,
	also one made from a delay, and a step of the clock acts as it does there.

_max_pending_
	The most timers at one time. By default there is no limit.

_on_worker_start_, _on_worker_stop_, _data_
	Hooks that each worker runs before its first callback and after its last
	release, and their argument.

## On your own loop

*tw_manager_attach*() makes a manager that has no thread: _loop_ is its one
worker. Call it on that loop's thread; _on_worker_start_ runs before it returns.
Any thread may then start, reset and cancel timers, and their callbacks and
releases run on the loop, after its I/O.

The manager keeps the loop alive, even with no timer pending, until a shutdown
has ended it or it is freed. It never closes or waits for your handles.

All your code on that thread counts as being on a worker, not only the callbacks.
So it may start timers during a join, and it gets *-EDEADLK* where it would have
to wait: shut down with a _timeout_ of 0, and advance a manual clock from another
thread.

## Starting timers

*tw_manager_schedule*() has _fn_ called after _delay_, and then every _period_
unless that is 0. If _id_ is not NULL, it is set before the first call. An id is
never 0, and never comes to mean another timer.

*tw_manager_submit*() starts all _count_ of the _tasks_, or none. _ids_ may be
NULL. Besides _delay_, _period_, _fn_ and _data_, a *tw_task* has:

_release_
	Called with _data_ exactly once, on the worker, after the last callback,
	however the timer ended. It is not called for a task that was refused.

_key_
	Timers with the same key run on one worker, so never at the same time.
	With 0, each calling thread gives its timers to the workers in turn.

_missed_
	See *tw_timer_set_missed_policy*(3).

_flags_
	*TW_FLAG_ABSOLUTE* makes _delay_ a time on the manager's clock.
	*TW_FLAG_BACKGROUND* keeps a shutdown from waiting for the timer.

## Callbacks

The _event_ lasts until the callback returns. Its _status_ is 0 for an expiry.
Any other, such as *-ECANCELED* from a shutdown, marks the last call. It also has
the timer's _id_, the _deadline_, the number of periods _missed_, the _manager_,
and the _worker_ and its _loop_, on which you may start I/O.

Return *TW_TASK_CONTINUE*, or a mask of:

*TW_TASK_DONE*
	End the timer, even a periodic one or one that was just reset.

*TW_TASK_SLOW*
	The call may have taken over 1 ms. The worker serves its I/O and reads the
	clock before the next.

## Changing timers

*tw_manager_reset*() moves the next call to _delay_ from now. During a callback
it adds one more call.

*tw_manager_cancel*() ends a timer, frees its place under _max_pending_, and does
not wait. It returns *TW_CANCEL_OK* if no callback is running, and
*TW_CANCEL_RUNNING* if one is. Either way no other begins.
*tw_manager_cancel_wait*() also waits for that callback to return, but not for
_release_. That runs on the worker, perhaps before the cancel has returned, so
the timer's _data_ may be gone by then.

*tw_manager_remaining*() stores the wait for the next call, or 0 if it is due.

## The clock

*tw_manager_now*() reads the clock.

On the manual clock, timers fire only in *tw_manager_advance*(). It takes the
workers through each deadline together, and returns when the callbacks and
releases are done. If another thread cancels a timer meanwhile, that release may
come later.

## Seeing inside

*tw_manager_stats*() fills a *tw_stats*(3) for all the workers together. It takes
no lock, so counts that are changing may not add up.

*tw_manager_each*() shows _each_ a copy of every pending timer, in no particular
order, and returns how many. In the copy, _delay_ is the time left, so
*TW_FLAG_ABSOLUTE* is clear, and _key_ is 0. A timer that is pending throughout is
shown exactly once. No lock is held, so _each_ may use the manager; but the timer
may have ended, and its _data_ may have been released.

*tw_manager_on_slow*() has _on_slow_ called after each callback that took
_threshold_ or longer in real time, on its worker and before its _release_. The
*tw_slow_call* is that of *tw_queue*(3), with the timer's _id_. NULL removes the
hook. Except on a worker, the call waits until the hook that it replaces is not
running, so you may then free the old _context_.

## Shutting down

*tw_manager_shutdown*() stops accepting timers, and waits up to _timeout_ for the
workers to end. With 0 it does not wait, and with *TW_NEVER* it waits for ever.
Call it again to move to a harsher _mode_:

*TW_SHUTDOWN_JOIN*
	Timers fire as planned, and their callbacks may still start others.

*TW_SHUTDOWN_STOP*
	Periodic timers that have fired go on until they end. The rest get
	*-ECANCELED*.

*TW_SHUTDOWN_ABORT*
	Every timer gets *-ECANCELED*. Handles that you left on the manager's own
	loops are closed; the other modes wait while those are active.

Background timers get *-ECANCELED* at the latest when no other timer is left.

## Freeing

*tw_manager_free*() aborts a manager that is still running, waits for its
workers, and frees it. No other thread of yours may still use the manager, unless
it is already waiting in a shutdown or an advance.

On a worker, it waits only for the others. That worker's last calls, releases and
stop hook come after the callback has returned, and may still use the _manager_
of their event.

Free an attached manager on its loop's thread. That does not wait: *uv_run*()
makes the last calls and closes the manager's handles. So unless a shutdown has
already ended, run the loop before *uv_loop_close*(), and keep what those calls
use until then. It is safe to close every open handle with *uv_walk*() before or
after, as in *tw_uv*(3).

## Memory

A pending timer takes 96 bytes on a 64-bit machine. Its memory is reused soon
after it ends or is cancelled, not at its deadline. It comes in blocks of 4096
timers. A block goes back to the system about a second after its last timer has
ended, unless it has only ever held a few. A refused batch keeps none. Calling
threads share at most 64 pools of blocks on each worker, so threads that come
and go add nothing lasting.

## After a fork

A child's inherited manager has no workers, and calls no timer. Its calls return
*-ECHILD* where they can fail, and none waits or takes a lock. The child may free
it, which runs no _release_, and make a new one.

# ERRORS

*-EINVAL*
	A bad option, task or mode; more than one worker for *tw_manager_attach*();
	or *tw_manager_advance*() on a real clock.

*-ENOTSUP*
	The system lacks the _clock_.

*-ENOMEM*
	Out of memory.

*-EAGAIN*
	The new timers would exceed _max_pending_.

*-ESHUTDOWN*
	A shutdown refuses the new timer, or is ending the one to be reset.

*-ENOENT*
	The timer has ended.

*-ETIMEDOUT*
	The workers outlasted _timeout_. The shutdown goes on.

*-EDEADLK*
	The call would have to wait, and was made on a worker. A cancel or a
	shutdown takes effect all the same.

*-ECHILD*
	The manager was made before this process was forked.

*tw_manager_new*() and *tw_manager_attach*() also return whatever kept a worker
from starting, such as *-EMFILE*; then no hook has run. A refused timer counts in
the stats as _refused_, and changes nothing else.

# EXAMPLES

Two requests get a deadline. One is answered in time, and the other times out.
Either way, _release_ frees its memory.

```
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tickwheel/manager.h>

static unsigned on_timeout(const tw_event *event, void *name)
{
    if (event->status == 0)
        printf("%s timed out\\n", (char *)name);
    return TW_TASK_DONE;
}

static tw_id set_deadline(tw_manager *manager, const char *name,
                          tw_ns limit)
{
    const tw_task task = {.delay = limit, .fn = on_timeout,
                          .data = strdup(name), .release = free};
    tw_id id;

    if (task.data == NULL ||
        tw_manager_submit(manager, &task, 1, &id) != 0)
        exit(1);
    return id;
}

int main(void)
{
    tw_manager *manager;

    if (tw_manager_new(&manager, NULL) != 0)
        return 1;

    const tw_id quick = set_deadline(manager, "quick", TW_SEC(60));

    set_deadline(manager, "slow", TW_MS(20));
    if (tw_manager_cancel(manager, quick) == TW_CANCEL_OK)
        printf("quick was answered in time\\n");

    tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER);
    tw_manager_free(manager);
    return 0;
}
```

Another thread starts a timer that fires on the program's own loop, and then lets
that loop end.

```
#include <stdio.h>
#include <tickwheel/manager.h>
#include <uv.h>

static bool fired;

static unsigned on_timer(const tw_event *event, void *message)
{
    puts(message);
    fired = event->loop == uv_default_loop();
    return TW_TASK_DONE;
}

static void other_thread(void *manager)
{
    tw_manager_schedule(manager, TW_MS(20), 0, on_timer,
                        "hello from the loop", NULL);
    tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, 0);
}

int main(void)
{
    uv_loop_t *const loop = uv_default_loop();
    tw_manager *manager;
    uv_thread_t thread;

    if (tw_manager_attach(&manager, loop, NULL) != 0 ||
        uv_thread_create(&thread, other_thread, manager) != 0)
        return 1;
    uv_run(loop, UV_RUN_DEFAULT); /* until the shutdown is over */

    uv_thread_join(&thread);
    tw_manager_free(manager);
    return uv_loop_close(loop) == 0 && fired ? 0 : 1;
}
```

# SEE ALSO

*tickwheel*(7), *tw_ns*(3), *tw_queue*(3), *tw_stats*(3), *tw_uv*(3)
