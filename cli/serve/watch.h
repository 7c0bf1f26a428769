#ifndef TICKWHEEL_CLI_WATCH_H
#define TICKWHEEL_CLI_WATCH_H

#include <errno.h>
#include <stdint.h>
#include <sys/epoll.h>

/* epoll_ctl(), with `source` as what its events point to. Returns 0 or a negative errno. */
static inline int watch(int epoll_fd, int operation, int fd, uint32_t events, void *source)
{
    struct epoll_event event = {.events = events, .data.ptr = source};

    return epoll_ctl(epoll_fd, operation, fd, &event) == 0 ? 0 : -errno;
}

#endif
