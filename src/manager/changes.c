/* What any thread does to a shard's timers: starting, changing, cancelling and listing them. */
#include "shard_state.h"

/* Reads the clock for a start or a reset, and takes its sequence number. */
static tw_ns take_time(tw__shard *shard)
{
    const tw_ns now = tw__shard_now(shard);

    tw__shard_next_sequence(shard, now);
    return now;
}

/* Makes a timer from a record that was reserved. */
static void add_timer(tw__shard *shard, const tw_task *task, tw_ns since, tw_ns now, tw_id *id)
{
    const tw__taken taken = tw__slab_take(&shard->slab);
    const bool absolute = (task->flags & TW_FLAG_ABSOLUTE) != 0;
    tw__record *const record = taken.record;

    assert(record->id == 0);
    record->id = id_make(&shard->id_key, taken.index, shard->number, taken.generation);
    record->release = task->release;
    record->timer = (tw_timer){.data = task->data,
                               .callback = (tw_timer_fn)(void (*)(void))task->fn,
                               .deadline = saturating_sum(absolute ? 0 : since, task->delay),
                               .period = task->period,
                               .missed_policy = (uint8_t)task->missed,
                               .background = (task->flags & TW_FLAG_BACKGROUND) != 0};
    timer_set_flag(&record->timer, TIMER_RELEASE_ON_WORKER,
                   (task->flags & TW_FLAG_RELEASE_ON_WORKER) != 0);
    tw__shard_insert(shard, record, now);

    shard->foreground += !record->timer.background;
    counter_add(&shard->started, 1);
    if (id != NULL)
        *id = record->id;
}

/* A shutdown sets the phase and then takes each shard's lock, so it cannot overlook this timer. */
static int reserve_one(tw__shard *shard, const tw_task *task)
{
    if (tw__life_is_closing(&shard->common->life))
        return -EAGAIN;
    if (tw__task_has_late_release(shard->common, task) && !tw__shard_admits_releases(shard, 1))
        return -EAGAIN;
    if (!tw__shard_use_credit(shard, 1))
        return -EAGAIN;

    const int error = tw__slab_reserve(&shard->slab, 1);

    if (error != 0)
        tw__shard_add_credit(shard, 1);
    return error;
}

int tw__shard_start(tw__shard *shard, const tw_task *task, tw_id *id)
{
    tw__shard_lock(shard);

    const int error = reserve_one(shard, task);

    if (error == 0) {
        const tw_ns now = take_time(shard);

        add_timer(shard, task, now, now, id);
    }
    tw__shard_unlock(shard);
    return error;
}

int tw__shard_reserve(tw__shard *shard, size_t count, bool has_late_releases)
{
    /* Mapping a block takes a system call, so the worker gets a chance between two. */
    for (size_t reserved = 0; reserved < count; reserved += BLOCK_RECORDS) {
        const size_t part = (size_t)smaller_of(count - reserved, BLOCK_RECORDS);

        tw__shard_lock(shard);
        const bool is_admitted =
            !has_late_releases || tw__shard_admits_releases(shard, reserved + part);
        const int error = is_admitted ? tw__slab_reserve(&shard->slab, part) : -EAGAIN;

        tw__shard_unlock(shard);
        if (error != 0) {
            tw__shard_unreserve(shard, reserved);
            return error;
        }
    }
    return 0;
}

void tw__shard_unreserve(tw__shard *shard, size_t count)
{
    if (count == 0)
        return;
    tw__shard_lock(shard);
    tw__slab_unreserve(&shard->slab, count);
    tw__shard_unlock(shard);
}

void tw__shard_start_reserved(tw__shard *shard, const tw_task *task, tw_ns since, tw_id *id)
{
    tw__shard_lock(shard);

    /* A steady clock need not be read again. On any clock, a task that has come due since the batch
     * began must not pass those before it. */
    const bool is_usual = shard->common->clock.is_usual;
    const tw_ns now = is_usual ? since : tw__shard_now(shard);

    tw__shard_next_sequence(shard, now);
    add_timer(shard, task, since, smaller_of(now, since), id);
    if (tw__life_is_closing(&shard->common->life))
        tw__shard_sweep_again(shard);
    tw__shard_unlock(shard);
}

/* Locks the shard, and returns the record that an id points to, if any, without reading it yet. */
static tw__record *lock_and_locate(tw__shard *shard, tw_id id)
{
    const uint32_t index = id_index(&shard->id_key, id);

    tw__shard_lock(shard);
    return id != 0 ? tw__slab_find(&shard->slab, index) : NULL;
}

OUT_OF_LINE static void cancel_running(tw__shard *shard, bool will_wait)
{
    if (!shard->running_cancelled) {
        shard->running_cancelled = true;
        counter_add(&shard->cancelled, tw__shard_drop_call(shard, shard->running));
        counter_add(&shard->ended, 1);
    }

    /* The call cannot end while we hold the lock, so the manager is still there. */
    if (will_wait) {
        shard->running_awaited = true;
        shard->common->references++;
    }
}

int tw__shard_cancel(tw__shard *shard, tw_id id, bool will_wait)
{
    tw__record *const record = lock_and_locate(shard, id);
    tw__release release = {0};
    int result;

    if (record == NULL || record->id != id) {
        result = -ENOENT;
    } else if (record == shard->running) {
        cancel_running(shard, will_wait);
        result = TW_CANCEL_RUNNING;
    } else {
        tw__shard_drop_call(shard, record);
        counter_add(&shard->cancelled, 1);
        counter_add(&shard->ended, 1);
        release = tw__shard_free_cancelled(shard, record);
        result = TW_CANCEL_OK;
    }
    tw__shard_unlock(shard);

    if (release.fn != NULL)
        release.fn(release.data);
    return result;
}

/* False also for a timer that was cancelled, and is still in its last call. */
static bool is_live(const tw__shard *shard, const tw__record *record, tw_id id)
{
    if (record == NULL || record->id != id)
        return false;
    return record != shard->running || !shard->running_cancelled;
}

/* Whether a timer may be changed. Returns 0, -ENOENT or -ESHUTDOWN. */
static int check_change(const tw__shard *shard, const tw__record *record, tw_id id)
{
    if (!is_live(shard, record, id))
        return -ENOENT;
    return tw__shard_is_ending(shard, record) ? -ESHUTDOWN : 0;
}

int tw__shard_reset(tw__shard *shard, tw_id id, tw_ns time, bool absolute)
{
    tw__record *const record = lock_and_locate(shard, id);

    /* An idle timeout's record is out of the cache. It arrives while the clock is read. */
    prefetch_record(record);

    const tw_ns now = take_time(shard);
    const int error = check_change(shard, record, id);

    if (error == 0) {
        /* A job that rests between its runs must not lose its place to a newcomer. */
        if (!tw__shard_unlink(shard, record))
            tw__shard_overdraw(shard);
        record->timer.deadline = saturating_sum(absolute ? 0 : now, time);
        tw__shard_insert(shard, record, now);
        counter_add(&shard->moved, 1);
    }
    tw__shard_unlock(shard);
    return error;
}

int tw__shard_set_period(tw__shard *shard, tw_id id, tw_ns period)
{
    tw__record *const record = lock_and_locate(shard, id);
    const int error = check_change(shard, record, id);

    if (error == 0)
        record->timer.period = period;
    tw__shard_unlock(shard);
    return error;
}

static bool has_next_call(const tw__shard *shard, const tw__record *record)
{
    return record != shard->running || tw_entry_pending(&record->timer.entry);
}

int tw__shard_remaining(tw__shard *shard, tw_id id, tw_ns *remaining)
{
    const tw__record *const record = lock_and_locate(shard, id);
    const tw_ns now = tw__shard_now(shard);
    const bool found = is_live(shard, record, id);

    if (found)
        *remaining = has_next_call(shard, record) ? tw_ns_sub(record->timer.deadline, now) : 0;
    tw__shard_unlock(shard);
    return found ? 0 : -ENOENT;
}

static tw_task task_of(const tw__record *record, tw_ns now)
{
    const tw_timer *const timer = &record->timer;
    tw_task task = {.delay = tw_ns_sub(timer->deadline, now),
                    .period = timer->period,
                    .fn = record_callback(record),
                    .data = timer->data,
                    .release = record->release,
                    .missed = timer_missed_policy(timer)};

    if (timer->background)
        task.flags |= TW_FLAG_BACKGROUND;
    if (timer_has_flag(timer, TIMER_RELEASE_ON_WORKER))
        task.flags |= TW_FLAG_RELEASE_ON_WORKER;
    return task;
}

/* A walk over a shard's pending timers, a few at a time. */
enum { TIMERS_PER_PAGE = THRESHOLD(32, 2) };

typedef struct {
    uint32_t next_index;
    uint32_t end_index;
    size_t count;
    tw_id ids[TIMERS_PER_PAGE];
    tw_task tasks[TIMERS_PER_PAGE];
} timer_page;

/* Copies the next timers into `page`, which may be none. Returns false if they are the last. */
static bool copy_next_page(tw__shard *shard, timer_page *page)
{
    bool has_more = true;

    tw__shard_lock(shard);

    const tw_ns now = tw__shard_now(shard);

    /* Otherwise a walk could chase new timers for as long as somebody starts them. */
    if (page->next_index == 0)
        page->end_index = tw__slab_end(&shard->slab);

    page->count = 0;
    for (size_t seen = 0; seen < TIMERS_PER_PAGE && has_more; seen++) {
        const tw__record *const record = tw__slab_next(&shard->slab, &page->next_index);

        has_more = record != NULL && page->next_index <= page->end_index;
        if (has_more && record->id != 0 && has_next_call(shard, record)) {
            page->ids[page->count] = record->id;
            page->tasks[page->count++] = task_of(record, now);
        }
    }
    tw__shard_unlock(shard);
    return has_more;
}

/* Records never move, so a walk by their indexes meets a timer that stays exactly once. */
size_t tw__shard_each(tw__shard *shard, void (*each)(tw_id id, const tw_task *task, void *context),
                      void *context)
{
    timer_page page = {0};
    size_t total = 0;
    bool has_more;

    do {
        has_more = copy_next_page(shard, &page);
        total += page.count;
        for (size_t i = 0; i < page.count && each != NULL; i++)
            each(page.ids[i], &page.tasks[i], context);
    } while (has_more);
    return total;
}
