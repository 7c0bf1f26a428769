/* Blocking clients: on loopback, a connect or a small send returns at once. */
#include "idle.h"

#include <err.h>
#include <netinet/in.h>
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

int client_connect(const server_process *server)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons(server->port),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || !bind_next_loopback_address(fd) ||
        connect(fd, (const struct sockaddr *)&address, sizeof address) != 0)
        err(EXIT_FAILURE, "cannot connect to the server");
    return fd;
}

void client_echo(int fd)
{
    char message[MESSAGE_SIZE] = {0};

    if (send(fd, message, sizeof message, MSG_NOSIGNAL) != MESSAGE_SIZE ||
        recv(fd, message, sizeof message, MSG_WAITALL) != MESSAGE_SIZE)
        errx(EXIT_FAILURE, "the server dropped a connection that was in use");
}
