#include "host.h"

#include <stdatomic.h>

#include <uv.h>

#include <tickwheel/uv.h>

#include "support/test.h"

static struct host_state {
    uv_thread_t thread;
    uv_loop_t loop;
    uv_sem_t attached;
    uv_async_t wake_to_free;
    atomic_bool free_requested;
    const tw_manager_options *options;
    tw_manager **manager;
    int error;
} host;

static void close_unless_the_managers(uv_handle_t *handle, void *unused)
{
    if (!tw_uv_owns(handle) && !uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void free_and_leave(uv_async_t *async)
{
    /* ThreadSanitizer cannot see into libuv, so the flag is what orders the two threads. */
    if (!host.free_requested)
        return;
    if (host.error == 0)
        tw_manager_free(*host.manager);
    uv_walk(&host.loop, close_unless_the_managers, NULL);
}

static void run_host(void *unused)
{
    host.error = tw_manager_attach(host.manager, &host.loop, host.options);
    uv_sem_post(&host.attached);

    /* A test's callback may call uv_stop(). */
    while (uv_run(&host.loop, UV_RUN_DEFAULT) != 0)
        continue;
}

int host_attach(tw_manager **manager, const tw_manager_options *options)
{
    host = (struct host_state){.manager = manager, .options = options};
    assert_int_equal(uv_loop_init(&host.loop), 0);
    assert_int_equal(uv_async_init(&host.loop, &host.wake_to_free, free_and_leave), 0);
    assert_int_equal(uv_sem_init(&host.attached, 0), 0);
    assert_int_equal(uv_thread_create(&host.thread, run_host, NULL), 0);
    uv_sem_wait(&host.attached);
    if (host.error != 0)
        assert_int_equal(host_free(), 0);
    return host.error;
}

int host_free(void)
{
    host.free_requested = true;
    uv_async_send(&host.wake_to_free);
    uv_thread_join(&host.thread);
    uv_sem_destroy(&host.attached);
    return uv_loop_close(&host.loop);
}
