#define EXAMPLE "../../examples/idle_glib.c"
#include "idle.h"

/* The queue's source is added first, so GLib calls it before those of the connections. */
static void serve(scene *self)
{
    queue_driver driver = {.queue = self->queue};

    watch_queue(&driver);
    for (size_t i = 0; i < self->count; i++)
        open_connection(self->queue, self->sockets[i]);
    stall(self);
    while (tw_queue_count(self->queue) > 0)
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(driver.source);
}
