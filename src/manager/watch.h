/* Watching the user's code: the call that a worker is making now, and a hook for slow calls. */
#ifndef TICKWHEEL_MANAGER_WATCH_H
#define TICKWHEEL_MANAGER_WATCH_H

#include "../os/lock.h"
#include "../os/thread.h"

#include <tickwheel/queue.h>

/* One worker writes this around each callback and release. All zero says that none is running. */
typedef struct {
    /* Odd while a call is running. A reader that finds it unchanged has read one call's fields. */
    tw__counter version;
    _Atomic(void (*)(void)) callback;
    _Atomic(void *) data;
    tw__counter id;
    tw__counter began; /* on the steady clock */
} tw__watch;

void tw__watch_begin(tw__watch *watch, const tw_slow_call *call, tw_ns now);
void tw__watch_end(tw__watch *watch);

/* For any thread: describes the call that is running, or returns false. It never waits. */
bool tw__watch_read(const tw__watch *watch, tw_slow_call *call, tw_ns *began);

/* The hook of tw_manager_on_slow(), which all workers share. */
typedef struct {
    /* TW_NEVER if there is no hook. Workers read this first, so only a slow call takes a lock. */
    _Atomic tw_ns threshold;

    tw__monitor *monitor; /* guards the rest */
    tw_slow_fn on_slow;
    void *context;
    uint64_t replacements;
    unsigned running;          /* calls of this hook */
    unsigned replaced_running; /* calls of those before it */
} tw__slow_hook;

/* Calls the hook, if there is one and `call` took long enough. */
void tw__slow_hook_report(tw__slow_hook *hook, const tw_slow_call *call);

/* With `wait`, this returns only when the hook that it replaces is not running. */
void tw__slow_hook_set(tw__slow_hook *hook, tw_ns threshold, tw_slow_fn on_slow, void *context,
                       bool wait);

#endif
