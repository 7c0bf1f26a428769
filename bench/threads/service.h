/* The subjects of the cross-thread workloads: services that any thread can give timers to. */
#ifndef TICKWHEEL_BENCH_THREADS_SERVICE_H
#define TICKWHEEL_BENCH_THREADS_SERVICE_H

#include "clock.h"
#include "job.h"

#include <tickwheel/manager.h>

enum { MAX_BATCH = 64, HOUR_MS = 3600000 };

/* The benchmark's record of one one-shot timer. */
struct probe {
    union {
        tw_id id;
        void *timer;
    } handle; /* the service's */
    tw_ns due;
    tw_ns called_at;
    uint32_t delay_ms;
    uint8_t calls;
    bool must_fire;
    bool may_fire;
};

/* As with a bench_subject, a process has one. Its calls exit with a message if they fail. */
struct service {
    size_t batch; /* the most probes that one call to `start` takes */
    void (*open)(tw_ns tick);
    void (*start)(struct probe *probes, size_t count);
    bool (*cancel)(struct probe *probe); /* true if it promises that no call comes or came */
    void (*join)(void);                  /* waits for every timer, and then for the worker */
};

extern const struct service manager_service;
extern const struct service manager_batch_service;
extern const struct service polled_manager_service;
extern const struct service plain_libuv_service;

/* The manager that one of our services has opened. */
tw_manager *opened_manager(void);

/* All that a timer's callback does. */
static inline void note_call(struct probe *probe)
{
    probe->called_at = real_now();
    probe->calls++;
}

#endif
