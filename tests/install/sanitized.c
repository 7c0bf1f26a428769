/*
 * Three threads start and cancel timers, whose data is ordered by nothing but the manager.
 * ThreadSanitizer must see that order, although the library was built without it.
 */
#include <pthread.h>
#include <stdlib.h>

#include <tickwheel/manager.h>

enum { THREADS = 3, TIMERS_EACH = 300 };

static unsigned count_call(const tw_event *event, void *calls)
{
    (void)event;
    ++*(int *)calls;
    return TW_TASK_DONE;
}

static void *start_timers(void *manager)
{
    for (int i = 0; i < TIMERS_EACH; i++) {
        const tw_task task = {
            .delay = TW_US(i), .fn = count_call, .data = calloc(1, sizeof(int)), .release = free};
        tw_id id;

        if (task.data == NULL || tw_manager_submit(manager, &task, 1, &id) != 0)
            abort();
        if (i % 2 == 0)
            tw_manager_cancel(manager, id);
    }
    return NULL;
}

int main(void)
{
    tw_manager *manager;
    pthread_t threads[THREADS];

    if (tw_manager_new(&manager, &(tw_manager_options){.workers = 2}) != 0)
        return 1;
    for (int i = 0; i < THREADS; i++) {
        if (pthread_create(&threads[i], NULL, start_timers, manager) != 0)
            return 1;
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    const int error = tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_SEC(30));

    tw_manager_free(manager);
    return error != 0;
}
