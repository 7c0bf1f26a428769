/* A process whose standard streams are closed. libuv aborts when it closes a descriptor under 3. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "guests.h"

enum { STREAMS = 3, ALL_STREAMS = (1 << STREAMS) - 1 };

static unsigned closed; /* a bit for each stream */

static void close_streams(void)
{
    for (int fd = 0; fd < STREAMS; fd++) {
        if (closed & 1U << fd)
            close(fd);
    }
}

static void assert_still_closed(void)
{
    for (int fd = 0; fd < STREAMS; fd++) {
        if (closed & 1U << fd)
            assert_int_equal(fcntl(fd, F_GETFD), -1);
    }
}

static void with_each_set_closed(void (*run)(void))
{
    for (closed = 1; closed <= ALL_STREAMS; closed++)
        in_child(run);
}

static void use_workers(void)
{
    close_streams();
    start_workers(2);
    assert_still_closed();
    start_task(TW_MS(1), count_call);
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER), 0);
    free_manager();
    assert_int_equal(expiries, 1);
    assert_still_closed();
    exit(0); /* libuv closes more on the way out */
}

static void workers_take_no_standard_stream(void)
{
    with_each_set_closed(use_workers);
}

static void use_own_loop(void)
{
    open_loop();
    close_streams();
    attach_manager();
    attach_queue();
    start_task(TW_MS(1), count_call);
    tw_timer_start(queue, &timer, TW_MS(1), 0);
    run_until(&expiries, 1);
    run_until(&timer_calls, 1);
    assert_still_closed();
    free_manager();
    free_queue();
    finish_loop();
}

static void nothing_attached_takes_a_standard_stream(void)
{
    with_each_set_closed(use_own_loop);
}

static void exit_with_streams_closed(void)
{
    assert_still_closed();
    exit(0);
}

static void fork_again(void)
{
    in_child(exit_with_streams_closed);
    exit_with_streams_closed();
}

/* Once it has made a loop, libuv opens a pipe in every forked child. */
static void fork_after_using_workers(void)
{
    close_streams();
    start_workers(1);
    free_manager();
    in_child(fork_again);
}

static void a_forked_child_is_given_no_standard_stream(void)
{
    with_each_set_closed(fork_after_using_workers);
}

static void *make_managers(void *unused)
{
    for (int i = 0; i < 30; i++) {
        tw_manager *own = NULL;

        assert_int_equal(tw_manager_new(&own, NULL), 0);
        tw_manager_free(own);
    }
    return NULL;
}

static void threads_may_make_managers_together_with_no_standard_input(void)
{
    pthread_t other;

    /* The C library reads some files once, when threads first use its heap. Let it do that now. */
    start_workers(16);
    free_manager();

    closed = 1U << STDIN_FILENO;
    close_streams();
    assert_int_equal(pthread_create(&other, NULL, make_managers, NULL), 0);
    make_managers(NULL);
    pthread_join(other, NULL);
    assert_still_closed();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        process_test(workers_take_no_standard_stream),
        process_test(nothing_attached_takes_a_standard_stream),
        process_test(a_forked_child_is_given_no_standard_stream),
        process_test(threads_may_make_managers_together_with_no_standard_input),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
