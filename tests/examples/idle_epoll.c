#define EXAMPLE "../../examples/idle_epoll.c"
#include "idle.h"

static void serve(scene *self)
{
    const int epoll = epoll_create1(EPOLL_CLOEXEC);

    for (size_t i = 0; i < self->count; i++)
        open_connection(self->queue, epoll, self->sockets[i]);
    stall(self);
    run_loop(self->queue, epoll);
    close(epoll);
}
