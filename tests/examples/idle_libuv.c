#define EXAMPLE "../../examples/idle_libuv.c"
#include "idle.h"

static void serve(scene *self)
{
    uv_loop_t loop = {.data = self->queue};
    tw_uv *adapter;

    assert_int_equal(uv_loop_init(&loop), 0);
    assert_int_equal(tw_uv_attach(&adapter, &loop, self->queue), 0);
    for (size_t i = 0; i < self->count; i++)
        open_connection(self->queue, &loop, self->sockets[i]);
    stall(self);
    uv_run(&loop, UV_RUN_DEFAULT);

    tw_uv_detach(adapter);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
}
