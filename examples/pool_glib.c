/*
 * Other threads start and cancel timers that fire on a GLib main loop. It uses the manager's
 * timeout and its wake hook, so it needs no timerfd.
 */
#include <errno.h>

#include <glib.h>
#include <tickwheel/manager.h>

#include "demo_pool.h"

typedef struct {
    GSource source;
    tw_manager *manager;
    GMainLoop *loop;
} timer_source;

/* GLib calls this before each sleep, and so again after a wake-up. */
static gboolean prepare(GSource *source, gint *timeout)
{
    *timeout = tw_manager_timeout_ms(((timer_source *)source)->manager);
    return *timeout == 0;
}

static gboolean dispatch(GSource *source, GSourceFunc callback, gpointer data)
{
    const timer_source *const self = (timer_source *)source;

    (void)callback;
    (void)data;
    if (tw_manager_run(self->manager) != -ESHUTDOWN)
        return G_SOURCE_CONTINUE;
    g_main_loop_quit(self->loop);
    return G_SOURCE_REMOVE;
}

static void wake(void *context)
{
    g_main_context_wakeup(context);
}

int main(void)
{
    static GSourceFuncs functions = {.prepare = prepare, .dispatch = dispatch};
    GMainContext *const context = g_main_context_default();
    const tw_manager_options options = {.wake = wake, .data = context};
    timer_source *const timers = (timer_source *)g_source_new(&functions, sizeof *timers);

    check(tw_manager_new_polled(&timers->manager, &options), "make the manager");
    timers->loop = g_main_loop_new(context, FALSE);
    g_source_attach(&timers->source, context);

    start_pool(timers->manager);
    g_main_loop_run(timers->loop);

    g_source_destroy(&timers->source);
    join_pool();
    tw_manager_free(timers->manager);
    g_main_loop_unref(timers->loop);
    g_source_unref(&timers->source);
    return 0;
}
