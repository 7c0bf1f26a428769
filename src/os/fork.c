/* Counting forks. */
#include "system.h"

#ifdef _WIN32

void tw__watch_forks(void)
{
}

unsigned tw__fork_count(void)
{
    return 0;
}

#else

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

/* Written only in a new child, which has one thread. */
static unsigned forks_seen;

/* Calls of fork() that are running their handlers, and the process that made them. */
static atomic_uint forks_under_way;
static _Atomic pid_t forking_process;

static void begin_fork(void)
{
    forking_process = getpid();
    forks_under_way++;
}

static void end_fork_in_parent(void)
{
    forks_under_way--;
}

static void end_fork_in_child(void)
{
    if (atomic_exchange(&forks_under_way, 0) > 0)
        forks_seen++;
}

static void register_fork_handlers(void)
{
    pthread_atfork(begin_fork, end_fork_in_parent, end_fork_in_child);
}

void tw__watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, register_fork_handlers);
}

unsigned tw__fork_count(void)
{
    /* A handler that the program registered before ours also runs before it, and may call us. */
    if (forks_under_way > 0 && getpid() != forking_process)
        end_fork_in_child();
    return forks_seen;
}

#endif
