/*
 * Request deadlines across threads. A reply races its timeout, and tw_manager_cancel() says which
 * of them won, so each request is answered exactly once without a lock.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tickwheel/manager.h>
#include <uv.h>

enum { NO_REPLY = -1 };

typedef struct {
    const char *name;
    int latency_ms;
    tw_manager *manager;
    tw_id timeout;

    /* The timer and the backend. Either may be the last to need this memory: a reply that wins
     * runs the timer's `release` in its cancel, and a backend that gives up ends before it. */
    atomic_int owners;
} request;

/* tickwheel returns 0 or a negative errno, as libuv does on Unix. */
static void check(int error, const char *what)
{
    if (error != 0) {
        fprintf(stderr, "cannot %s: %s\n", what, strerror(-error));
        exit(1);
    }
}

/* It takes no lock and uses no loop, so it may run on any thread. */
static void let_go(void *data)
{
    request *const self = data;

    if (atomic_fetch_sub(&self->owners, 1) == 1) {
        printf("%s: freed\n", self->name);
        free(self);
    }
}

/* On a worker thread. After a shutdown no reply can win, so the client is told of an error. */
static unsigned on_timeout(const tw_event *event, void *data)
{
    const request *const self = data;

    printf("%s: answered with %s\n", self->name, event->status == 0 ? "a timeout" : "an error");
    return TW_TASK_CONTINUE;
}

/* On the backend's thread. Any other result means that the timeout answers, or has answered. */
static void on_reply(const request *self)
{
    if (tw_manager_cancel(self->manager, self->timeout) == TW_CANCEL_OK)
        printf("%s: answered with the reply\n", self->name);
}

static void backend(void *data)
{
    request *const self = data;

    if (self->latency_ms != NO_REPLY) {
        uv_sleep((unsigned)self->latency_ms);
        on_reply(self);
    }
    let_go(self);
}

static uv_thread_t send_request(tw_manager *manager, const char *name, tw_ns limit, int latency_ms)
{
    request *const self = malloc(sizeof *self);

    check(self == NULL ? -ENOMEM : 0, "make a request");
    *self = (request){.name = name, .latency_ms = latency_ms, .manager = manager, .owners = 2};

    const tw_task task = {.delay = limit, .fn = on_timeout, .data = self, .release = let_go};
    uv_thread_t thread;

    check(tw_manager_submit(manager, &task, 1, &self->timeout), "start a timer");
    check(uv_thread_create(&thread, backend, self), "start a backend thread");
    return thread;
}

int main(void)
{
    tw_manager *manager;

    check(tw_manager_new(&manager, NULL), "make the manager");

    uv_thread_t threads[] = {
        send_request(manager, "quick", TW_SEC(60), 10),
        send_request(manager, "close call", TW_MS(50), 50),
        send_request(manager, "lost", TW_MS(100), NO_REPLY),
    };

    for (size_t i = 0; i < sizeof threads / sizeof threads[0]; i++)
        check(uv_thread_join(&threads[i]), "join a backend thread");
    check(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, TW_NEVER), "shut down");
    tw_manager_free(manager);
    return 0;
}
