/* Four timers on two worker threads. Each logs its calls, and stops itself after the third. */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include <tickwheel/manager.h>

typedef struct {
    int delay_ms;
    int period_ms;
    int calls;
} job;

static unsigned on_timer(const tw_event *event, void *data)
{
    job *const self = data;

    self->calls++;
    printf("delay %d, period %d: call %d on worker %u\n", self->delay_ms, self->period_ms,
           self->calls, event->worker);
    return self->calls == 3 ? TW_TASK_DONE : TW_TASK_CONTINUE;
}

int main(void)
{
    job jobs[] = {{0, 0, 0}, {3000, 0, 0}, {0, 2000, 0}, {1000, 2000, 0}};
    tw_manager *manager;
    int error = tw_manager_new(&manager, &(tw_manager_options){.workers = 2});

    if (error != 0)
        errx(1, "tw_manager_new: %s", strerror(-error));

    const tw_ns began = tw_manager_now(manager);

    for (size_t i = 0; i < sizeof jobs / sizeof jobs[0]; i++) {
        error = tw_manager_schedule(manager, TW_MS(jobs[i].delay_ms), TW_MS(jobs[i].period_ms),
                                    on_timer, &jobs[i], NULL);
        if (error != 0)
            errx(1, "tw_manager_schedule: %s", strerror(-error));
    }
    tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER);
    printf("joined after %.1f s\n", (double)(tw_manager_now(manager) - began) / 1e9);
    tw_manager_free(manager);
    return 0;
}
