/* A connected pair of sockets, which is the one kind of I/O that libuv can poll on every system. */
#ifndef TICKWHEEL_TESTS_SOCKETS_H
#define TICKWHEEL_TESTS_SOCKETS_H

#include <stdbool.h>

#include <uv.h>

#ifndef _WIN32
#include <unistd.h>
#define closesocket close
#endif

typedef struct {
    uv_os_sock_t reader;
    uv_os_sock_t writer;
} socket_pair;

static inline bool open_sockets(socket_pair *pair)
{
    uv_os_sock_t ends[2];

    /* On Windows libuv starts the sockets library in most calls, but not in uv_socketpair(). */
    uv_hrtime();
    if (uv_socketpair(SOCK_STREAM, 0, ends, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE) != 0)
        return false;
    *pair = (socket_pair){.reader = ends[0], .writer = ends[1]};
#ifdef _WIN32
    /* There the pair is TCP on loopback, which would hold a byte back to wait for more. */
    setsockopt(pair->writer, IPPROTO_TCP, TCP_NODELAY, (const char *)&(BOOL){TRUE}, sizeof(BOOL));
#endif
    return true;
}

static inline void close_sockets(const socket_pair *pair)
{
    closesocket(pair->reader);
    closesocket(pair->writer);
}

static inline bool send_one_byte(const socket_pair *pair)
{
    return send(pair->writer, ".", 1, 0) == 1;
}

static inline bool receive_one_byte(const socket_pair *pair)
{
    char byte;

    return recv(pair->reader, &byte, 1, 0) == 1;
}

#endif
