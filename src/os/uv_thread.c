#include "uv_thread.h"

#include "loop.h"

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
