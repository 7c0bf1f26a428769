#include "loop.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "fork.h"
#include "thread.h"

/* 0, or the holder's fork count plus 1. Unlike a mutex, it is never held in a new child. */
static atomic_uint descriptors_holder;

void tw__lock_descriptors(void)
{
    const unsigned this_process = tw__fork_count() + 1;

    while (atomic_exchange(&descriptors_holder, this_process) == this_process)
        tw__thread_nap(TW_MS(1));
}

void tw__unlock_descriptors(void)
{
    descriptors_holder = 0;
}

#ifdef _WIN32

/* These are the ways in which making a loop, a handle or a thread can fail. */
int tw__from_uv_error(int error)
{
    switch (error) {
    case 0:
        return 0;
    case UV_EACCES:
        return -EACCES;
    case UV_EAGAIN:
        return -EAGAIN;
    case UV_EINVAL:
        return -EINVAL;
    case UV_EMFILE:
        return -EMFILE;
    case UV_ENOMEM:
        return -ENOMEM;
    default:
        return -EIO;
    }
}

int tw__loop_init(uv_loop_t *loop)
{
    return tw__from_uv_error(uv_loop_init(loop));
}

#else

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/eventfd.h>
#endif

int tw__from_uv_error(int error)
{
    return error;
}

/* The most that any libuv's uv_loop_init() opens, which is on a process's first call. */
enum { LOOP_DESCRIPTORS = 10, STANDARD_STREAMS = 3 };

/* Descriptors that are open only to keep their numbers from being used. */
typedef struct {
    int fds[LOOP_DESCRIPTORS];
    size_t count;
} placeholders;

/* A chroot may have no /dev/null. These two are what libuv itself opens, on Linux and on macOS. */
static int open_placeholder(void)
{
#ifdef __linux__
    return eventfd(0, EFD_CLOEXEC);
#else
    return open("/", O_RDONLY | O_CLOEXEC);
#endif
}

static void close_placeholders(placeholders *held)
{
    const int cancellation = tw__thread_defer_cancellation();

    while (held->count > 0)
        close(held->fds[--held->count]);
    tw__thread_restore_cancellation(cancellation);
}

/* Plugs the standard streams that are closed, and checks that `needed` more descriptors fit. */
static int plug_streams(placeholders *plugs, size_t needed)
{
    placeholders probes = {.count = 0};
    int error = 0;

    while (probes.count < needed && error == 0) {
        const int fd = open_placeholder();

        if (fd < 0)
            error = -errno;
        else if (fd < STANDARD_STREAMS && plugs->count < STANDARD_STREAMS)
            plugs->fds[plugs->count++] = fd;
        else
            probes.fds[probes.count++] = fd;
    }
    close_placeholders(&probes);
    return error;
}

/* Used only in a new child, which has one thread. */
static placeholders childs_plugs;

static void plug_childs_streams(void)
{
    plug_streams(&childs_plugs, 1);
}

static void unplug_childs_streams(void)
{
    close_placeholders(&childs_plugs);
}

/*
 * A process's first loop registers a fork handler, which opens a pipe in every child. Handlers run
 * in the order of registration, so these two go around it.
 */
static int init_first_loop(uv_loop_t *loop)
{
    pthread_atfork(NULL, NULL, plug_childs_streams);

    const int error = uv_loop_init(loop);

    pthread_atfork(NULL, NULL, unplug_childs_streams);
    return error;
}

int tw__loop_init(uv_loop_t *loop)
{
    static bool made_one;
    placeholders plugs = {.count = 0};

    tw__lock_descriptors();

    int error = plug_streams(&plugs, LOOP_DESCRIPTORS);

    if (error == 0) {
        error = made_one ? uv_loop_init(loop) : init_first_loop(loop);
        made_one = true;
    }
    close_placeholders(&plugs);
    tw__unlock_descriptors();
    return error;
}

#endif
