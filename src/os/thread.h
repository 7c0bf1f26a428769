/* The system's threads: telling them apart, and making them wait. Nothing here can cancel one. */
#ifndef TICKWHEEL_OS_THREAD_H
#define TICKWHEEL_OS_THREAD_H

#include "system.h"

#include <tickwheel/ns.h>

#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#endif

/* A number for the calling thread. It is never 0, and no other thread ever has it. */
uint64_t tw__thread_number(void);

/* Lets other threads have the processor for about this long, which must be under a second. */
TW_API void tw__thread_nap(tw_ns duration);

/*
 * Between these two, pthread_cancel() cannot end the calling thread, which would leave a lock held
 * or a manager half made. The second takes the result of the first.
 */
TW_API int tw__thread_defer_cancellation(void);
TW_API void tw__thread_restore_cancellation(int state);

/* A mutex and its condition. */
typedef struct {
#ifdef _WIN32
    SRWLOCK mutex;
    CONDITION_VARIABLE changed;
#else
    pthread_mutex_t mutex;
    pthread_cond_t changed;
#endif
} tw__monitor;

/* Returns 0 or a negative errno. */
int tw__monitor_init(tw__monitor *monitor);
void tw__monitor_destroy(tw__monitor *monitor);

void tw__monitor_lock(tw__monitor *monitor);
void tw__monitor_unlock(tw__monitor *monitor);

/* These need the mutex. A wait may end early, so ask again what it was for. */
void tw__monitor_wait(tw__monitor *monitor, tw_ns timeout);
void tw__monitor_broadcast(tw__monitor *monitor);

#endif
