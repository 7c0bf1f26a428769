/* More clients than there is room for. */
#include "client.h"

#include <poll.h>

TEST(out_of_descriptors_it_pauses_and_resumes)
{
    int clients[64];

    server_start_as((program){.resource = RLIMIT_NOFILE, .limit = {32, 32}}, "--idle 800ms");
    for (size_t i = 0; i < ARRAY_LENGTH(clients); i++)
        clients[i] = client_connect();
    assert_echoes(clients[0]);
    assert_does_not_spin();

    const int latecomer = client_connect();

    assert_echoes(latecomer);
    await_close(clients[0]);
    server_stop();
    assert_int_equal(server_total("accepted"), 65);
    assert_at_least(server_total("closed idle"), 33);
}

TEST(it_raises_its_own_descriptor_limit)
{
    server_start_as((program){.resource = RLIMIT_NOFILE, .limit = {32, 256}}, "--idle none");
    for (int i = 0; i < 64; i++)
        assert_echoes(client_connect());
    server_stop();
}

TEST(too_few_descriptors_for_the_workers_is_an_error)
{
    program child = {.resource = RLIMIT_NOFILE, .limit = {32, 32}};

    assert_int_equal(program_run(&child, "serve --listen 127.0.0.1:0 --workers 16"), 1);
    assert_string_equal(child.out, "");
    assert_contains(child.err, "Too many open files");
}

TEST(max_connections_holds_over_all_workers)
{
    enum { PLACES = 3, CLIENTS = 12 };
    struct pollfd waiting[CLIENTS];
    int admitted[PLACES];

    server_start("--idle none --workers 4 --max-connections 3");
    for (size_t i = 0; i < PLACES; i++) {
        admitted[i] = client_connect();
        assert_echoes(admitted[i]);
    }
    for (size_t i = 0; i < CLIENTS; i++) {
        waiting[i] = (struct pollfd){.fd = client_connect(), .events = POLLIN};
        send_pattern(waiting[i].fd, 0, 10);
    }
    assert_does_not_spin();
    assert_int_equal(poll(waiting, CLIENTS, 0), 0);

    /* One free place has to go round them all, whichever worker each is waiting for. */
    close(admitted[0]);
    for (size_t served = 0; served < CLIENTS; served++) {
        struct pollfd *next = waiting;

        assert_int_equal(poll(waiting, CLIENTS, PATIENCE / TW_MS(1)), 1);
        while (next->revents == 0)
            next++;
        expect_pattern(next->fd, 0, 10);
        close(next->fd);
        next->fd = -1;
    }
    server_stop();
}

TEST(a_signal_ends_a_server_that_has_paused)
{
    server_start("--idle none --max-connections 1");
    assert_echoes(client_connect());

    const int waiting = client_connect();

    assert_false(readable_within(waiting, TW_MS(100)));
    server_stop();
    await_close(waiting);
    assert_int_equal(server_total("accepted"), 1);
}
