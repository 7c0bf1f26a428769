#include "polled.h"

#include "process.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>

static tw_manager *manager;
static sem_t made;

/* The loop's thread makes the manager, so that no other thread is ever taken for its worker. */
static void *run_loop(void *options)
{
    require(tw_manager_new_polled(&manager, options), "tw_manager_new_polled");

    struct pollfd ready = {.fd = tw_manager_fd(manager), .events = POLLIN};
    int result = ready.fd;

    sem_post(&made);
    while (result >= 0) {
        poll(&ready, 1, -1);
        result = tw_manager_run(manager);
    }
    if (result != -ESHUTDOWN)
        fail(result, "the polled manager's loop");
    return NULL;
}

tw_manager *start_polled_manager(tw_manager_options options)
{
    pthread_t loop_thread;

    sem_init(&made, 0, 0);
    require(pthread_create(&loop_thread, NULL, run_loop, &options), "pthread_create");
    sem_wait(&made);
    return manager;
}
