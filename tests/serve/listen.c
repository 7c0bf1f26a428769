/* Addresses, ports and workers. */
#include "client.h"

#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

static void assert_serves(const char *flags, const char *announcement)
{
    server_start(flags);
    assert_contains(server.process.out, announcement);
    for (int i = 0; i < 16; i++)
        assert_echoes(client_connect());
    server_stop();
    assert_int_equal(server_total("accepted"), 16);
}

TEST(it_needs_no_standard_input_or_error)
{
    server_start_as((program){.closed = {true, false, true}}, "--idle 300ms --workers 2");
    await_close(client_connect());
    server_stop();
    assert_int_equal(server_total("closed idle"), 1);
}

TEST(a_name_is_resolved_and_the_workers_share_its_port)
{
    assert_serves("--listen localhost:0 --workers 4", "listening on ");
}

TEST(it_serves_on_ipv6)
{
    const struct sockaddr_in6 loopback = {.sin6_family = AF_INET6,
                                          .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    const int probe = socket(AF_INET6, SOCK_STREAM, 0);

    if (probe < 0 || bind(probe, (const struct sockaddr *)&loopback, sizeof loopback) != 0)
        skip();
    close(probe);
    assert_serves("--listen [::1]:0 --workers 2", "listening on [::1]:");
}

/* Its workers share their port, but must not share it with another server's. */
TEST(a_port_in_use_is_an_error)
{
    program second = {0};
    char arguments[64];

    server_start("--workers 2");
    snprintf(arguments, sizeof arguments, "serve --workers 2 --listen 127.0.0.1:%s", server.port);
    assert_int_equal(program_run(&second, arguments), 1);
    assert_string_equal(second.out, "");
    assert_contains(second.err, "in use");
    assert_echoes(client_connect());
    server_stop();
}

TEST(a_restart_can_take_the_same_port_at_once)
{
    char flags[64];

    /* The side that closes first is the one left in TIME_WAIT. */
    server_start("--idle 10ms --workers 2");
    await_close(client_connect());
    server_stop();
    snprintf(flags, sizeof flags, "--workers 2 --listen 127.0.0.1:%s", server.port);
    assert_serves(flags, strstr(flags, "127.0.0.1:"));
}
