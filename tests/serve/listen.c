/* Addresses, ports and workers. */
#include "client.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>

static void assert_serves(const char *flags, const char *announcement)
{
    server echo = {0};

    server_start(&echo, flags);
    assert_contains(echo.process.out, announcement);
    for (int i = 0; i < 16; i++)
        assert_echoes(client_connect(&echo));
    server_stop(&echo);
    assert_int_equal(server_total(&echo, "accepted"), 16);
}

static void several_workers_share_one_port(void **state)
{
    assert_serves("--workers 4", "listening on 127.0.0.1:");
}

static void it_needs_no_standard_input_or_error(void **state)
{
    server echo = {.process.closed = {true, false, true}};

    server_start(&echo, "--idle 300ms --workers 2");
    await_close(client_connect(&echo));
    server_stop(&echo);
    assert_int_equal(server_total(&echo, "closed idle"), 1);
}

static void a_name_is_resolved(void **state)
{
    assert_serves("--listen localhost:0", "listening on ");
}

static void it_serves_on_ipv6(void **state)
{
    const struct sockaddr_in6 loopback = {.sin6_family = AF_INET6,
                                          .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    const int probe = socket(AF_INET6, SOCK_STREAM, 0);

    if (probe < 0 || bind(probe, (const struct sockaddr *)&loopback, sizeof loopback) != 0)
        skip();
    close(probe);
    assert_serves("--listen [::1]:0 --workers 2", "listening on [::1]:");
}

static void assert_port_is_refused(unsigned long port)
{
    program second = {0};
    char arguments[64];

    snprintf(arguments, sizeof arguments, "serve --workers 2 --listen 127.0.0.1:%lu", port);
    assert_int_equal(program_run(&second, arguments), 1);
    assert_string_equal(second.out, "");
    assert_contains(second.err, "in use");
}

static void a_port_in_use_is_an_error(void **state)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int other = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    assert_int_equal(bind(other, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(other, 1), 0);
    assert_int_equal(getsockname(other, (struct sockaddr *)&address, &size), 0);
    assert_port_is_refused(ntohs(address.sin_port));
    close(other);
}

static void a_port_that_another_tickwheel_uses_is_an_error(void **state)
{
    server echo = {0};

    server_start(&echo, "--workers 2");
    assert_port_is_refused(strtoul(echo.port, NULL, 10));
    assert_echoes(client_connect(&echo));
    server_stop(&echo);
}

static void a_restart_can_take_the_same_port_at_once(void **state)
{
    server echo = {0};
    char flags[64];

    /* The side that closes first is the one left in TIME_WAIT. */
    server_start(&echo, "--idle 10ms --workers 2");
    await_close(client_connect(&echo));
    server_stop(&echo);
    snprintf(flags, sizeof flags, "--workers 2 --listen 127.0.0.1:%s", echo.port);
    assert_serves(flags, echo.port);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(several_workers_share_one_port),
        cmocka_unit_test(it_needs_no_standard_input_or_error),
        cmocka_unit_test(a_name_is_resolved),
        cmocka_unit_test(it_serves_on_ipv6),
        cmocka_unit_test(a_port_in_use_is_an_error),
        cmocka_unit_test(a_port_that_another_tickwheel_uses_is_an_error),
        cmocka_unit_test(a_restart_can_take_the_same_port_at_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
