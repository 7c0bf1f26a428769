#include "client.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

enum { CHUNK = 32 * 1024 };

test_server server;

void server_start_as(program process, const char *flags)
{
    const char *const line = server.process.out;
    char arguments[256];

    server.process = process;
    snprintf(arguments, sizeof arguments, "serve --listen 127.0.0.1:0 %s", flags);
    program_start(&server.process, arguments);
    program_await_line(&server.process);
    if (sscanf(line, "listening on [%63[^]]]:%7[0-9]", server.host, server.port) != 2)
        assert_int_equal(sscanf(line, "listening on %63[^:]:%7[0-9]", server.host, server.port), 2);
}

void server_start(const char *flags)
{
    server_start_as((program){0}, flags);
}

void server_stop(void)
{
    kill(server.process.pid, SIGTERM);

    const int status = program_finish(&server.process);

    assert_string_equal(server.process.err, "");
    assert_int_equal(status, 0);
}

void server_freeze(void)
{
    kill(server.process.pid, SIGSTOP);
    assert_int_equal(waitpid(server.process.pid, NULL, WUNTRACED), server.process.pid);
}

uint64_t server_total(const char *label)
{
    return program_figure(&server.process, label);
}

void assert_does_not_spin(void)
{
    clockid_t cpu = 0;

    assert_int_equal(clock_getcpuclockid(server.process.pid, &cpu), 0);

    const tw_ns before = read_clock(cpu);

    sleep_for(TW_MS(300));
    assert_at_most(read_clock(cpu) - before, TW_MS(30));
}

int client_connect(void)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    const int buffer_size = 16 * 1024;
    struct addrinfo *address = NULL;

    assert_int_equal(getaddrinfo(server.host, server.port, &hints, &address), 0);

    const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &buffer_size, sizeof buffer_size), 0);
    assert_int_equal(connect(fd, address->ai_addr, address->ai_addrlen), 0);
    freeaddrinfo(address);
    return fd;
}

void client_reset(int fd)
{
    const struct linger none = {.l_onoff = 1, .l_linger = 0};

    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_LINGER, &none, sizeof none), 0);
    close(fd);
}

/* A prime period, so that a lost or repeated buffer cannot go unnoticed. */
static const unsigned char *pattern_at(size_t offset)
{
    enum { PERIOD = 251 };
    static unsigned char pattern[CHUNK + PERIOD];

    if (pattern[1] == 0) {
        for (size_t i = 0; i < sizeof pattern; i++)
            pattern[i] = (unsigned char)(i % PERIOD);
    }
    return pattern + offset % PERIOD;
}

size_t send_pattern(int fd, size_t offset, size_t length)
{
    size_t total = 0;

    while (total < length) {
        const size_t size = length - total < CHUNK ? length - total : CHUNK;
        const ssize_t sent =
            send(fd, pattern_at(offset + total), size, MSG_DONTWAIT | MSG_NOSIGNAL);

        if (sent < 0)
            break;
        total += (size_t)sent;
    }
    return total;
}

static bool ready_within(int fd, short events, tw_ns timeout)
{
    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, (int)(timeout / TW_MS(1))) == 1;
}

bool readable_within(int fd, tw_ns timeout)
{
    return ready_within(fd, POLLIN, timeout);
}

size_t send_until_blocked(int fd)
{
    size_t total = 0;

    do {
        total += send_pattern(fd, total, BEYOND_ALL_BUFFERS - total);
    } while (total < BEYOND_ALL_BUFFERS && errno == EAGAIN &&
             ready_within(fd, POLLOUT, TW_MS(150)));
    return total;
}

void expect_pattern(int fd, size_t offset, size_t length)
{
    unsigned char bytes[CHUNK];

    for (const size_t end = offset + length; offset < end;) {
        assert_true(readable_within(fd, PATIENCE));

        const ssize_t got = recv(fd, bytes, end - offset < CHUNK ? end - offset : CHUNK, 0);

        if (got <= 0)
            fail_msg("dropped at byte %zu", offset);
        assert_int_equal(memcmp(bytes, pattern_at(offset), (size_t)got), 0);
        offset += (size_t)got;
    }
}

void assert_echoes(int fd)
{
    assert_int_equal(send_pattern(fd, 0, 10), 10);
    expect_pattern(fd, 0, 10);
}

tw_ns await_close(int fd)
{
    char byte = 0;

    assert_true(readable_within(fd, PATIENCE));

    const ssize_t got = recv(fd, &byte, 1, 0);

    assert_true(got == 0 || (got < 0 && errno == ECONNRESET));
    close(fd);
    return real_now();
}
