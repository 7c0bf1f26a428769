#include "wakeup.h"

#include "../os/clock.h"
#include "../os/thread.h"

void tw__wakeup_init(tw__wakeup *wakeup, const tw_manager_options *options)
{
    const bool is_manual = options->clock == TW_CLOCK_MANUAL;

    tw__alarm_init(&wakeup->alarm, is_manual ? TW_CLOCK_MONOTONIC : options->clock);
    wakeup->time = TW_NEVER;
    wakeup->wake = options->wake;
    wakeup->data = options->data;
}

static void wake_earlier(tw__wakeup *wakeup, tw_ns time)
{
    /* Setting an alarm erases its news of a step, so on the wall clock the worker must look. */
    wakeup->time = wakeup->alarm.clock == TW_CLOCK_WALL ? 0 : time;
    tw__alarm_set(&wakeup->alarm, wakeup->time);

    /* The hook runs under the lock, so that it cannot still be running when the manager ends. It
     * may well write to a descriptor, which is a cancellation point. */
    if (wakeup->wake != NULL) {
        const int cancellation = tw__thread_defer_cancellation();

        wakeup->wake(wakeup->data);
        tw__thread_restore_cancellation(cancellation);
    }
}

OUT_OF_LINE void tw__wakeup_ask(tw__wakeup *wakeup, tw_ns time)
{
    tw__lock_take(&wakeup->lock);
    if (time < wakeup->time) {
        if (wakeup->awake)
            wakeup->time = time;
        else
            wake_earlier(wakeup, time);
    }
    tw__lock_free(&wakeup->lock);
}

OUT_OF_LINE void tw__wakeup_ask_within(tw__wakeup *wakeup, tw_ns delay)
{
    tw__wakeup_ask(wakeup, tw_ns_add(tw__clock_read(wakeup->alarm.clock), delay));
}

void tw__wakeup_ring(tw__wakeup *wakeup)
{
    tw__wakeup_ask(wakeup, 0);
}

void tw__wakeup_begin_turn(tw__wakeup *wakeup)
{
    tw__lock_take(&wakeup->lock);
    wakeup->awake = true;
    wakeup->time = TW_NEVER;
    tw__lock_free(&wakeup->lock);
}

/* Setting a descriptor clears it, and gives an edge-triggered poll a new event if work is left. */
void tw__wakeup_end_turn(tw__wakeup *wakeup, tw_ns time)
{
    tw__lock_take(&wakeup->lock);
    wakeup->awake = false;
    wakeup->time = smaller_of(wakeup->time, time);
    tw__alarm_set(&wakeup->alarm, wakeup->time);
    tw__lock_free(&wakeup->lock);
}

void tw__wakeup_silence(tw__wakeup *wakeup)
{
    tw__lock_take(&wakeup->lock);
    wakeup->awake = true;
    tw__alarm_set(&wakeup->alarm, TW_NEVER);
    tw__lock_free(&wakeup->lock);
}

void tw__wakeup_repeat(tw__wakeup *wakeup)
{
    tw__lock_take(&wakeup->lock);
    if (!wakeup->awake && wakeup->time != TW_NEVER)
        wake_earlier(wakeup, wakeup->time);
    tw__lock_free(&wakeup->lock);
}

void tw__wakeup_set_host(tw__wakeup *wakeup, const tw__host *host)
{
    tw__lock_take(&wakeup->lock);
    wakeup->alarm.host = host != NULL ? *host : (tw__host){0};
    tw__alarm_set(&wakeup->alarm, wakeup->time);
    tw__lock_free(&wakeup->lock);
}

int tw__wakeup_fd(tw__wakeup *wakeup)
{
    int result = tw__alarm_fd(&wakeup->alarm);

    if (result >= 0)
        return result;

    tw__lock_take(&wakeup->lock);
    result = tw__alarm_open(&wakeup->alarm);
    if (result == 0) {
        tw__alarm_set(&wakeup->alarm, wakeup->time);
        result = tw__alarm_fd(&wakeup->alarm);
    }
    tw__lock_free(&wakeup->lock);
    return result;
}

/* This takes no lock, so a loop may ask while it holds a mutex that its hook takes. */
int tw__wakeup_timeout_ms(const tw__wakeup *wakeup)
{
    return tw__alarm_timeout_ms(&wakeup->alarm, wakeup->time, tw__clock_read(wakeup->alarm.clock));
}
