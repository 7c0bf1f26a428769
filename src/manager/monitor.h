/* A mutex and its condition. */
#ifndef TICKWHEEL_MANAGER_MONITOR_H
#define TICKWHEEL_MANAGER_MONITOR_H

#include "../os/errors.h"

typedef struct {
    uv_mutex_t mutex;
    uv_cond_t changed;
} tw__monitor;

/* Makes both, or neither. Returns 0 or a negative errno. */
static inline int monitor_init(tw__monitor *monitor)
{
    int error = uv_mutex_init(&monitor->mutex);

    if (error == 0) {
        error = uv_cond_init(&monitor->changed);
        if (error != 0)
            uv_mutex_destroy(&monitor->mutex);
    }
    return tw__from_uv_error(error);
}

static inline void monitor_destroy(tw__monitor *monitor)
{
    uv_cond_destroy(&monitor->changed);
    uv_mutex_destroy(&monitor->mutex);
}

#endif
