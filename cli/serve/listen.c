#include "listen.h"

#include "text.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static bool enable(int fd, int level, int option)
{
    const int on = 1;

    return setsockopt(fd, level, option, &on, sizeof on) == 0;
}

/*
 * Returns the socket or a negative errno. With SO_REUSEPORT, a second server would bind without
 * an error and take half the clients, so the first listener sets it only once the port is its own.
 * Accepted sockets inherit TCP_NODELAY.
 */
static int open_listener(const struct sockaddr *address, socklen_t size, bool first)
{
    const int fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -errno;
    if (enable(fd, SOL_SOCKET, SO_REUSEADDR) && enable(fd, IPPROTO_TCP, TCP_NODELAY) &&
        (first || enable(fd, SOL_SOCKET, SO_REUSEPORT)) && bind(fd, address, size) == 0 &&
        listen(fd, LISTEN_BACKLOG) == 0 && enable(fd, SOL_SOCKET, SO_REUSEPORT))
        return fd;

    const int error = errno;

    close(fd);
    return -error;
}

/* A name may begin with an address that this machine lacks, as "localhost" does with ::1. */
static int open_first_usable(const struct addrinfo *choices)
{
    int fd = -EADDRNOTAVAIL;

    for (; choices != NULL && (fd == -EADDRNOTAVAIL || fd == -EAFNOSUPPORT);
         choices = choices->ai_next)
        fd = open_listener(choices->ai_addr, choices->ai_addrlen, true);
    return fd;
}

int listen_first(const host_and_port *address)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *choices = NULL;
    char port[sizeof "65535"];

    snprintf(port, sizeof port, "%u", (unsigned)address->port);

    const int error = getaddrinfo(address->host, port, &hints, &choices);

    if (error != 0) {
        complain("cannot resolve '%s': %s", address->host, gai_strerror(error));
        return -1;
    }

    const int fd = open_first_usable(choices);

    freeaddrinfo(choices);
    if (fd < 0)
        complain("cannot listen on port %s of %s: %s", port, address->host, strerror(-fd));
    return fd < 0 ? -1 : fd;
}

/* The address comes from the socket, since the port asked for may have been 0. */
int listen_beside(int first)
{
    struct sockaddr_storage storage = {0};
    struct sockaddr *const address = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    const int fd =
        getsockname(first, address, &size) == 0 ? open_listener(address, size, false) : -errno;

    if (fd < 0)
        complain("cannot open a listener for each worker: %s", strerror(-fd));
    return fd < 0 ? -1 : fd;
}

bool announce_listener(int fd)
{
    struct sockaddr_storage storage = {0};
    struct sockaddr *const address = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];

    if (getsockname(fd, address, &size) != 0 ||
        getnameinfo(address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        complain("cannot tell the listener's address");
        return false;
    }
    if (address->sa_family == AF_INET6)
        printf("listening on [%s]:%s\n", host, port);
    else
        printf("listening on %s:%s\n", host, port);
    return flush_output();
}
