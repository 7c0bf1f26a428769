/* The server on libuv's own timers. */
#include "timers.h"

#include <stddef.h>

static uv_loop_t *loop;

static void open_timers(uv_loop_t *servers_loop)
{
    loop = servers_loop;
}

static void init(struct server_timer *timer, void *data)
{
    uv_timer_init(loop, &timer->libuv);
    timer->libuv.data = data;
}

static void on_expiry(uv_timer_t *handle)
{
    const struct server_timer *const timer =
        (struct server_timer *)((char *)handle - offsetof(struct server_timer, libuv));

    timer->call(handle->data);
}

/* From the cached time, a deadline would be early by part of an iteration, and so seem punctual. */
static void start(struct server_timer *timer, uint64_t delay_ms, uint64_t period_ms)
{
    uv_update_time(loop);
    uv_timer_start(&timer->libuv, on_expiry, delay_ms, period_ms);
}

static void extend(struct server_timer *timer, uint64_t delay_ms)
{
    uv_timer_start(&timer->libuv, on_expiry, delay_ms, 0);
}

const struct server_timers uv_timers = {
    .open = open_timers,
    .init = init,
    .start = start,
    .extend = extend,
};
