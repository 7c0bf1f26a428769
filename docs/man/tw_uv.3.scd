tw_uv(3)

# NAME

tw_uv - run a timer queue in a libuv loop

# SYNOPSIS

```
#include <tickwheel/uv.h>

int tw_uv_attach(tw_uv **adapter, struct uv_loop_s *loop,
                 tw_queue *queue);
void tw_uv_detach(tw_uv *adapter);
bool tw_uv_owns(const struct uv_handle_s *handle);
```

Link with *-ltickwheel-uv -ltickwheel -luv*.

# DESCRIPTION

*tw_uv_attach*() has _loop_ run the timers of a *tw_queue*(3), after the I/O of
each iteration. The queue keeps the loop alive for just as long as it has a
pending timer that is not a background one. Use the adapter, the queue and the
timers only on the loop's thread; for timers that other threads start, see
*tw_manager_attach*(3).

The queue may be on any clock but the manual one. With its default budget, a
crowd of due timers is served in short passes on a quiet loop, and gets up to
half the time of a busy one.

A fixed number of handles serves all the timers, so *uv_walk*() does not show
them; *tw_queue_each*(3) does. The queue also wakes the loop to move timers on
its wheel, so *UV_RUN_ONCE* may return with none fired.

*tw_uv_detach*() undoes that, and leaves the timers pending; from a callback, it
also ends the pass. Call it before *tw_queue_free*(3). The adapter's handles need
the loop in order to close, so call *uv_run*() again before *uv_loop_close*().

It is safe to close every open handle with *uv_walk*() and a NULL close
callback, before or after detaching. If your close callback frees handles, it
must spare those for which *tw_uv_owns*() is true: an adapter's and a manager's.
Their _data_ is NULL. After such a walk, the detach may even follow
*uv_loop_close*(). A close callback that detaches must not use our handle
afterwards.

After *fork*(2), a child may detach and free the queue without harm to its
parent's timers. To keep the timers, it calls *tw_queue_reopen*(3) and
*uv_loop_fork*(), in either order.

# ERRORS

*tw_uv_attach*() returns 0, or:

*-EBUSY*
	The queue is already attached, or has a watcher.

*-EINVAL*
	The queue is on the manual clock.

*-ENOMEM*
	Out of memory.

*-EMFILE*, *-ENFILE*
	Out of descriptors.

# EXAMPLE

A heartbeat stops itself after three beats, and so lets the loop end.

```
#include <stdio.h>
#include <tickwheel/uv.h>
#include <uv.h>

static void on_beat(tw_queue *queue, tw_timer *timer)
{
    int *const beats = timer->data;

    printf("beat %d\\n", ++*beats);
    if (*beats == 3)
        tw_timer_cancel(queue, timer);
}

int main(void)
{
    uv_loop_t *const loop = uv_default_loop();
    tw_queue *queue;
    tw_uv *adapter;
    tw_timer heartbeat;
    int beats = 0;

    if (loop == NULL || tw_queue_new(&queue, NULL) != 0 ||
        tw_uv_attach(&adapter, loop, queue) != 0)
        return 1;
    tw_timer_init(&heartbeat, on_beat, &beats);
    tw_timer_start(queue, &heartbeat, TW_MS(10), TW_MS(10));
    uv_run(loop, UV_RUN_DEFAULT);

    tw_uv_detach(adapter);
    tw_queue_free(queue);
    uv_run(loop, UV_RUN_DEFAULT); /* closes the handles */
    return uv_loop_close(loop) == 0 && beats == 3 ? 0 : 1;
}
```

# SEE ALSO

*tickwheel*(7), *tw_queue*(3), *tw_manager*(3)
