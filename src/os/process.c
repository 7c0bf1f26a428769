#include "process.h"

#include <stdlib.h>

#include "errors.h"

#ifdef _WIN32

void tw__watch_forks(void)
{
}

unsigned tw__fork_count(void)
{
    return 0;
}

int tw__loop_init(uv_loop_t *loop)
{
    return tw__from_uv_error(uv_loop_init(loop));
}

void tw__free_pages(void *block, size_t size)
{
    (void)size;
    free(block);
}

#else

#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/eventfd.h>
#endif

/* The most that any libuv's uv_loop_init() opens, which is on a process's first call. */
enum { LOOP_DESCRIPTORS = 10, STANDARD_STREAMS = 3 };

/* Written only in a new child, which has one thread. */
static unsigned forks_seen;

static void count_fork(void)
{
    forks_seen++;
}

static void register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

void tw__watch_forks(void)
{
    static uv_once_t once = UV_ONCE_INIT;

    uv_once(&once, register_fork_handler);
}

unsigned tw__fork_count(void)
{
    return forks_seen;
}

static int open_placeholder(void)
{
#ifdef __linux__
    return eventfd(0, EFD_CLOEXEC); /* a chroot may have no /dev */
#else
    return open("/dev/null", O_RDONLY | O_CLOEXEC);
#endif
}

/* Descriptors that are open only to keep their numbers from being used. */
typedef struct {
    int fds[LOOP_DESCRIPTORS];
    size_t count;
} placeholders;

static void close_placeholders(placeholders *held)
{
    while (held->count > 0)
        close(held->fds[--held->count]);
}

/*
 * uv_loop_init() may abort or leak when it runs out of descriptors, so the kernel is asked first.
 * libuv also aborts when it closes a descriptor under 3, so those that are free stay plugged until
 * the loop has taken its own.
 */
int tw__loop_init(uv_loop_t *loop)
{
    placeholders plugs = {.count = 0};
    placeholders probes = {.count = 0};
    int error = 0;

    while (probes.count < LOOP_DESCRIPTORS && error == 0) {
        const int fd = open_placeholder();

        if (fd < 0)
            error = -errno;
        else if (fd < STANDARD_STREAMS && plugs.count < STANDARD_STREAMS)
            plugs.fds[plugs.count++] = fd;
        else
            probes.fds[probes.count++] = fd;
    }
    close_placeholders(&probes);
    if (error == 0)
        error = uv_loop_init(loop);
    close_placeholders(&plugs);
    return error;
}

void tw__free_pages(void *block, size_t size)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t before_first_page = -(uintptr_t)block % page;

    /* Only whole pages inside the block are ours: malloc() keeps its records beside it. */
    if (size >= before_first_page + page) {
        const size_t length = (size - before_first_page) / page * page;

        madvise((char *)block + before_first_page, length, MADV_DONTNEED);
    }
    free(block);
}

#endif
