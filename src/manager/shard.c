/* A shard as a whole: its lock, its time, where its timers are, and when it needs its worker. */
#include "shard_state.h"

static size_t shard_size(void)
{
    return sizeof(tw__shard) + tw_wheel_size();
}

tw__shard *tw__shard_new(tw__common *common, tw__wakeup *wakeup, unsigned number)
{
    const tw__shared_clock *const clock = &common->clock;
    tw__shard *const shard = tw__pages_new(shard_size());

    if (shard == NULL)
        return NULL;

    const tw_ns now = tw__now(clock);
    tw_wheel *const wheel =
        tw_wheel_init(shard + 1, tw_wheel_size(), tick_containing(&clock->tick, now));

    tw__base_init(&shard->base, wheel, clock->tick);
    tw__base_note_wall_time(&shard->base, now, tw__steady_at(clock, now));
    shard->earliest_tick = TW_NEVER;
    shard->wake_tick = TW_NEVER;
    shard->latest_wall_time = clock->kind == TW_CLOCK_WALL ? now : 0;
    shard->trim.time = TW_NEVER;
    shard->common = common;
    shard->id_key = common->id_key;
    shard->wakeup = wakeup;
    shard->number = number;
    return shard;
}

void tw__shard_free(tw__shard *shard)
{
    assert(shard->running == NULL && tw__shard_pending(shard) == 0);
    tw__slab_destroy(&shard->slab);
    tw__pages_free(shard, shard_size());
}

/* Ends are read before starts, so every end that is counted has its start counted too. */
uint64_t tw__shard_pending(const tw__shard *shard)
{
    const uint64_t ended = counter_read(&shard->ended);

    return counter_read(&shard->started) - ended;
}

void tw__shard_add_stats(const tw__shard *shard, tw_stats *stats)
{
    stats->pending += tw__shard_pending(shard);
    stats->started += counter_read(&shard->started);
    stats->moved += counter_read(&shard->moved);
    stats->cancelled += counter_read(&shard->cancelled);
    stats->releases_owed += tw__shard_releases_owed(shard);
}

/* The lock is not fair, and a caller that took it again and again could keep the worker out. */
OUT_OF_LINE static void stand_back_for_worker(const tw__shard *shard)
{
    enum { A_FEW_MICROSECONDS = 256 };

    for (int pauses = 0; shard->worker_waits && pauses < A_FEW_MICROSECONDS; pauses++)
        pause_in_spin();
}

void tw__shard_lock(tw__shard *shard)
{
    if (shard->worker_waits)
        stand_back_for_worker(shard);
    tw__lock_take(&shard->lock);
}

void tw__shard_unlock(tw__shard *shard)
{
    assert(shard->lock.is_held);
    tw__lock_free(&shard->lock);
}

void tw__shard_lock_for_worker(tw__shard *shard)
{
    if (tw__lock_try(&shard->lock) || tw__lock_spin(&shard->lock))
        return;
    shard->worker_waits = true;
    tw__lock_take(&shard->lock);
    shard->worker_waits = false;
}

bool tw__shard_lock_unless_busy(tw__shard *shard, const tw__turn *turn)
{
    if (!turn->waits)
        return tw__lock_try(&shard->lock) || tw__lock_spin(&shard->lock);
    tw__shard_lock_for_worker(shard);
    return true;
}

tw__rank tw__shard_publish(tw__shard *shard)
{
    tw__rank first;
    uint64_t wake_tick;

    while (shard->first_due < shard->end_of_due && shard->due[shard->first_due] == NULL)
        shard->first_due++;

    if (shard->first_due < shard->end_of_due) {
        tw_entry *const entry = shard->due[shard->first_due];

        first = (tw__rank){tw_entry_deadline(entry), record_of(entry)->sequence};
        wake_tick = first.tick;
    } else {
        wake_tick = tw__base_next_wake(&shard->base);
        first = (tw__rank){tw__wheel_earliest_expiry(shard->base.wheel), 0};
    }

    if (shard->earliest_tick != first.tick)
        shard->earliest_tick = first.tick;
    if (shard->wake_tick != wake_tick)
        shard->wake_tick = wake_tick;
    return first;
}

/* On the manual clock only an advance makes timers due, and it looks at the shards itself. */
OUT_OF_LINE static void wake_worker_in_time(tw__shard *shard)
{
    tw__shard_publish(shard);
    if (shard->common->clock.kind != TW_CLOCK_MANUAL)
        tw__wakeup_ask(shard->wakeup, tick_begins(&shard->base.tick, shard->wake_tick));
}

static void rewind_shard(tw__shard *shard, tw_ns from, tw_ns to)
{
    size_t count = 0;

    for (size_t i = shard->first_due; i < shard->end_of_due; i++) {
        if (shard->due[i] != NULL)
            shard->due[count++] = shard->due[i];
    }
    shard->first_due = 0;
    shard->end_of_due = 0;
    tw__base_note_step_back(&shard->base, from, to, tw__steady_now(&shard->common->clock));
    tw__base_rewind(&shard->base, to, shard->due, count);
    wake_worker_in_time(shard);
}

/* Under the lock, a read that is less than the one before can only mean a step. */
OUT_OF_LINE static void follow_wall_clock(tw__shard *shard, tw_ns now)
{
    const tw_ns latest = counter_read(&shard->latest_wall_time);

    counter_set(&shard->latest_wall_time, now);
    if (now < latest)
        rewind_shard(shard, latest, now);
}

tw_ns tw__shard_now(tw__shard *shard)
{
    const tw__shared_clock *const clock = &shard->common->clock;
    const tw_ns now = tw__now(clock);

    if (clock->kind == TW_CLOCK_WALL)
        follow_wall_clock(shard, now);
    return now;
}

tw__next_wake tw__shard_next_wake(tw__shard *shard, tw_ns now)
{
    /* A caller may merely have read the clock after the worker did. */
    const tw_ns latest = counter_read(&shard->latest_wall_time);

    if (now < latest && tw__now(&shard->common->clock) < latest) {
        tw__shard_lock_for_worker(shard);
        tw__shard_now(shard);
        tw__shard_unlock(shard);
    }
    return (tw__next_wake){.earliest_tick = shard->earliest_tick, .wake_tick = shard->wake_tick};
}

uint64_t tw__shard_next_sequence(tw__shard *shard, tw_ns now)
{
    tw__shared_clock *const clock = &shard->common->clock;
    const uint64_t sequence = LIKELY(clock->is_usual) ? now : tw__sequence_at(clock, now);

    shard->last_sequence = larger_of(shard->last_sequence, sequence);
    return shard->last_sequence;
}

OUT_OF_LINE FLATTENED static void insert_in_full(tw__shard *shard, tw_timer *timer, tw_ns now)
{
    tw__base_start(&shard->base, timer, now, shard->common->clock.advancing);
    if (tw__base_earliest_wake(&shard->base) < shard->wake_tick ||
        tw_entry_deadline(&timer->entry) < shard->earliest_tick)
        wake_worker_in_time(shard);
}

void tw__shard_insert(tw__shard *shard, tw__record *record, tw_ns now)
{
    assert(!tw_entry_pending(&record->timer.entry));
    record->sequence = shard->last_sequence;
    if (!tw__base_start_quietly(&shard->base, &record->timer, now))
        insert_in_full(shard, &record->timer, now);
}

OUT_OF_LINE static void remove_from_due_list(tw__shard *shard, const tw__record *record)
{
    size_t place = shard->first_due;

    while (shard->due[place] != &record->timer.entry) {
        place++;
        assert(place < shard->end_of_due);
    }
    shard->due[place] = NULL;
}

bool tw__shard_unlink(tw__shard *shard, tw__record *record)
{
    if (tw_wheel_cancel(shard->base.wheel, &record->timer.entry))
        return true;
    if (record == shard->running)
        return false;
    remove_from_due_list(shard, record);
    return true;
}

bool tw__shard_drop_call(tw__shard *shard, tw__record *record)
{
    if (!tw__shard_unlink(shard, record))
        return false;
    tw__shard_add_credit(shard, 1);
    return true;
}

tw__release tw__shard_forget(tw__shard *shard, tw__record *record)
{
    const tw__release release = {record->release, record->timer.data, record->id};

    assert(record->id != 0 && !tw_entry_pending(&record->timer.entry));
    record->id = 0;
    shard->foreground -= !record->timer.background;
    if (shard->sweep.blocks_shutdown)
        tw__shard_update_blocker(shard);
    return release;
}
