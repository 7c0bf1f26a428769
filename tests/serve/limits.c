/* More clients than there is room for. */
#include "client.h"

#include <poll.h>

static void out_of_descriptors_it_pauses_and_resumes(void **state)
{
    server echo = {.process = {.resource = RLIMIT_NOFILE, .limit = {32, 32}}};
    int clients[64];

    server_start(&echo, "--idle 800ms");
    for (size_t i = 0; i < ARRAY_LENGTH(clients); i++)
        clients[i] = client_connect(&echo);
    assert_echoes(clients[0]);
    assert_does_not_spin(&echo);

    const int latecomer = client_connect(&echo);

    assert_echoes(latecomer);
    await_close(clients[0]);
    server_stop(&echo);
    assert_int_equal(server_total(&echo, "accepted"), 65);
    assert_at_least(server_total(&echo, "closed idle"), 33);
}

static void it_raises_its_own_descriptor_limit(void **state)
{
    server echo = {.process = {.resource = RLIMIT_NOFILE, .limit = {32, 256}}};

    server_start(&echo, "--idle none");
    for (int i = 0; i < 64; i++)
        assert_echoes(client_connect(&echo));
    server_stop(&echo);
}

static void too_few_descriptors_for_the_workers_is_an_error(void **state)
{
    program child = {.resource = RLIMIT_NOFILE, .limit = {32, 32}};

    assert_int_equal(program_run(&child, "serve --listen 127.0.0.1:0 --workers 16"), 1);
    assert_string_equal(child.out, "");
    assert_contains(child.err, "Too many open files");
}

static void max_connections_holds_over_all_workers(void **state)
{
    enum { PLACES = 3, CLIENTS = 12 };
    struct pollfd waiting[CLIENTS];
    int admitted[PLACES];
    server echo = {0};

    server_start(&echo, "--idle none --workers 4 --max-connections 3");
    for (size_t i = 0; i < PLACES; i++) {
        admitted[i] = client_connect(&echo);
        assert_echoes(admitted[i]);
    }
    for (size_t i = 0; i < CLIENTS; i++) {
        waiting[i] = (struct pollfd){.fd = client_connect(&echo), .events = POLLIN};
        send_pattern(waiting[i].fd, 0, 10);
    }
    assert_does_not_spin(&echo);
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
    server_stop(&echo);
}

static void a_signal_ends_a_server_that_has_paused(void **state)
{
    server echo = {0};

    server_start(&echo, "--idle none --max-connections 1");
    assert_echoes(client_connect(&echo));

    const int waiting = client_connect(&echo);

    assert_false(readable_within(waiting, TW_MS(100)));
    server_stop(&echo);
    await_close(waiting);
    assert_int_equal(server_total(&echo, "accepted"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(out_of_descriptors_it_pauses_and_resumes),
        cmocka_unit_test(it_raises_its_own_descriptor_limit),
        cmocka_unit_test(too_few_descriptors_for_the_workers_is_an_error),
        cmocka_unit_test(max_connections_holds_over_all_workers),
        cmocka_unit_test(a_signal_ends_a_server_that_has_paused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
