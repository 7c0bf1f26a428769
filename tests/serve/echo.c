/* Bytes in and out: back-pressure, half-close, and clients that vanish. */
#include "client.h"

TEST(a_client_that_does_not_read_stops_being_read_from)
{
    server_start("--idle 1m");

    const int stuck = client_connect();
    const size_t sent = send_until_blocked(stuck);
    const int other = client_connect();

    assert_true(sent < BEYOND_ALL_BUFFERS);
    assert_echoes(other);
    assert_does_not_spin();
    expect_pattern(stuck, 0, sent);
    assert_echoes(stuck);
    server_stop();
    assert_int_equal(server_total("bytes echoed"), sent + 20);
}

TEST(every_byte_returns_after_a_half_close)
{
    server_start("--idle 1m");

    const int fd = client_connect();
    const size_t sent = send_until_blocked(fd);

    shutdown(fd, SHUT_WR);
    assert_does_not_spin();
    expect_pattern(fd, 0, sent);
    await_close(fd);
    server_stop();
    assert_int_equal(server_total("closed by client"), 1);
}

TEST(a_reset_ends_that_connection_alone)
{
    server_start("--idle 1m --max-connections 3");

    const int bystander = client_connect();
    const int reading = client_connect();
    const int writing = client_connect();

    assert_echoes(reading);
    send_until_blocked(writing);
    client_reset(reading);
    client_reset(writing);

    /* These get in only when both have gone. */
    assert_echoes(client_connect());
    assert_echoes(client_connect());
    assert_echoes(bystander);
    server_stop();
    assert_int_equal(server_total("closed on error"), 2);
}

/* An end of input and then a reset is what makes the very next send() a broken pipe. */
TEST(a_broken_pipe_ends_that_connection_alone)
{
    server_start("--idle 1m --max-connections 1");

    const int fd = client_connect();

    assert_echoes(fd);
    server_freeze();
    send_pattern(fd, 0, 10);
    shutdown(fd, SHUT_WR);
    client_reset(fd);
    kill(server.process.pid, SIGCONT);
    assert_echoes(client_connect());
    server_stop();
    assert_int_equal(server_total("closed on error"), 1);
}
