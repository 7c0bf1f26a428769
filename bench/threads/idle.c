/* How often a worker wakes when it has nothing to do. */
#include "service.h"
#include "workloads.h"

#include <sys/resource.h>

/* A thread that wakes goes back to sleep, and the kernel counts that. */
static long sleeps_of_other_threads(void)
{
    struct rusage process;
    struct rusage thread;

    getrusage(RUSAGE_SELF, &process);
    getrusage(RUSAGE_THREAD, &thread);
    return process.ru_nvcsw - thread.ru_nvcsw;
}

static void measure_idle(const struct job *job, double *figures)
{
    static struct probe probe = {.delay_ms = HOUR_MS};
    const struct service *const service = job->subject;

    service->open(job->setting.workers, TW_MS(1));
    service->start(&probe, 1);

    /* The worker's first sleep is not the end of a wake-up. */
    real_sleep(TW_MS(100));

    const long before = sleeps_of_other_threads();

    real_sleep(TW_SEC(10) / job->shorten);
    figures[0] = (double)(sleeps_of_other_threads() - before);
    tw_manager_free(opened_manager());
}

const struct workload idle_workload = {
    .name = "idle",
    .summary = "one timer is an hour away; wake-ups in 10 s",
    .metrics = (const char *const[]){"wakeups", NULL},
    .measure = measure_idle,
    .entrants = manager_alone,
    .threads = ONE_STARTER,
    .sizing = FIXED_SIZE,
    .timers = 1,
};
