/* The ways in which a timeout and I/O can meet on one connection. */
#include "client.h"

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

TEST(a_silent_client_is_closed_at_the_idle_limit)
{
    server_start("--idle 200ms --lifetime 1h");

    const tw_ns began = real_now();

    assert_at_least(await_close(client_connect()) - began, TW_MS(200));
    server_stop();
    assert_int_equal(server_total("closed idle"), 1);
}

TEST(the_idle_limit_counts_once_from_the_last_echo)
{
    server_start("--idle 800ms");

    const int fd = client_connect();

    assert_true(drip_until(fd, real_now() + TW_SEC(1)));

    const tw_ns last = real_now();

    /* Twice the limit would mean that the echo's own bytes had passed for a slow reader's. */
    assert_echoes(fd);
    assert_in_range(await_close(fd) - last, TW_MS(800), TW_MS(1599));
    server_stop();
}

TEST(the_lifetime_ends_a_client_that_drips_bytes)
{
    server_start("--idle 1m --lifetime 300ms");

    const tw_ns began = real_now();

    assert_false(drip_until(client_connect(), began + PATIENCE));
    assert_at_least(real_now() - began, TW_MS(300));
    server_stop();
    assert_int_equal(server_total("closed at lifetime"), 1);
}

TEST(a_slow_steady_reader_is_not_idle)
{
    enum { TOTAL = 1 << 20, PORTION = 32 << 10 };
    size_t sent = 0;

    server_start("--idle 500ms");

    const int fd = client_connect();

    for (size_t received = 0; received < TOTAL; received += PORTION) {
        sent += send_pattern(fd, sent, TOTAL - sent);
        sleep_for(TW_MS(100));
        expect_pattern(fd, received, PORTION);
    }

    /* The kernel would have delivered those bytes after a close too. */
    assert_echoes(fd);
    await_close(fd);
    server_stop();
    assert_int_equal(server_total("closed idle"), 1);
}

/* More than one batch of events holds, so that some timers run before their connection's event. */
enum { MANY = 400 };

static void connect_many_and_freeze(int clients[MANY], const char *flags)
{
    server_start(flags);
    for (size_t i = 0; i < MANY; i++)
        clients[i] = client_connect();
    assert_echoes(clients[MANY - 1]);
    server_freeze();
}

TEST(input_that_waits_when_the_timer_is_due_counts)
{
    int clients[MANY];

    connect_many_and_freeze(clients, "--idle 1s");
    for (size_t i = 0; i < MANY; i++)
        send_pattern(clients[i], 0, 10);
    sleep_for(TW_MS(1010));
    kill(server.process.pid, SIGCONT);

    for (size_t i = 0; i < MANY; i++) {
        expect_pattern(clients[i], 0, 10);
        close(clients[i]);
    }
    server_stop();
    assert_int_equal(server_total("closed idle"), 0);
}

TEST(a_hang_up_that_meets_its_timer_closes_once)
{
    int clients[MANY];

    connect_many_and_freeze(clients, "--idle 500ms");
    for (size_t i = 0; i < MANY; i += 2) {
        close(clients[i]);
        client_reset(clients[i + 1]);
    }
    sleep_for(TW_MS(510));
    kill(server.process.pid, SIGCONT);

    await_close(client_connect());
    server_stop();
    assert_int_equal(server_total("closed by client") + server_total("closed on error") +
                         server_total("closed idle"),
                     MANY + 1);
}
