/* The two drivers that use libuv, and the choice among all four. */
#include "drivers.h"

#include <stdlib.h>
#include <string.h>

#include <uv.h>

#include <tickwheel/uv.h>

static struct host_state {
    uv_thread_t thread;
    uv_loop_t loop;
    uv_sem_t attached;
    uv_async_t wake_to_free;
    atomic_bool must_free;
    const tw_manager_options *options;
    tw_manager **made;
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
    if (!host.must_free)
        return;
    if (host.error == 0)
        tw_manager_free(*host.made);
    uv_walk(&host.loop, close_unless_the_managers, NULL);
}

static void run_host(void *unused)
{
    host.error = tw_manager_attach(host.made, &host.loop, host.options);
    uv_sem_post(&host.attached);
    uv_run(&host.loop, UV_RUN_DEFAULT);
}

static void free_attached(tw_manager *made)
{
    host.must_free = true;
    uv_async_send(&host.wake_to_free);
    uv_thread_join(&host.thread);
    uv_sem_destroy(&host.attached);
    expect(uv_loop_close(&host.loop) == 0, "the manager left a handle on the loop");
}

static int make_attached(tw_manager **made, const tw_manager_options *options)
{
    host = (struct host_state){.made = made, .options = options};
    assert_int_equal(uv_loop_init(&host.loop), 0);
    assert_int_equal(uv_async_init(&host.loop, &host.wake_to_free, free_and_leave), 0);
    assert_int_equal(uv_sem_init(&host.attached, 0), 0);
    assert_int_equal(uv_thread_create(&host.thread, run_host, NULL), 0);
    uv_sem_wait(&host.attached);
    if (host.error != 0)
        free_attached(NULL);
    return host.error;
}

static const manager_driver threads_driver = {"threads", false, tw_manager_new, tw_manager_free};
static const manager_driver attached_driver = {"attached", true, make_attached, free_attached};

const manager_driver *driver;

static loop_work other_work;

static void do_other_work(uv_idle_t *idle)
{
    if (!other_work())
        uv_close((uv_handle_t *)idle, NULL);
}

static unsigned begin_other_work(const tw_event *event, void *unused)
{
    static uv_idle_t idle;

    if (event->loop == NULL) {
        poller_work = other_work;
    } else {
        uv_idle_init(event->loop, &idle);
        uv_idle_start(&idle, do_other_work);
    }
    return TW_TASK_DONE;
}

void keep_loop_busy(loop_work work)
{
    other_work = work;
    assert_int_equal(tw_manager_schedule(manager, 0, 0, begin_other_work, NULL, NULL), 0);
}

static bool suits_the_driver(const test_case *test, struct CMUnitTest *unit)
{
    unit->teardown_func = finish_test;
    if (test->tag == NEEDS_THREADS)
        return driver == &threads_driver;
    return test->tag != NEEDS_LIBUV || driver == &threads_driver || driver == &attached_driver;
}

int main(int argc, char **argv)
{
    const manager_driver *const drivers[] = {&threads_driver, &attached_driver, &polled_driver,
                                             &timeout_driver};
    const char *const name = argc > 1 ? argv[1] : "threads";

    for (size_t i = 0; i < ARRAY_LENGTH(drivers); i++) {
        driver = drivers[i];
        if (strcmp(driver->name, name) == 0)
            return run_cases(name, suits_the_driver);
    }
    print_error("The driver is `threads`, `attached`, `polled` or `timeout`, not `%s`.\n", name);
    return EXIT_FAILURE;
}
