#define main example_main
#include "../../examples/idle_epoll.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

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

int main(void)
{
    return run_idle_tests();
}
