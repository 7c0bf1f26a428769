#define EXAMPLE "../../examples/idle_libevent.c"
#include "idle.h"

static void serve(scene *self)
{
    struct event_base *const base = event_base_new();

    for (size_t i = 0; i < self->count; i++)
        open_connection(self->queue, base, self->sockets[i]);
    stall(self);
    run_loop(self->queue, base);
    event_base_free(base);
}
