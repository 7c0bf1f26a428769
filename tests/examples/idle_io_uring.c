#define EXAMPLE "../../examples/idle_io_uring.c"
#include "idle.h"

static void serve(scene *self)
{
    if (io_uring_queue_init(64, &ring, 0) != 0)
        skip();
    for (size_t i = 0; i < self->count; i++)
        open_connection(self->queue, self->sockets[i]);
    stall(self);
    run_loop(self->queue);
    io_uring_queue_exit(&ring);
}
