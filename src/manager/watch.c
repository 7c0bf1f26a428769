#include "watch.h"

void tw__watch_begin(tw__watch *watch, const tw_slow_call *call, tw_ns now)
{
    atomic_store_explicit(&watch->callback, call->callback, memory_order_release);
    atomic_store_explicit(&watch->data, call->data, memory_order_release);
    counter_set(&watch->id, call->id);
    counter_set(&watch->began, now);
    counter_add(&watch->version, 1);
}

void tw__watch_end(tw__watch *watch)
{
    counter_add(&watch->version, 1);
}

bool tw__watch_read(const tw__watch *watch, tw_slow_call *call, tw_ns *began)
{
    for (;;) {
        const uint64_t version = counter_read(&watch->version);

        if (version % 2 == 0)
            return false;

        call->callback = watch->callback;
        call->data = watch->data;
        call->id = counter_read(&watch->id);
        *began = counter_read(&watch->began);
        if (counter_read(&watch->version) == version)
            return true;
    }
}

/* The monitor is locked before and after this, but not during the call. */
static void call_slow_hook(tw__slow_hook *hook, const tw_slow_call *call)
{
    const tw_slow_fn on_slow = hook->on_slow;
    void *const context = hook->context;
    const uint64_t replacements = hook->replacements;

    hook->running++;
    tw__monitor_unlock(hook->monitor);
    on_slow(call, context);
    tw__monitor_lock(hook->monitor);

    if (hook->replacements == replacements) {
        hook->running--;
    } else {
        hook->replaced_running--;
        tw__monitor_broadcast(hook->monitor);
    }
}

void tw__slow_hook_report(tw__slow_hook *hook, const tw_slow_call *call)
{
    if (call->took < hook->threshold)
        return;

    tw__monitor_lock(hook->monitor);
    if (call->took >= hook->threshold)
        call_slow_hook(hook, call);
    tw__monitor_unlock(hook->monitor);
}

void tw__slow_hook_set(tw__slow_hook *hook, tw_ns threshold, tw_slow_fn on_slow, void *context,
                       bool wait)
{
    tw__monitor_lock(hook->monitor);
    hook->threshold = on_slow != NULL ? threshold : TW_NEVER;
    hook->on_slow = on_slow;
    hook->context = context;
    hook->replacements++;
    hook->replaced_running += hook->running;
    hook->running = 0;
    while (wait && hook->replaced_running > 0)
        tw__monitor_wait(hook->monitor, TW_NEVER);
    tw__monitor_unlock(hook->monitor);
}
