/* The acceptor by itself, so that what one turn of it does can be counted. */
#include "serve/acceptor.h"
#include "serve/listen.h"

#include "support/test.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

static connection_places places = {.most = UINT64_MAX};
static echo_acceptor acceptor;
static struct sockaddr_in address;
static unsigned accepted;

static void open_acceptor(void)
{
    socklen_t size = sizeof address;

    address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    acceptor = (echo_acceptor){.fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0),
                               .epoll_fd = epoll_create1(0),
                               .places = &places};
    assert_int_equal(bind(acceptor.fd, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(acceptor.fd, LISTEN_BACKLOG), 0);
    assert_int_equal(getsockname(acceptor.fd, (struct sockaddr *)&address, &size), 0);
    assert_int_equal(tw_queue_new(&acceptor.queue, NULL), 0);
    assert_int_equal(acceptor_start(&acceptor), 0);
}

/* A client that has hung up still waits to be accepted. */
static void add_client(void)
{
    const int fd = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(connect(fd, (const struct sockaddr *)&address, sizeof address), 0);
    close(fd);
    assert_int_equal(poll(&(struct pollfd){.fd = acceptor.fd, .events = POLLIN}, 1, -1), 1);
}

static void replace_client(int fd, void *context)
{
    accepted++;
    acceptor_release(&acceptor, fd);
    add_client();
}

TEST(a_turn_takes_a_whole_backlog_from_an_endless_flood_and_no_more)
{
    open_acceptor();
    add_client();
    acceptor_ready(&acceptor, replace_client, NULL);
    assert_int_equal(accepted, LISTEN_BACKLOG);
    tw_queue_free(acceptor.queue);
}
