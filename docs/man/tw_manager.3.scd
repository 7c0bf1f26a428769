tw_manager(3)

# NAME

tw_manager - timers for any thread, called on worker threads

# SYNOPSIS

```
#include <tickwheel/manager.h>

typedef unsigned (*tw_task_fn)(const tw_event *event, void *data);
typedef void (*tw_worker_fn)(unsigned worker,
                             struct uv_loop_s *loop, void *data);

int tw_manager_new(tw_manager **manager,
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
```

Link with *-ltickwheel-uv -ltickwheel -luv*.

# DESCRIPTION

A manager owns its timers, and calls them on workers: threads that each run a
libuv loop, with asynchronous signals blocked. Any thread and any callback may
use these functions, apart from *tw_manager_free*().

## Making a manager

*tw_manager_new*() returns once all the workers are ready. _options_ may be
NULL, and any field may be 0:

_workers_
	From 1, the default, to *TW_MAX_WORKERS*.

_tick_, _clock_
	As for a *tw_queue*(3).

_max_pending_
	The most timers at one time. By default there is no limit.

_on_worker_start_, _on_worker_stop_, _data_
	Hooks that each worker runs before its first callback and after its last
	release, and their argument.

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
	With 0, the workers take turns.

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

*tw_manager_cancel*() ends a timer and does not wait. It returns *TW_CANCEL_OK*
if no callback is running, and *TW_CANCEL_RUNNING* if one is. Either way no other
begins. *tw_manager_cancel_wait*() also waits for that callback to return, but
not for _release_. That runs on the worker, perhaps before the cancel has
returned, so the timer's _data_ may be gone by then.

*tw_manager_remaining*() stores the wait for the next call, or 0 if it is due.

## Clock and counters

*tw_manager_now*() reads the clock, and *tw_manager_stats*() fills a
*tw_stats*(3) for all the workers together.

On the manual clock, timers fire only in *tw_manager_advance*(). It takes the
workers through each deadline together, and returns when the callbacks and
releases are done.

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
	Every timer gets *-ECANCELED*. Handles that you left on a worker's loop are
	closed; the other modes wait while those are active.

Background timers get *-ECANCELED* at the latest when no other timer is left.

*tw_manager_free*() aborts a manager that is still running, and frees it. Call it
off the workers, once no other thread of yours can use the manager.

# ERRORS

*-EINVAL*
	A bad option, task or mode; or *tw_manager_advance*() on a real clock.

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

*tw_manager_new*() also returns whatever kept a worker from starting, such as
*-EMFILE*.

# EXAMPLE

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

# SEE ALSO

*tickwheel*(7), *tw_ns*(3), *tw_queue*(3), *tw_stats*(3)
