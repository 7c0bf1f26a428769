/* Bytes in and out: back-pressure, half-close, and clients that vanish. */
#include "client.h"

static void a_client_that_does_not_read_stops_being_read_from(void **state)
{
    server echo = {0};

    server_start(&echo, "--idle 1m");

    const int stuck = client_connect(&echo);
    const size_t sent = send_until_blocked(stuck);
    const int other = client_connect(&echo);

    assert_echoes(other);
    assert_does_not_spin(&echo);
    expect_pattern(stuck, 0, sent);
    assert_echoes(stuck);
    server_stop(&echo);
    assert_int_equal(server_total(&echo, "bytes echoed"), sent + 20);
}

static void every_byte_returns_after_a_half_close(void **state)
{
    server echo = {0};

    server_start(&echo, "--idle 1m");

    const int fd = client_connect(&echo);
    const size_t sent = send_until_blocked(fd);

    shutdown(fd, SHUT_WR);
    assert_does_not_spin(&echo);
    expect_pattern(fd, 0, sent);
    await_close(fd);
    server_stop(&echo);
    assert_int_equal(server_total(&echo, "closed by client"), 1);
}

static void a_reset_ends_that_connection_alone(void **state)
{
    server echo = {0};

    server_start(&echo, "--idle 1m --max-connections 3");

    const int bystander = client_connect(&echo);
    const int reading = client_connect(&echo);
    const int writing = client_connect(&echo);

    assert_echoes(reading);
    send_until_blocked(writing);
    client_reset(reading);
    client_reset(writing);

    /* These get in only when both have gone. */
    assert_echoes(client_connect(&echo));
    assert_echoes(client_connect(&echo));
    assert_echoes(bystander);
    server_stop(&echo);
    assert_int_equal(server_total(&echo, "closed on error"), 2);
}

static void writing_to_departed_clients_does_not_kill_the_server(void **state)
{
    server echo = {0};

    /* With one place, each client is served only once the one before has been dropped. */
    server_start(&echo, "--idle 1m --max-connections 1");
    for (int i = 0; i < 100; i++) {
        const int fd = client_connect(&echo);

        assert_at_least(send_pattern(fd, 0, 64 << 10), 1);
        close(fd);
    }
    assert_echoes(client_connect(&echo));
    server_stop(&echo);
    assert_int_equal(server_total(&echo, "accepted"), 101);
    assert_int_equal(server_total(&echo, "closed at exit"), 1);
}

/* An end of input and then a reset is what makes the very next send() a broken pipe. */
static void a_broken_pipe_ends_that_connection_alone(void **state)
{
    server echo = {0};

    server_start(&echo, "--idle 1m --max-connections 1");

    const int fd = client_connect(&echo);

    assert_echoes(fd);
    server_freeze(&echo);
    send_pattern(fd, 0, 10);
    shutdown(fd, SHUT_WR);
    client_reset(fd);
    kill(echo.process.pid, SIGCONT);
    assert_echoes(client_connect(&echo));
    server_stop(&echo);
    assert_int_equal(server_total(&echo, "closed on error"), 1);
}

static void either_signal_closes_everything_and_prints_totals(void **state)
{
    static const int signals[] = {SIGINT, SIGTERM};

    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++) {
        server echo = {0};

        server_start(&echo, "--idle none --workers 2");

        const int quiet = client_connect(&echo);
        const int stuck = client_connect(&echo);

        assert_echoes(quiet);
        assert_echoes(stuck);
        send_until_blocked(stuck);
        kill(echo.process.pid, signals[i]);
        await_close(quiet);
        assert_int_equal(program_finish(&echo.process), 0);
        assert_int_equal(server_total(&echo, "accepted"), 2);
        assert_int_equal(server_total(&echo, "closed at exit"), 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_that_does_not_read_stops_being_read_from),
        cmocka_unit_test(every_byte_returns_after_a_half_close),
        cmocka_unit_test(a_reset_ends_that_connection_alone),
        cmocka_unit_test(writing_to_departed_clients_does_not_kill_the_server),
        cmocka_unit_test(a_broken_pipe_ends_that_connection_alone),
        cmocka_unit_test(either_signal_closes_everything_and_prints_totals),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
