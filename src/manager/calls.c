/*
 * Expiring a shard's timers, and calling them. A timer goes from the wheel to the short due list,
 * and from there to its call. All three change under the lock, so a cancel's answer is exact.
 */
#include "shard_state.h"

static void read_clock_under_lock(tw__shard *shard, tw__turn *turn)
{
    tw__turn_note_time(turn, tw__shard_now(shard));
    if (turn->common->clock.kind == TW_CLOCK_WALL)
        tw__base_note_wall_time(&shard->base, turn->now, turn->steady_now);
}

static void lock_and_read_clock(tw__shard *shard, tw__turn *turn)
{
    tw__shard_lock_for_worker(shard);
    read_clock_under_lock(shard, turn);
}

static bool due_list_is_empty(const tw__shard *shard)
{
    return shard->first_due == shard->end_of_due;
}

/* A whole tick's records and data would push its links out of the cache before they are followed.
 */
static void load_only_links(tw_entry *entry, void *unused)
{
    (void)entry;
    (void)unused;
}

static void add_to_due_list(tw_entry *entry, void *context)
{
    tw__shard *const shard = context;

    shard->due[shard->end_of_due++] = entry;
    prefetch_for_write(&record_of(entry)->id);
    prefetch_for_write(timer_of(entry)->data);
}

/* Advances the wheel as far as the due list has room. Returns false if it has more to do. */
OUT_OF_LINE static bool expire_timers(tw__shard *shard, tw__turn *turn)
{
    if (due_list_is_empty(shard)) {
        shard->first_due = 0;
        shard->end_of_due = 0;
    }

    const uint64_t tick = tick_containing(&shard->base.tick, turn->now);
    const size_t room = MOST_AT_ONCE - shard->end_of_due;

    tw__base_prefetch(&shard->base, tick, SIZE_MAX, load_only_links);

    const bool finished =
        room == 0 || tw__base_advance(&shard->base, tick, room, add_to_due_list, NULL, shard);

    read_clock_under_lock(shard, turn);
    return finished;
}

bool tw__shard_move_timers(tw__shard *shard, tw__turn *turn)
{
    if (!tw__shard_lock_unless_busy(shard, turn))
        return false;
    if (turn->common->clock.kind == TW_CLOCK_WALL)
        read_clock_under_lock(shard, turn);

    const bool finished = expire_timers(shard, turn);

    tw__shard_publish(shard);
    tw__shard_unlock(shard);
    return !finished;
}

static void begin_call(tw__shard *shard, tw__turn *turn, tw__record *record, int status)
{
    tw_timer *const timer = &record->timer;

    assert(shard->running == NULL && record->id != 0 && !tw_entry_pending(&timer->entry));
    assert((status != 0 || timer->deadline <= turn->now) && "no timer is early");

    shard->running = record;
    turn->event.id = record->id;
    turn->event.status = status;
    turn->event.deadline = timer->deadline;
    turn->event.missed = status == 0 ? tw__base_begin_call(&shard->base, timer, turn->now) : 0;
    if (status != 0)
        counter_add(&shard->cancelled, 1);

    /* A last call frees its quota at once, so that the callback can start a successor. */
    if (tw_entry_pending(&timer->entry))
        record->sequence = tw__shard_next_sequence(shard, turn->now);
    else
        tw__shard_add_credit(shard, 1);
}

/* Returns the release to run, if the timer has ended. */
static tw__release end_call(tw__shard *shard, bool done)
{
    tw__record *const record = shard->running;
    tw__release release = {0};

    if (done)
        tw__shard_drop_call(shard, record);
    if (!tw_entry_pending(&record->timer.entry)) {
        counter_add(&shard->ended, !shard->running_cancelled);
        release = tw__shard_forget(shard, record);
        if (shard->spent_count == MOST_AT_ONCE)
            tw__shard_free_spent(shard);
        shard->spent[shard->spent_count++] = id_index(&shard->id_key, release.id);
    }
    shard->running = NULL;
    shard->running_cancelled = false;
    shard->running_awaited = false;
    return release;
}

OUT_OF_LINE static void wake_waiters(tw__monitor *monitor)
{
    tw__monitor_lock(monitor);
    tw__monitor_broadcast(monitor);
    tw__monitor_unlock(monitor);
}

/* With no release between them, one taking of the lock ends a call and begins the next. */
void tw__shard_call(tw__shard *shard, tw__turn *turn, tw__record *record, int status)
{
    const tw_task_fn fn = record_callback(record);
    void *const data = record->timer.data;

    begin_call(shard, turn, record, status);
    tw__shard_unlock(shard);

    const bool done = tw__turn_call(turn, fn, data);

    lock_and_read_clock(shard, turn);

    const bool was_awaited = shard->running_awaited;
    const tw__release release = end_call(shard, done);

    if (release.fn == NULL && !was_awaited)
        return;

    tw__shard_unlock(shard);
    if (was_awaited)
        wake_waiters(&shard->common->monitor);
    if (release.fn != NULL)
        tw__turn_release(turn, &release);
    lock_and_read_clock(shard, turn);
}

static void call_first_due(tw__shard *shard, tw__turn *turn)
{
    tw__record *const record = record_of(shard->due[shard->first_due++]);

    /* A timer that comes due before the sweep reaches it must not slip through. */
    tw__shard_call(shard, turn, record, tw__shard_is_ending(shard, record) ? -ECANCELED : 0);
}

FLATTENED tw__rank tw__shard_call_due(tw__shard *shard, tw__turn *turn, tw__rank last)
{
    /* With no wait the turn's time still serves, but a step of the wall clock must be seen. */
    if (turn->common->clock.kind == TW_CLOCK_WALL || !tw__lock_try(&shard->lock))
        lock_and_read_clock(shard, turn);

    tw__rank next = tw__shard_publish(shard);

    if (due_list_is_empty(shard)) {
        expire_timers(shard, turn);
        next = tw__shard_publish(shard);
    }

    /* One call is made even if that took all the time, so that every turn gets somewhere. */
    while (!due_list_is_empty(shard) && !rank_is_before(last, next)) {
        call_first_due(shard, turn);
        next = tw__shard_publish(shard);
        if (!turn_has_time(turn))
            break;
    }

    if (due_list_is_empty(shard))
        tw__shard_free_spent(shard);
    tw__shard_unlock(shard);
    return next;
}

static bool is_running(tw__shard *shard, tw_id id)
{
    tw__shard_lock(shard);

    const bool running = shard->running != NULL && shard->running->id == id;

    tw__shard_unlock(shard);
    return running;
}

void tw__shard_await_call(tw__shard *shard, tw_id id)
{
    tw__monitor *const monitor = &shard->common->monitor;

    tw__monitor_lock(monitor);
    while (is_running(shard, id))
        tw__monitor_wait(monitor, TW_NEVER);
    tw__monitor_unlock(monitor);
}
