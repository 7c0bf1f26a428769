#define main example_main
#include "../../examples/idle_libevent.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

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

int main(void)
{
    return run_idle_tests();
}
