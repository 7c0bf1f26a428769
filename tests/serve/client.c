#include "client.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

enum { CHUNK = 32 * 1024 };

void server_start(server *echo, const char *flags)
{
    const char *const line = echo->process.out;
    char arguments[256];

    snprintf(arguments, sizeof arguments, "serve --listen 127.0.0.1:0 %s", flags);
    program_start(&echo->process, arguments);
    program_await_line(&echo->process);
    if (sscanf(line, "listening on [%63[^]]]:%7[0-9]", echo->host, echo->port) != 2)
        assert_int_equal(sscanf(line, "listening on %63[^:]:%7[0-9]", echo->host, echo->port), 2);
}

void server_stop(server *echo)
{
    kill(echo->process.pid, SIGTERM);

    const int status = program_finish(&echo->process);

    assert_string_equal(echo->process.err, "");
    assert_int_equal(status, 0);
}

void server_freeze(const server *echo)
{
    kill(echo->process.pid, SIGSTOP);
    assert_int_equal(waitpid(echo->process.pid, NULL, WUNTRACED), echo->process.pid);
}

uint64_t server_total(const server *echo, const char *label)
{
    return program_figure(&echo->process, label);
}

void assert_does_not_spin(const server *echo)
{
    clockid_t cpu = 0;

    assert_int_equal(clock_getcpuclockid(echo->process.pid, &cpu), 0);

    const tw_ns before = read_clock(cpu);

    sleep_for(TW_MS(300));
    assert_at_most(read_clock(cpu) - before, TW_MS(30));
}

int client_connect(const server *echo)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    const int buffer_size = 16 * 1024;
    struct addrinfo *address = NULL;

    assert_int_equal(getaddrinfo(echo->host, echo->port, &hints, &address), 0);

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
    /* Far more than the kernel's buffers hold. */
    const size_t too_much = (size_t)256 << 20;
    size_t total = 0;

    do {
        total += send_pattern(fd, total, too_much - total);
        assert_true(total < too_much);
    } while (errno == EAGAIN && ready_within(fd, POLLOUT, TW_MS(150)));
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
