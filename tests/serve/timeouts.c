/* The ways in which a timeout and I/O can meet on one connection. */
#include "client.h"

#include <poll.h>

/* Sends a byte every 50 ms until the time `end`. Returns false if the server hangs up first. */
static bool drip_until(int fd, tw_ns end)
{
    char byte = 0;

    while (real_now() < end) {
        if (send_pattern(fd, 0, 1) != 1 || recv(fd, &byte, 1, 0) != 1)
            return false;
        sleep_for(TW_MS(50));
    }
    return true;
}

static void a_silent_client_is_closed_at_the_idle_limit(void **state)
{
    server echo = {0};

    server_start(&echo, "--idle 200ms --lifetime 1h");

    const tw_ns began = real_now();

    assert_at_least(await_close(client_connect(&echo)) - began, TW_MS(200));
    server_stop(&echo);
    assert_int_equal(server_total(&echo, "closed idle"), 1);
}

static void the_idle_limit_counts_once_from_the_last_echo(void **state)
{
    server echo = {0};

    server_start(&echo, "--idle 800ms");

    const int fd = client_connect(&echo);

    assert_true(drip_until(fd, real_now() + TW_SEC(1)));

    const tw_ns last = real_now();

    /* Twice the limit would mean that the echo's own bytes had passed for a slow reader's. */
    assert_echoes(fd);
    assert_in_range(await_close(fd) - last, TW_MS(800), TW_MS(1599));
    server_stop(&echo);
}

static void the_lifetime_ends_a_client_that_drips_bytes(void **state)
{
    server echo = {0};

    server_start(&echo, "--idle 1m --lifetime 300ms");

    const tw_ns began = real_now();

    assert_false(drip_until(client_connect(&echo), began + PATIENCE));
    assert_at_least(real_now() - began, TW_MS(300));
    server_stop(&echo);
    assert_int_equal(server_total(&echo, "closed at lifetime"), 1);
}

/* With `flags` for a limit that is soon reached, and the total that should count it. */
static void assert_stuck_client_is_dropped(const char *flags, const char *total)
{
    server echo = {0};

    server_start(&echo, flags);

    const int fd = client_connect(&echo);

    send_until_blocked(fd);
    assert_int_equal(poll(&(struct pollfd){.fd = fd}, 1, PATIENCE / TW_MS(1)), 1);
    server_stop(&echo);
    assert_int_equal(server_total(&echo, total), 1);
}

static void either_limit_ends_a_client_with_unsent_bytes(void **state)
{
    assert_stuck_client_is_dropped("--idle 400ms", "closed idle");
    assert_stuck_client_is_dropped("--idle none --lifetime 400ms", "closed at lifetime");
}

static void a_slow_steady_reader_is_not_idle(void **state)
{
    enum { TOTAL = 1 << 20, PORTION = 32 << 10 };
    server echo = {0};
    size_t sent = 0;

    server_start(&echo, "--idle 500ms");

    const int fd = client_connect(&echo);

    for (size_t received = 0; received < TOTAL; received += PORTION) {
        sent += send_pattern(fd, sent, TOTAL - sent);
        sleep_for(TW_MS(100));
        expect_pattern(fd, received, PORTION);
    }

    /* The kernel would have delivered those bytes after a close too. */
    assert_echoes(fd);
    await_close(fd);
    server_stop(&echo);
    assert_int_equal(server_total(&echo, "closed idle"), 1);
}

/* There are more clients than one batch of events holds, so some timers run before their event. */
static void input_that_waits_when_the_timer_is_due_counts(void **state)
{
    server echo = {0};
    int clients[400];

    server_start(&echo, "--idle 1s");
    for (size_t i = 0; i < ARRAY_LENGTH(clients); i++)
        clients[i] = client_connect(&echo);
    assert_echoes(clients[ARRAY_LENGTH(clients) - 1]);

    server_freeze(&echo);
    for (size_t i = 0; i < ARRAY_LENGTH(clients); i++)
        send_pattern(clients[i], 0, 10);
    sleep_for(TW_MS(1010));
    kill(echo.process.pid, SIGCONT);

    for (size_t i = 0; i < ARRAY_LENGTH(clients); i++) {
        expect_pattern(clients[i], 0, 10);
        close(clients[i]);
    }
    server_stop(&echo);
    assert_int_equal(server_total(&echo, "closed idle"), 0);
}

static void a_hang_up_that_meets_its_timer_closes_once(void **state)
{
    server echo = {0};
    int clients[400];

    server_start(&echo, "--idle 500ms");
    for (size_t i = 0; i < ARRAY_LENGTH(clients); i++)
        clients[i] = client_connect(&echo);
    assert_echoes(clients[ARRAY_LENGTH(clients) - 1]);

    server_freeze(&echo);
    for (size_t i = 0; i < ARRAY_LENGTH(clients); i += 2) {
        close(clients[i]);
        client_reset(clients[i + 1]);
    }
    sleep_for(TW_MS(510));
    kill(echo.process.pid, SIGCONT);

    await_close(client_connect(&echo));
    server_stop(&echo);
    assert_int_equal(server_total(&echo, "closed by client") +
                         server_total(&echo, "closed on error") +
                         server_total(&echo, "closed idle"),
                     ARRAY_LENGTH(clients) + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_silent_client_is_closed_at_the_idle_limit),
        cmocka_unit_test(the_idle_limit_counts_once_from_the_last_echo),
        cmocka_unit_test(the_lifetime_ends_a_client_that_drips_bytes),
        cmocka_unit_test(either_limit_ends_a_client_with_unsent_bytes),
        cmocka_unit_test(a_slow_steady_reader_is_not_idle),
        cmocka_unit_test(input_that_waits_when_the_timer_is_due_counts),
        cmocka_unit_test(a_hang_up_that_meets_its_timer_closes_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
