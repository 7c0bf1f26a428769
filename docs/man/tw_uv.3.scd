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
timers only on the loop's thread.

*tw_uv_detach*() undoes that, and leaves the timers pending; from a callback, it
also ends the pass. Call it before *tw_queue_free*(3). The adapter's handles need
the loop in order to close, so call *uv_run*() again before *uv_loop_close*().

It is safe to close every open handle with *uv_walk*() and a NULL close
callback, before or after detaching. If your close callback frees handles, it
must spare those for which *tw_uv_owns*() is true.

# ERRORS

*tw_uv_attach*() returns 0, an error of *tw_queue_fd*(3), or:

*-EBUSY*
	The queue is already attached, or has a watcher.

*-EINVAL*
	The queue is on the manual clock.

*-ENOMEM*
	Out of memory.

# SEE ALSO

*tickwheel*(7), *tw_queue*(3), *tw_manager*(3)
