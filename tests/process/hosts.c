/* A loop that belongs to a host such as luv, which closes every handle in it when it ends. */
#include <string.h>

#include "guests.h"

static unsigned handles_seen;

/* A host takes any `data` that is not NULL for its own. */
static void assert_no_data(uv_handle_t *handle)
{
    assert_null(handle->data);
}

static void close_as_host(uv_handle_t *handle, void *unused)
{
    handles_seen++;
    assert_true(tw_uv_owns(handle));
    assert_no_data(handle);
    if (!uv_is_closing(handle))
        uv_close(handle, assert_no_data);
}

static void walk(void)
{
    uv_walk(&loop, close_as_host, NULL);
}

/* The host's loop is gone afterwards, so any use of it crashes. */
static void end_host(void)
{
    walk();
    finish_loop();
    memset(&loop, 0xff, sizeof loop);
}

static void join_host(void)
{
    open_loop();
    attach_queue();
    attach_manager();
    tw_timer_start(queue, &timer, AN_HOUR, 0);
    start_task(AN_HOUR, count_call);
    uv_run(&loop, UV_RUN_NOWAIT);
}

static void leave_host(void)
{
    free_queue();
    free_manager();
}

static void assert_ended_cleanly(unsigned tasks)
{
    assert_at_least(handles_seen, 4);
    assert_int_equal(cancellations, tasks);
    assert_int_equal(releases, tasks);
    assert_int_equal(stops, 1);
}

static void guests_may_leave_before_the_host_closes_every_handle(void)
{
    join_host();
    leave_host();
    end_host();
    assert_ended_cleanly(1);
}

static void or_while_those_handles_are_closing(void)
{
    join_host();
    walk();
    leave_host();
    end_host();
    assert_ended_cleanly(1);
}

static void or_when_they_have_closed(void)
{
    join_host();
    walk();
    uv_run(&loop, UV_RUN_DEFAULT);
    leave_host();
    end_host();
    assert_ended_cleanly(1);
}

static void guests_may_leave_after_the_host_has_closed_its_loop(void)
{
    join_host();
    end_host();
    leave_host();
    assert_ended_cleanly(1);
}

static void timers_started_after_the_host_has_gone_touch_no_loop(void)
{
    join_host();
    end_host();
    tw_timer_cancel(queue, &timer);
    tw_timer_start(queue, &timer, 0, 0);
    start_task(0, count_call);
    leave_host();
    assert_ended_cleanly(2);
}

static void look_as_host(uv_handle_t *handle, void *unused)
{
    handles_seen++;
    assert_no_data(handle);
}

static unsigned walk_own_loop(const tw_event *event, void *data)
{
    uv_walk(event->loop, look_as_host, NULL);
    return TW_TASK_DONE;
}

static void the_handles_on_a_workers_loop_have_no_data_either(void)
{
    start_workers(1);
    start_task(0, walk_own_loop);
    await_count(&releases, 1);
    free_manager();
    assert_at_least(handles_seen, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        process_test(guests_may_leave_before_the_host_closes_every_handle),
        process_test(or_while_those_handles_are_closing),
        process_test(or_when_they_have_closed),
        process_test(guests_may_leave_after_the_host_has_closed_its_loop),
        process_test(timers_started_after_the_host_has_gone_touch_no_loop),
        process_test(the_handles_on_a_workers_loop_have_no_data_either),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
