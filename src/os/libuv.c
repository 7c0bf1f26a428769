/*
 * Making a libuv loop and its thread. The process may be short of descriptors, or have closed its
 * standard streams. Left to itself libuv may abort in both cases: in the second, when it comes to
 * close a descriptor under 3.
 */
#include "libuv.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>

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

#ifdef __linux__

#include <link.h>

static int add_thread_locals(struct dl_phdr_info *module, size_t info_size, void *total)
{
    (void)info_size;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)total += module->dlpi_phdr[i].p_memsz;
    }
    return 0;
}

#endif

/* glibc takes a thread's thread-local variables out of its stack. */
static size_t thread_locals_size(void)
{
    size_t total = 0;

#ifdef __linux__
    dl_iterate_phdr(add_thread_locals, &total);
#endif
    return total;
}

int tw__thread_start(uv_thread_t *thread, size_t stack_size, uv_thread_cb run, void *argument)
{
    /* libuv's poll alone has a frame of up to 66 KB, on macOS and the BSDs. */
    enum { FOR_THE_LOOP = 96 << 10 };
    const size_t thread_locals = thread_locals_size();

    /* This is what glibc gives, and musl's 128 KiB is too little for callbacks that were written
     * for that. Windows would commit all of it, so there the default is the system's. */
#ifndef _WIN32
    if (stack_size == 0)
        stack_size = (size_t)8 << 20;
#endif

    /* If the thread-locals are larger than the size that was asked for, glibc refuses it. */
    if (thread_locals < stack_size)
        stack_size += thread_locals + FOR_THE_LOOP;

    const uv_thread_options_t options = {.flags = UV_THREAD_HAS_STACK_SIZE,
                                         .stack_size = stack_size};

    return tw__from_uv_error(uv_thread_create_ex(thread, &options, run, argument));
}

void tw__thread_set_name(const char *name)
{
#if defined(__linux__) && defined(_GNU_SOURCE)
    pthread_setname_np(pthread_self(), name);
#elif defined(__APPLE__)
    pthread_setname_np(name);
#else
    (void)name;
#endif
}

void tw__thread_detach(uv_thread_t thread)
{
#ifdef _WIN32
    CloseHandle(thread);
#else
    pthread_detach(thread);
#endif
}
