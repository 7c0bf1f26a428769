/*
 * When a worker is to take its next turn, and the alarm that wakes its loop then. A turn answers
 * all that was asked before it. Times are on the manager's clock, or on the monotonic one if that
 * is manual. Every call is safe from any thread.
 */
#ifndef TICKWHEEL_MANAGER_WAKEUP_H
#define TICKWHEEL_MANAGER_WAKEUP_H

#include "../base/alarm.h"
#include "../os/thread.h"

typedef struct {
    tw__lock lock;
    _Atomic tw_ns time; /* written under the lock */
    bool awake;         /* the worker will set the alarm itself, before it sleeps */
    tw__alarm alarm;

    /* The user's `wake` hook, or NULL. */
    void (*wake)(void *data);
    void *data;
} tw__wakeup;

/* Sets up a wake-up that is all zero. */
void tw__wakeup_init(tw__wakeup *wakeup, const tw_manager_options *options);

/* Asks for a turn no later than `time`, or within `delay`, or now. */
void tw__wakeup_ask(tw__wakeup *wakeup, tw_ns time);
void tw__wakeup_ask_within(tw__wakeup *wakeup, tw_ns delay);
void tw__wakeup_ring(tw__wakeup *wakeup);

/* The worker calls these around a turn. `time` is when it knows that it needs the next. */
void tw__wakeup_begin_turn(tw__wakeup *wakeup);
void tw__wakeup_end_turn(tw__wakeup *wakeup, tw_ns time);

/* Wakes the loop for the same time again. */
void tw__wakeup_repeat(tw__wakeup *wakeup);

/* After the last turn: the loop is woken no more. */
void tw__wakeup_silence(tw__wakeup *wakeup);

void tw__wakeup_set_host(tw__wakeup *wakeup, const tw__host *host);

/* As tw_manager_fd() and tw_manager_timeout_ms(). */
int tw__wakeup_fd(tw__wakeup *wakeup);
int tw__wakeup_timeout_ms(const tw__wakeup *wakeup);

#endif
