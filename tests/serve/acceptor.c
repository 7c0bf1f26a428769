/* The acceptor by itself, so that what one turn of it does can be counted. */
#include "serve/acceptor.h"
#include "serve/listen.h"

#include "support/test.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    echo_acceptor acceptor;
    connection_places places;
    struct sockaddr_in address;
    unsigned accepted;
} fixture;

static int set_up(void **state)
{
    static fixture self;
    struct sockaddr *const address = (struct sockaddr *)&self.address;
    socklen_t size = sizeof self.address;

    self = (fixture){
        .acceptor = {.fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0),
                     .epoll_fd = epoll_create1(0),
                     .places = &self.places},
        .places.most = UINT64_MAX,
        .address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}},
    };
    assert_int_equal(bind(self.acceptor.fd, address, size), 0);
    assert_int_equal(listen(self.acceptor.fd, LISTEN_BACKLOG), 0);
    assert_int_equal(getsockname(self.acceptor.fd, address, &size), 0);
    assert_int_equal(tw_queue_new(&self.acceptor.queue, NULL), 0);
    assert_int_equal(acceptor_start(&self.acceptor), 0);
    *state = &self;
    return 0;
}

static int tear_down(void **state)
{
    fixture *const self = *state;

    acceptor_stop(&self->acceptor);
    tw_queue_free(self->acceptor.queue);
    close(self->acceptor.epoll_fd);
    close(self->acceptor.fd);
    return 0;
}

/* A client that has hung up still waits to be accepted. */
static void add_client(const fixture *self)
{
    const int fd = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(connect(fd, (const struct sockaddr *)&self->address, sizeof self->address), 0);
    close(fd);
    assert_int_equal(poll(&(struct pollfd){.fd = self->acceptor.fd, .events = POLLIN}, 1, -1), 1);
}

static void count_client(int fd, void *context)
{
    fixture *const self = context;

    self->accepted++;
    acceptor_release(&self->acceptor, fd);
}

static void one_turn_takes_in_all_who_wait(void **state)
{
    enum { CLIENTS = 120 }; /* older kernels hold a backlog to 128 */
    fixture *const self = *state;

    for (int i = 0; i < CLIENTS; i++)
        add_client(self);
    acceptor_ready(&self->acceptor, count_client, self);
    assert_int_equal(self->accepted, CLIENTS);
}

static void replace_client(int fd, void *context)
{
    count_client(fd, context);
    add_client(context);
}

static void an_endless_flood_does_not_make_an_endless_turn(void **state)
{
    fixture *const self = *state;

    add_client(self);
    acceptor_ready(&self->acceptor, replace_client, self);
    assert_int_equal(self->accepted, LISTEN_BACKLOG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(one_turn_takes_in_all_who_wait, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_endless_flood_does_not_make_an_endless_turn, set_up,
                                        tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
