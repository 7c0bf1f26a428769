/*
 * Other threads start and cancel timers that fire on an epoll loop, which watches the manager's
 * descriptor. It needs no libuv.
 */
#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <tickwheel/manager.h>

#include "demo_pool.h"

#define BATCH 64

/* Returns when a shutdown has ended. */
static void run_loop(tw_manager *manager, int epoll)
{
    int result = 0;

    while (result != -ESHUTDOWN) {
        struct epoll_event events[BATCH];
        const int count = epoll_wait(epoll, events, BATCH, -1);
        bool timers_ready = false;

        if (count < 0 && errno != EINTR)
            err(1, "epoll_wait");

        /* A server would serve its sockets' events here too. */
        for (int i = 0; i < count; i++)
            timers_ready |= events[i].data.ptr == manager;

        /* After the batch, not inside it: a timer may free what a later event points to. */
        if (timers_ready)
            result = tw_manager_run(manager);
    }
}

int main(void)
{
    const int epoll = epoll_create1(EPOLL_CLOEXEC);
    tw_manager *manager;

    check(tw_manager_new_polled(&manager, NULL), "make the manager");

    const int fd = tw_manager_fd(manager);
    struct epoll_event interest = {.events = EPOLLIN, .data.ptr = manager};

    check(fd, "get the manager's descriptor");
    if (epoll < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &interest) != 0)
        err(1, "cannot watch the manager");

    start_pool(manager);
    run_loop(manager, epoll);

    close(epoll);
    join_pool(); /* no other thread may use a manager that is being freed */
    tw_manager_free(manager);
    return 0;
}
