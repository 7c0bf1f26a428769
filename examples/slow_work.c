/*
 * Slow work on a schedule. A callback that took long would make its worker's other timers late, so
 * this one hands each job to libuv's thread pool and returns at once.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tickwheel/manager.h>
#include <uv.h>

/* Between uv_queue_work() and report(), `limit` and `primes` belong to the pool. */
typedef struct {
    uv_work_t work;
    bool running;
    unsigned rounds;
    unsigned limit;
    unsigned primes;
} job;

static bool is_prime(unsigned number)
{
    for (unsigned divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0)
            return false;
    }
    return true;
}

/* On a thread of the pool. */
static void count_primes(uv_work_t *work)
{
    job *const self = work->data;

    for (unsigned number = 2; number < self->limit; number++)
        self->primes += is_prime(number);
}

/* Back on the worker. */
static void report(uv_work_t *work, int status)
{
    job *const self = work->data;

    if (status == 0)
        printf("primes below %u: %u\n", self->limit, self->primes);
    self->running = false;
}

static unsigned on_timer(const tw_event *event, void *data)
{
    job *const self = data;

    if (event->status != 0) /* the last call, from a shutdown */
        return TW_TASK_CONTINUE;

    /* Skip this period. Jobs that take longer than one would otherwise pile up without limit. */
    if (self->running)
        return TW_TASK_CONTINUE;

    self->limit = ++self->rounds * 100000;
    self->primes = 0;
    self->running = uv_queue_work(event->loop, &self->work, count_primes, report) == 0;
    return self->rounds == 3 ? TW_TASK_DONE : TW_TASK_CONTINUE;
}

static void check(int error, const char *what)
{
    if (error != 0) {
        fprintf(stderr, "cannot %s: %s\n", what, strerror(-error));
        exit(1);
    }
}

int main(void)
{
    job counting = {.work.data = &counting};
    tw_manager *manager;

    check(tw_manager_new(&manager, NULL), "make the manager");
    check(tw_manager_schedule(manager, 0, TW_MS(50), on_timer, &counting, NULL), "start the timer");

    /* This waits for the work in the pool as well as for the timer. */
    check(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER), "shut down");
    tw_manager_free(manager);
    return 0;
}
