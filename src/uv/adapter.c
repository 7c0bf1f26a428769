/*
 * A queue inside the user's libuv loop. It polls the queue's descriptor rather than using a
 * uv_timer_t, whose clock is cached and cut to milliseconds, and so can be early.
 */
#include <tickwheel/uv.h>

#include <errno.h>
#include <stdlib.h>

#include "../handle.h"

struct tw_uv {
    uv_loop_t *loop;
    tw_queue *queue;

    uv_poll_t poll;   /* notes that the queue has work; referenced while the queue is alive */
    uv_check_t check; /* runs the queue, in the phase after I/O */
    bool readable;

    /* Detaching. */
    uv_idle_t straggler;
    unsigned closes_awaited;
};

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    container_of(poll, tw_uv, poll)->readable = true;
}

static void after_io(uv_check_t *check)
{
    tw_uv *const adapter = container_of(check, tw_uv, check);

    if (adapter->readable) {
        adapter->readable = false;
        tw_queue_run(adapter->queue);
    }
}

/* These two calls only set a flag, so they are safe on a handle that a walker has closed. */
static void on_alive(bool alive, void *context)
{
    tw_uv *const adapter = context;

    if (alive)
        uv_ref((uv_handle_t *)&adapter->poll);
    else
        uv_unref((uv_handle_t *)&adapter->poll);
}

static void ignore_alive(bool alive, void *context)
{
    (void)alive;
    (void)context;
}

/* Asked before any handle is made: closing a second poll of one descriptor would stop the first. */
static bool is_watched(tw_queue *queue)
{
    if (tw_queue_watch(queue, ignore_alive, NULL) != 0)
        return true;
    tw_queue_watch(queue, NULL, NULL);
    return false;
}

static int open_handles(tw_uv *adapter, int fd)
{
    const int error = uv_poll_init(adapter->loop, &adapter->poll, fd);

    if (error != 0)
        return error;
    tw_uv_mark((uv_handle_t *)&adapter->poll);
    uv_poll_start(&adapter->poll, UV_READABLE, on_readable);
    uv_unref((uv_handle_t *)&adapter->poll);

    uv_check_init(adapter->loop, &adapter->check);
    tw_uv_mark((uv_handle_t *)&adapter->check);
    uv_check_start(&adapter->check, after_io);
    uv_unref((uv_handle_t *)&adapter->check);
    return 0;
}

int tw_uv_attach(tw_uv **adapter, uv_loop_t *loop, tw_queue *queue)
{
    if (adapter == NULL || loop == NULL || queue == NULL)
        return -EINVAL;
    if (is_watched(queue))
        return -EBUSY;

    tw_uv *const made = calloc(1, sizeof *made);

    if (made == NULL)
        return -ENOMEM;
    made->loop = loop;
    made->queue = queue;

    const int fd = tw_queue_fd(queue);
    const int error = fd < 0 ? fd : open_handles(made, fd);

    if (error != 0) {
        free(made);
        return error;
    }
    tw_queue_watch(queue, on_alive, made);
    *adapter = made;
    return 0;
}

static void note_closed(tw_uv *adapter)
{
    if (--adapter->closes_awaited > 0)
        return;
    tw_uv_wipe_marks(adapter, sizeof *adapter);
    free(adapter);
}

static void on_poll_closed(uv_handle_t *handle)
{
    note_closed(container_of(handle, tw_uv, poll));
}

static void on_check_closed(uv_handle_t *handle)
{
    note_closed(container_of(handle, tw_uv, check));
}

static void on_straggler_closed_again(uv_handle_t *handle)
{
    note_closed(container_of(handle, tw_uv, straggler));
}

static void close_straggler(tw_uv *adapter, uv_close_cb on_closed)
{
    uv_idle_init(adapter->loop, &adapter->straggler);
    tw_uv_mark((uv_handle_t *)&adapter->straggler);
    uv_close((uv_handle_t *)&adapter->straggler, on_closed);
}

/* Closes of one iteration finish in no promised order, so only the next iteration is proof. */
static void on_straggler_closed(uv_handle_t *handle)
{
    close_straggler(container_of(handle, tw_uv, straggler), on_straggler_closed_again);
}

/* Returns false if a walker closed the handle first. */
static bool close_own(tw_uv *adapter, uv_handle_t *handle, uv_close_cb on_closed)
{
    if (uv_is_closing(handle))
        return false;
    adapter->closes_awaited++;
    uv_close(handle, on_closed);
    return true;
}

void tw_uv_detach(tw_uv *adapter)
{
    if (adapter == NULL)
        return;

    /* From a timer's callback, the others that are due must stay pending too. */
    tw_queue_break(adapter->queue);
    tw_queue_watch(adapter->queue, NULL, NULL);

    const bool closed_poll = close_own(adapter, (uv_handle_t *)&adapter->poll, on_poll_closed);
    const bool closed_check = close_own(adapter, (uv_handle_t *)&adapter->check, on_check_closed);

    /* A walker's close gives us no callback, and libuv may still be using that handle's memory.
     * One more handle, closed after it, tells when that is over. */
    if (!closed_poll || !closed_check) {
        adapter->closes_awaited++;
        close_straggler(adapter, on_straggler_closed);
    }
}
