/* The server ends a connection while some of the echo is still on its way. */
#include "client.h"

#include <errno.h>
#include <stdio.h>

static const struct ending {
    const char *flags;
    int signal; /* 0 is none */
    const char *total;
} endings[] = {
    {"--idle 500ms", 0, "closed idle"},
    {"--idle none --lifetime 500ms", 0, "closed at lifetime"},
    {"--idle none --workers 2", SIGTERM, "closed at exit"},
    {"--idle none", SIGINT, "closed at exit"},
};

/* Returns a client that has read nothing, and whose connection the server is about to end. */
static int begin_ending(const struct ending *ending)
{
    server_start(ending->flags);

    const int fd = client_connect();

    send_until_blocked(fd);
    assert_true(readable_within(fd, PATIENCE));
    kill(server.process.pid, ending->signal);
    return fd;
}

TEST(all_that_counts_as_echoed_arrives_though_the_client_sends_more)
{
    for (size_t i = 0; i < ARRAY_LENGTH(endings); i++) {
        const int fd = begin_ending(&endings[i]);
        char bytes[4096];
        size_t received = 0;
        ssize_t got = 0;

        sleep_for(TW_MS(700));
        send_pattern(fd, 0, 1);
        while ((got = recv(fd, bytes, sizeof bytes, 0)) > 0)
            received += (size_t)got;
        assert_int_equal(got, 0);
        server_stop();
        assert_int_equal(server_total("bytes echoed"), received);
        assert_int_equal(server_total(endings[i].total), 1);
    }
}

/* The signal comes during the linger, and must neither cut it short nor count it again. */
TEST(a_client_that_only_sends_is_dropped_after_two_seconds)
{
    const tw_ns began = real_now();
    const int fd = begin_ending(&endings[1]);

    sleep_for(TW_SEC(1));
    kill(server.process.pid, SIGTERM);
    while (send_pattern(fd, 0, 1) == 1 || errno == EAGAIN) {
        assert_at_most(real_now() - began, PATIENCE);
        sleep_for(TW_MS(10));
    }
    assert_at_least(real_now() - began, TW_MS(500) + TW_SEC(2));
    server_stop();
    assert_int_equal(server_total("closed at lifetime"), 1);
    assert_int_equal(server_total("closed at exit"), 0);
}

TEST(a_server_that_lingers_at_exit_sleeps_and_gives_up_its_port)
{
    const int fd = begin_ending(&endings[2]);
    program successor = {0};
    char arguments[64];

    assert_does_not_spin();
    snprintf(arguments, sizeof arguments, "serve --listen 127.0.0.1:%s", server.port);
    program_start(&successor, arguments);
    program_await_line(&successor);
    kill(successor.pid, SIGTERM);
    assert_int_equal(program_finish(&successor), 0);
    client_reset(fd);
    server_stop();
}
