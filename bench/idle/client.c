#include "idle.h"
#include "loopback.h"

#include <err.h>
#include <stdlib.h>
#include <sys/socket.h>

int client_connect(const server_process *server)
{
    return connect_on_loopback(server->port);
}

void client_echo(int fd)
{
    char message[MESSAGE_SIZE] = {0};

    if (send(fd, message, sizeof message, MSG_NOSIGNAL) != MESSAGE_SIZE ||
        recv(fd, message, sizeof message, MSG_WAITALL) != MESSAGE_SIZE)
        errx(EXIT_FAILURE, "the server dropped a connection that was in use");
}
