/* A queue inside the user's libuv loop: an alarm wakes the loop, and a check handle runs it. */
#include "../os/alarm.h"

#include <errno.h>
#include <stdlib.h>

#include <tickwheel/uv.h>

struct tw_uv {
    tw_queue *queue;
    tw__handle_group handles;
    tw__alarm alarm;
    tw__handle after_io;
};

static void run_queue_if_rung(tw__handle *after_io)
{
    tw_uv *const adapter = TW__CONTAINER_OF(after_io, tw_uv, after_io);

    if (adapter->alarm.rang) {
        adapter->alarm.rang = false;
        tw_queue_run(adapter->queue);
    }
}

static void on_alive(bool alive, void *context)
{
    tw_uv *const adapter = context;

    tw__handle_keep_loop_alive(&adapter->alarm.listener, alive);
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

int tw_uv_attach(tw_uv **adapter, uv_loop_t *loop, tw_queue *queue)
{
    if (adapter == NULL || loop == NULL || queue == NULL)
        return -EINVAL;
    if (is_watched(queue))
        return -EBUSY;

    tw_uv *const made = calloc(1, sizeof *made);

    if (made == NULL)
        return -ENOMEM;
    made->queue = queue;
    made->handles.loop = loop;

    const int error = tw__alarm_follow(&made->alarm, &made->handles, queue);

    if (error != 0) {
        free(made);
        return error;
    }
    tw__handle_add_check(&made->handles, &made->after_io, run_queue_if_rung);
    tw_queue_watch(queue, on_alive, made);
    *adapter = made;
    return 0;
}

static void free_adapter(tw__handle_group *handles)
{
    free(TW__CONTAINER_OF(handles, tw_uv, handles));
}

void tw_uv_detach(tw_uv *adapter)
{
    if (adapter == NULL)
        return;

    /* From a timer's callback, the others that are due must stay pending too. */
    tw_queue_break(adapter->queue);
    tw_queue_watch(adapter->queue, NULL, NULL);
    tw__alarm_unfollow(&adapter->alarm, adapter->queue);
    tw__handle_group_close(&adapter->handles, free_adapter);
}
