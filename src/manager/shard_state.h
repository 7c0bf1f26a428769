/* A shard's fields, and what its files ask of each other. The functions here need its lock. */
#ifndef TICKWHEEL_MANAGER_SHARD_STATE_H
#define TICKWHEEL_MANAGER_SHARD_STATE_H

#include "shard.h"

#include <assert.h>
#include <errno.h>

/* The most timers that the worker expires, moves or looks at before it lets go of the lock. */
enum { MOST_AT_ONCE = THRESHOLD(128, 3) };

/* Cancelled timers' records, oldest first. It is empty if `first` is NULL. */
typedef struct {
    tw__record *first;
    tw__record *last;
} owed_list;

/*
 * While one thread starts timers and the worker calls them, a cache line that both write moves
 * between their processors for each timer. So the fields are grouped by who writes them.
 */
struct tw__shard {
    /* The lock, and all else that both need for each timer. */
    tw__lock lock;
    tw__record *running;    /* whose callback is running, or NULL */
    bool running_cancelled; /* that timer has been cancelled */
    bool running_awaited;   /* and some thread waits for the callback to return */
    size_t foreground; /* timers that are not background, and whose last call has not returned */
    tw__counter ended;
    tw__counter credit; /* under `max_pending` */

    /* Seldom written. The worker reads these in every turn, without the lock. */
    char apart_from_lock[CACHE_LINE];
    _Atomic uint64_t earliest_tick;
    _Atomic uint64_t wake_tick;
    tw__counter latest_wall_time;
    atomic_bool worker_waits; /* for the lock */
    tw__id_key id_key;
    tw__common *common;
    tw__wakeup *wakeup;
    unsigned number;

    struct {
        bool blocks_shutdown;
        _Atomic tw__ending done; /* all the timers that this ends have had their last call */
        tw__ending under_way;    /* for what `index` has come so far */
        uint32_t index;
    } sweep;

    struct {
        _Atomic tw_ns time; /* of the next trim */
        uint32_t index;     /* how far one has come, or 0; only the worker uses this */
    } trim;

    /* Written by callers, and by the worker once for many timers. */
    char apart_from_seldom[CACHE_LINE];
    tw__base base;
    tw__slab slab;
    uint64_t last_sequence;
    tw__counter started;
    tw__counter moved;
    tw__counter cancelled;

    struct {
        owed_list list;
        tw__counter caused;
        uint64_t next_check; /* until `caused` gets here, the backlog is under its limit */
        uint64_t most_pending;

        /* Only the worker writes these, and needs no lock for that. */
        char apart_from_callers[CACHE_LINE];
        tw__record *collected;
        tw__counter begun;
    } releases;

    /* Timers that have left the wheel, in their order. A cancel or a reset leaves a NULL. */
    size_t first_due;
    size_t end_of_due;
    tw_entry *due[MOST_AT_ONCE];

    /* The indexes of records that the worker is done with. It frees them together. */
    size_t spent_count;
    uint32_t spent[MOST_AT_ONCE];
};

/* shard.c */

void tw__shard_lock(tw__shard *shard);
void tw__shard_unlock(tw__shard *shard);

/* For the worker. The second fails if the lock is not soon free, unless the turn waits. */
void tw__shard_lock_for_worker(tw__shard *shard);
bool tw__shard_lock_unless_busy(tw__shard *shard, const tw__turn *turn);

/* Reads the clock. If the wall clock has stepped back, that plans the shard's timers again. */
tw_ns tw__shard_now(tw__shard *shard);

/* The next sequence number. They never fall, which keeps the timers of each tick sorted. */
uint64_t tw__shard_next_sequence(tw__shard *shard, tw_ns now);

/* Brings the shard's next wake-up up to date, and returns the rank that no timer is before. */
tw__rank tw__shard_publish(tw__shard *shard);

/* Puts a timer in the wheel by its deadline, with the latest sequence number. */
void tw__shard_insert(tw__shard *shard, tw__record *record, tw_ns now);

/* Takes a timer out of the wheel or the due list. Returns false if it was in neither. */
bool tw__shard_unlink(tw__shard *shard, tw__record *record);

/* The same for a timer that is to have no such call, which also frees its quota. */
bool tw__shard_drop_call(tw__shard *shard, tw__record *record);

/* Makes the id of a timer stale once it has had its last call, and returns its release. */
tw__release tw__shard_forget(tw__shard *shard, tw__record *record);

/* calls.c: calls a timer that is unlinked, and lets go of the lock meanwhile. */
void tw__shard_call(tw__shard *shard, tw__turn *turn, tw__record *record, int status);

/* quota.c. The first returns false if the shard's own credit does not serve. */
bool tw__shard_use_credit(tw__shard *shard, size_t count);
void tw__shard_add_credit(tw__shard *shard, size_t count);

/* Makes room for one timer, even past the limit. No other is then let in until that is made up. */
void tw__shard_overdraw(tw__shard *shard);

/* releases.c */

/* Whether `count` more timers may start, if the worker is to run their releases. */
bool tw__shard_admits_releases(tw__shard *shard, size_t count);

/* Frees a cancelled timer. Returns its release, unless that is left for the worker. */
tw__release tw__shard_free_cancelled(tw__shard *shard, tw__record *record);

/* shutdown.c */

/* Whether the shutdown gives this timer -ECANCELED. */
bool tw__shard_is_ending(const tw__shard *shard, const tw__record *record);

/* Call these in a shutdown: when a foreground timer has ended, and when new timers have come. */
void tw__shard_update_blocker(tw__shard *shard);
void tw__shard_sweep_again(tw__shard *shard);

/* trim.c: these free one record, or all that are spent. */
void tw__shard_free_record(tw__shard *shard, uint32_t index);
void tw__shard_free_spent(tw__shard *shard);

#endif
