#include "turn.h"

void tw__turn_note_time(tw__turn *turn, tw_ns now)
{
    /* After a step back of the wall clock, what the worker knows of its shards is out of date. */
    if (now < turn->now && turn->common->clock.kind == TW_CLOCK_WALL)
        turn->must_yield = true;
    turn->now = now;
    turn->steady_now = tw__steady_at(&turn->common->clock, now);
}

void tw__turn_read_clock(tw__turn *turn)
{
    tw__turn_note_time(turn, tw__now(&turn->common->clock));
}

static void begin_watching(tw__watch *watch, const tw_slow_call *call, tw_ns now)
{
    atomic_store_explicit(&watch->callback, call->callback, memory_order_release);
    atomic_store_explicit(&watch->data, call->data, memory_order_release);
    counter_set(&watch->id, call->id);
    counter_set(&watch->began, now);
    counter_add(&watch->version, 1);
}

static void end_watching(tw__watch *watch)
{
    counter_add(&watch->version, 1);
}

bool tw__turn_running(const tw__turn *turn, tw_slow_call *call)
{
    const tw__watch *const watch = &turn->watch;

    for (;;) {
        const uint64_t version = counter_read(&watch->version);

        if (version % 2 == 0)
            return false;

        const tw_ns began = counter_read(&watch->began);

        call->callback = watch->callback;
        call->data = watch->data;
        call->id = counter_read(&watch->id);
        if (counter_read(&watch->version) == version) {
            call->took = tw_ns_sub(tw__steady_now(&turn->common->clock), began);
            return true;
        }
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

OUT_OF_LINE static void report_if_slow(const tw__turn *turn, tw_slow_call call)
{
    tw__slow_hook *const hook = &turn->common->slow_hook;

    call.took = tw_ns_sub(tw__steady_now(&turn->common->clock), turn->steady_now);
    if (call.took < hook->threshold)
        return;

    tw__monitor_lock(hook->monitor);
    if (call.took >= hook->threshold)
        call_slow_hook(hook, &call);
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

bool tw__turn_call(tw__turn *turn, tw_task_fn fn, void *data)
{
    tw_event *const event = &turn->event;
    const tw_slow_call call = {(void (*)(void))fn, data, .id = event->id};

    if (event->status == 0) {
        tw__count_call(&turn->stats, tw_ns_sub(turn->now, event->deadline), event->missed);
        event->missed = smaller_of(event->missed, UINT32_MAX);
    }
    turn->callbacks++;

    begin_watching(&turn->watch, &call, turn->steady_now);
    const unsigned result = fn(event, data);

    end_watching(&turn->watch);
    if (turn->common->slow_hook.threshold != TW_NEVER)
        report_if_slow(turn, call);

    /* Any other bit means that this is no mask, but perhaps a negative errno. */
    if (result > (TW_TASK_DONE | TW_TASK_SLOW))
        return false;
    turn->must_yield |= (result & TW_TASK_SLOW) != 0;
    return (result & TW_TASK_DONE) != 0;
}

void tw__turn_release(tw__turn *turn, const tw__release *release)
{
    const tw_slow_call call = {(void (*)(void))release->fn, release->data, .id = release->id};

    turn->releases++;
    begin_watching(&turn->watch, &call, turn->steady_now);
    release->fn(release->data);
    end_watching(&turn->watch);
}
