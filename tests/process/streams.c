/* A process whose standard streams are closed. libuv aborts when it closes a descriptor under 3. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "runner.h"

enum { STREAMS = 3, ALL_STREAMS = (1 << STREAMS) - 1 };

static unsigned closed = 1U << STDIN_FILENO; /* a bit for each stream */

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

/* libuv closes more on the way out, so _exit() would hide a mistake. */
static void exit_with_streams_closed(void)
{
    assert_still_closed();
    exit(0);
}

static void with_each_set_closed(void (*run)(void))
{
    for (closed = 1; closed <= ALL_STREAMS; closed++)
        in_child(run);
}

static void use_manager(void)
{
    if (driver == ATTACHED)
        assert_int_equal(uv_loop_fork(&loop), 0);
    close_streams();
    make_manager();
    start_task(TW_MS(1), count_call);
    drive_until(&expiries, 1);
    assert_still_closed();
    end_manager();
    exit_with_streams_closed();
}

TAGGED_TEST(a_manager_takes_no_standard_stream, ANY_DRIVER)
{
    with_each_set_closed(use_manager);
}

static void use_queue(void)
{
    open_loop();
    close_streams();

    const unsigned inheritable = count_inheritable();

    attach_queue();
    assert_int_equal(count_inheritable(), inheritable);
    tw_timer_start(queue, &timers[0], TW_MS(1), 0);
    run_until(&timer_calls, 1);
    assert_still_closed();
    free_queue();
    finish_loop();
}

TEST(a_queue_takes_no_standard_stream)
{
    with_each_set_closed(use_queue);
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
    make_manager();
    free_manager();
    in_child(fork_again);
}

TEST(a_forked_child_is_given_no_standard_stream)
{
    with_each_set_closed(fork_after_using_workers);
}

#ifdef HAS_TIMERFD
/*
 * With standard input closed, a new timerfd has its number until the library has moved it. A loop
 * that another thread makes just then must not be given that number. Two of the system's calls are
 * replaced here, to hold each thread at the worst moment.
 */
static pthread_t maker;
static atomic_uint timerfds;
static atomic_uint attached;
static atomic_bool racing;

static void *make_manager_aside(void *unused)
{
    make_manager();
    return NULL;
}

int timerfd_create(clockid_t clock_id, int flags)
{
    int (*real)(clockid_t, int) = NULL;

    *(void **)&real = dlsym(RTLD_NEXT, "timerfd_create");

    const int fd = real(clock_id, flags);

    if (racing && timerfds++ == 0) {
        assert_int_equal(fd, STDIN_FILENO);

        /* A child that is forked just now must not wait for this call to end. */
        in_child(attach_queue);
        maker = start_thread(make_manager_aside, NULL);
        sleep_for(A_WHILE);
    }
    return fd;
}

/* This opens a loop's first descriptor. */
int epoll_create1(int flags)
{
    int (*real)(int) = NULL;

    *(void **)&real = dlsym(RTLD_NEXT, "epoll_create1");
    if (racing)
        await_count(&attached, 1);
    return real(flags);
}

TEST(a_manager_made_during_an_attach_takes_no_standard_stream)
{
    open_loop();
    close_streams();
    racing = true;
    attach_queue();
    attached++;
    assert_int_not_equal(timerfds, 0);
    assert_int_equal(pthread_join(maker, NULL), 0);
    assert_still_closed();

    free_manager();
    free_queue();
    finish_loop();
}
#endif
