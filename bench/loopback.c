#include "loopback.h"

#include <err.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>

/* connect() becomes very slow once half of an address's ports are in use, so take turns. */
static bool bind_next_loopback_address(int fd)
{
    static uint32_t turn;
    const struct sockaddr_in source = {.sin_family = AF_INET,
                                       .sin_addr = {htonl(INADDR_LOOPBACK + turn++ % 64)}};
    const int on = 1;

    return setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &on, sizeof on) == 0 &&
           bind(fd, (const struct sockaddr *)&source, sizeof source) == 0;
}

int connect_on_loopback(uint16_t port)
{
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || !bind_next_loopback_address(fd) ||
        connect(fd, (const struct sockaddr *)&address, sizeof address) != 0)
        err(EXIT_FAILURE, "cannot connect to the server");
    return fd;
}
