#include "thread.h"

#include <stdatomic.h>

#include "errors.h"

uint64_t tw__thread_number(void)
{
    static _Atomic uint64_t numbers_given;
    static _Thread_local uint64_t number;

    if (number == 0)
        number = ++numbers_given;
    return number;
}

static int create_thread(uv_thread_t *thread, uv_thread_cb run, void *argument)
{
    /* What glibc gives. musl's 128 KiB is too little for callbacks that were written for that. */
    const uv_thread_options_t options = {.flags = UV_THREAD_HAS_STACK_SIZE,
                                         .stack_size = (size_t)8 << 20};

    return tw__from_uv_error(uv_thread_create_ex(thread, &options, run, argument));
}

#ifdef _WIN32

int tw__thread_start(uv_thread_t *thread, uv_thread_cb run, void *argument)
{
    return create_thread(thread, run, argument);
}

void tw__thread_set_name(const char *name)
{
    (void)name;
}

void tw__thread_detach(uv_thread_t thread)
{
    CloseHandle(thread);
}

int tw__thread_defer_cancellation(void)
{
    return 0;
}

void tw__thread_restore_cancellation(int state)
{
    (void)state;
}

#else

#include <pthread.h>
#include <signal.h>

/*
 * A thread inherits its maker's signal mask, so the maker blocks signals for a moment. Faults are
 * left unblocked, or they would skip the program's crash handler. A profiler's signals stay as the
 * maker had them, or it would charge this thread's time to another.
 */
int tw__thread_start(uv_thread_t *thread, uv_thread_cb run, void *argument)
{
    static const int faults[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    static const int samples[] = {SIGPROF, SIGVTALRM};
    sigset_t original;
    sigset_t blocked;

    pthread_sigmask(SIG_SETMASK, NULL, &original);
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++)
        sigdelset(&blocked, faults[i]);
    for (size_t i = 0; i < sizeof samples / sizeof samples[0]; i++) {
        if (!sigismember(&original, samples[i]))
            sigdelset(&blocked, samples[i]);
    }

    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    const int error = create_thread(thread, run, argument);

    pthread_sigmask(SIG_SETMASK, &original, NULL);
    return error;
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
    pthread_detach(thread);
}

int tw__thread_defer_cancellation(void)
{
    int state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

void tw__thread_restore_cancellation(int state)
{
    pthread_setcancelstate(state, &state);
}

#endif
