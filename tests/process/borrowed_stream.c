/*
 * With standard input closed, a new timerfd has its number until the library has moved it. A loop
 * that another thread makes just then must not be given that number. Two of the system's calls are
 * replaced here, to hold each thread at the worst moment.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "guests.h"

static pthread_t maker;
static atomic_uint timerfds;
static atomic_uint attached;
static atomic_bool racing;

static void *make_manager(void *unused)
{
    start_workers(1);
    return NULL;
}

int timerfd_create(clockid_t clock_id, int flags)
{
    int (*real)(clockid_t, int) = NULL;

    *(void **)&real = dlsym(RTLD_NEXT, "timerfd_create");

    const int fd = real(clock_id, flags);

    if (racing && timerfds++ == 0) {
        assert_int_equal(fd, STDIN_FILENO);
        assert_int_equal(pthread_create(&maker, NULL, make_manager, NULL), 0);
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

static void a_manager_made_during_an_attach_takes_no_standard_stream(void)
{
    open_loop();
    close(STDIN_FILENO);
    racing = true;
    attach_queue();
    attached++;
    assert_int_not_equal(timerfds, 0);
    assert_int_equal(pthread_join(maker, NULL), 0);
    assert_int_equal(fcntl(STDIN_FILENO, F_GETFD), -1);

    free_manager();
    free_queue();
    finish_loop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        process_test(a_manager_made_during_an_attach_takes_no_standard_stream),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
