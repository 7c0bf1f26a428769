/*
 * The releases of cancelled timers. A cancel runs its own, so that usually nothing is left behind.
 * A "late" release is one that has to run on the worker. Until it has, the timer's record is a
 * node in its shard's list. Starts are refused rather than let that list grow without end.
 */
#include "shard_state.h"

enum {
    /* A shard may always owe this many, so a thread is not refused for the backlog of others. */
    FEW_OWED = THRESHOLD(512, 4),

    /* With `max_pending`, a manager may owe this many even if that limit is less. */
    MOST_OWED_WITH_LIMIT = 1 << 16,

    /* Without it, a shard may owe this many more than it has ever had timers. */
    MOST_OWED_BEYOND_PENDING = 1 << 20
};

bool tw__task_has_late_release(const tw__common *common, const tw_task *task)
{
    return task->release != NULL &&
           (common->releases_on_worker || (task->flags & TW_FLAG_RELEASE_ON_WORKER) != 0);
}

uint64_t tw__shard_releases_owed(const tw__shard *shard)
{
    const uint64_t begun = counter_read(&shard->releases.begun);

    return counter_read(&shard->releases.caused) - begun;
}

/* How many more releases the shard may owe before it is over the limit. */
static uint64_t room_for_releases(const tw__shard *shard)
{
    const tw__common *const common = shard->common;
    const uint64_t owed = tw__shard_releases_owed(shard);

    if (common->quota.limit == 0)
        return tw_ns_sub(shard->releases.most_pending + MOST_OWED_BEYOND_PENDING + 1, owed);

    uint64_t room = saturating_sum(larger_of(common->quota.limit, MOST_OWED_WITH_LIMIT), 1);

    for (unsigned number = 0; number < MOST_SHARDS; number++) {
        const tw__shard *const other = common->shards[number];

        if (other != NULL)
            room -= smaller_of(room, tw__shard_releases_owed(other));
    }

    /* Other shards use up the same room, so this one soon looks again. */
    return larger_of(smaller_of(room, FEW_OWED), tw_ns_sub(FEW_OWED + 1, owed));
}

/* Counting reads what other threads write, so it is done only when the known room is used up. */
OUT_OF_LINE static bool find_room_for_releases(tw__shard *shard)
{
    const uint64_t room = room_for_releases(shard);

    shard->releases.next_check = counter_read(&shard->releases.caused) + room;
    return room > 0;
}

bool tw__shard_admits_releases(tw__shard *shard, size_t count)
{
    if (counter_read(&shard->releases.caused) >= shard->releases.next_check &&
        !find_room_for_releases(shard))
        return false;

    shard->releases.most_pending =
        larger_of(shard->releases.most_pending, tw__shard_pending(shard) + count);
    return true;
}

static void owe_release(tw__shard *shard, tw__record *record, const tw__release *release)
{
    owed_list *const list = &shard->releases.list;

    record->owed.release = *release;
    record->owed.next = NULL;
    counter_add(&shard->releases.caused, 1);
    if (list->first != NULL) {
        list->last->owed.next = record;
    } else {
        list->first = record;
        tw__wakeup_ask_within(shard->wakeup, MAINTENANCE_DELAY);
    }
    list->last = record;
}

tw__release tw__shard_free_cancelled(tw__shard *shard, tw__record *record)
{
    const tw__release release = tw__shard_forget(shard, record);

    if (release.fn != NULL && (shard->common->releases_on_worker ||
                               timer_has_flag(&record->timer, TIMER_RELEASE_ON_WORKER))) {
        owe_release(shard, record, &release);
        return (tw__release){0};
    }
    tw__shard_free_record(shard, id_index(&shard->id_key, release.id));
    return release;
}

/* Takes the whole list, which the worker can then go through without the lock. */
static void collect_releases(tw__shard *shard, const tw__turn *turn)
{
    if (tw__shard_releases_owed(shard) == 0 || !tw__shard_lock_unless_busy(shard, turn))
        return;
    shard->releases.collected = shard->releases.list.first;
    shard->releases.list.first = NULL;
    tw__shard_unlock(shard);
}

static void free_spent_under_lock(tw__shard *shard)
{
    tw__shard_lock_for_worker(shard);
    tw__shard_free_spent(shard);
    tw__shard_unlock(shard);
}

/* Returns false if the turn has had no time for some. */
static bool run_collected_releases(tw__shard *shard, tw__turn *turn)
{
    while (shard->releases.collected != NULL) {
        const tw__record *const record = shard->releases.collected;

        if (!turn_has_time(turn) && !turn->is_for_advance)
            return false;
        if (shard->spent_count == MOST_AT_ONCE)
            free_spent_under_lock(shard);

        shard->releases.collected = record->owed.next;
        prefetch_record(record->owed.next);
        counter_add(&shard->releases.begun, 1);
        tw__turn_release(turn, &record->owed.release);
        tw__turn_read_clock(turn);
        shard->spent[shard->spent_count++] = id_index(&shard->id_key, record->owed.release.id);
    }
    return true;
}

FLATTENED bool tw__shard_run_releases(tw__shard *shard, tw__turn *turn)
{
    const size_t releases_before = turn->releases;

    if (!run_collected_releases(shard, turn))
        return false;
    collect_releases(shard, turn);
    if (!run_collected_releases(shard, turn))
        return false;
    if (turn->releases != releases_before)
        free_spent_under_lock(shard);
    return true;
}
