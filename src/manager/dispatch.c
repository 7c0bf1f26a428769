#include "dispatch.h"

#include <errno.h>

#include "../os/clock.h"
#include "reclaim.h"

/* Whoever learns that a timer has ended must find its place free, and the stats up to date. */
static void end_timer(tw__worker *worker, tw__slot *slot)
{
    if (tw_entry_pending(&slot->timer.entry))
        tw_timer_cancel(worker->queue, &slot->timer);
    count_one(&worker->tally.ended);
    tw__life_give_places(worker->setup->life, 1);
}

void tw__cancel_running(tw__worker *worker)
{
    if (worker->running_cancelled)
        return;
    if (tw_entry_pending(&worker->running->timer.entry))
        count_one(&worker->tally.cancelled);
    end_timer(worker, worker->running);
    worker->running_cancelled = true;
}

static void finish_after_last_call(tw__worker *worker, tw__slot *slot)
{
    void (*const release)(void *data) = slot->release;
    void *const data = slot->timer.data;

    if (worker->running_cancelled)
        lock_notify(&worker->lock);
    else
        end_timer(worker, slot);
    slot_set_state(slot, SLOT_ENDED);
    tw__worker_update_hold(worker);
    tw__retire_slot(worker, slot);

    if (release != NULL) {
        unlock(&worker->lock);
        release(data);
        lock_urgently(&worker->lock);
    }
}

static unsigned call_unlocked(tw__worker *worker, const tw__slot *slot, const tw_event *event)
{
    const tw_task_fn fn = slot->fn;
    void *const data = slot->timer.data;

    unlock(&worker->lock);
    const unsigned result = fn(event, data);

    lock_urgently(&worker->lock);
    return result;
}

static void report_slow_call(tw__worker *worker, const tw_slow_call *call)
{
    const tw_slow_fn on_slow = worker->on_slow;
    void *const context = worker->on_slow_context;

    worker->slow_reports_begun++;
    unlock(&worker->lock);
    on_slow(call, context);
    lock_urgently(&worker->lock);
    worker->slow_reports_ended++;
    lock_notify(&worker->lock);
}

OUT_OF_LINE static unsigned call_timed(tw__worker *worker, const tw__slot *slot,
                                       const tw_event *event)
{
    const tw_task_fn fn = slot->fn;
    tw_slow_call call = {.callback = (void (*)(void))fn, .data = slot->timer.data, .id = slot->id};

    unlock(&worker->lock);
    const tw_ns began = tw__clock_read(TW_CLOCK_MONOTONIC);
    const unsigned result = fn(event, call.data);

    call.took = tw__clock_read(TW_CLOCK_MONOTONIC) - began;
    lock_urgently(&worker->lock);

    /* The hook may have been changed during the call. */
    if (worker->on_slow != NULL && call.took >= worker->slow_threshold)
        report_slow_call(worker, &call);
    return result;
}

/* Returns whether the callback said that it was slow. */
static bool call_task(tw__worker *worker, tw__slot *slot, int status, tw_ns deadline)
{
    const tw_event event = {.id = slot->id,
                            .status = status,
                            .deadline = deadline,
                            .missed = status == 0 ? slot->timer.missed : 0,
                            .worker = worker->index,
                            .loop = worker->loop,
                            .manager = worker->setup->manager};

    worker->running = slot;
    worker->running_cancelled = false;

    const unsigned result = worker->on_slow == NULL ? call_unlocked(worker, slot, &event)
                                                    : call_timed(worker, slot, &event);

    worker->running = NULL;
    if ((result & TW_TASK_DONE) == 0 && tw_entry_pending(&slot->timer.entry))
        slot_set_state(slot, SLOT_FILED);
    else
        finish_after_last_call(worker, slot);
    return (result & TW_TASK_SLOW) != 0;
}

bool tw__dispatch_last_call(tw__worker *worker, tw__slot *slot, tw_ns deadline)
{
    tw_timer_cancel(worker->queue, &slot->timer);
    count_one(&worker->tally.cancelled);
    return call_task(worker, slot, -ECANCELED, deadline);
}

static bool call_for_expiry(tw__worker *worker, tw__slot *slot, tw_ns deadline)
{
    slot->begun = true;
    tally_expiry(&worker->tally, worker->queue->now - deadline);
    return call_task(worker, slot, 0, deadline);
}

void tw__dispatch_expiry(tw_queue *queue, tw_timer *timer)
{
    tw__worker *const worker = queue->data;
    tw__slot *const slot = TW__CONTAINER_OF(timer, tw__slot, timer);

    /* Periods that the queue has just skipped count only if the timer turns out to be live. */
    const uint64_t missed = queue->stats.missed;

    queue->stats.missed = 0;

    /* A cancel came first, and its shard has the slot. The queue may have planned a next call. */
    if (!slot_claim(slot, SLOT_RUNNING)) {
        tw_timer_cancel(queue, timer);
        tw__worker_update_hold(worker);
        return;
    }
    if (missed > 0)
        count_add(&worker->tally.missed, missed);

    /* A timer that comes due before the sweep reaches it must not slip through as an expiry. */
    const bool slow = shutdown_ends_timer(worker, slot)
                          ? tw__dispatch_last_call(worker, slot, queue->due)
                          : call_for_expiry(worker, slot, queue->due);

    if (slow)
        tw_queue_break(queue);
}
