/*
 * A hierarchical timing wheel: ticks and lists, nothing else.
 *
 * A wheel keeps timeouts in order of their deadlines. Time is a 64-bit count of ticks, of any
 * length you like, and you supply it. Entries expire by deadline, then in the order in which they
 * were started.
 *
 * The wheel reads no clock, makes no system call, takes no lock and allocates nothing once it
 * exists. One thread at a time may use a wheel, and that includes the calls that take it as const.
 *
 * Link with -ltickwheel. Compiled with -ffreestanding, the wheel needs no C library, and lacks
 * tw_wheel_new() and tw_wheel_free().
 */
#ifndef TICKWHEEL_WHEEL_H
#define TICKWHEEL_WHEEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tickwheel/export.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A time that never comes. An entry due then is pending, and does not expire. */
#define TW_NEVER UINT64_MAX

/*
 * A bound on tw_wheel_size() in every release, for wheels in static memory.
 *
 * TW_SMALL_WHEEL, defined both for the library and for its user, picks a wheel for machines with
 * little memory. If only the user defines it, tw_wheel_init() refuses a buffer of this size. The
 * small wheel has the same range and keeps the same order, but moves entries more often:
 *
 *                                                   default    TW_SMALL_WHEEL
 *     this bound, with 32-bit pointers              248 KiB    8 KiB
 *     this bound, with 64-bit pointers              248 KiB    11 KiB
 *     longest delay that never needs a move         256 ticks  8 ticks
 *     factor of delay that adds one move            256        8
 *     most moves of one entry                       7          20
 *     share of a slot that one tick moves, roughly  1/256      1/7
 *     most entries that move in one wake-up         256        8
 *
 * The last is a quarter as many in a wheel of 32,768 entries or more. A lone entry costs one
 * wake-up for each move, and one to expire. An extend that leaves the entry where it is adds the
 * moves of its new delay.
 */
#ifdef TW_SMALL_WHEEL
#define TW_WHEEL_MAX_SIZE ((size_t)(sizeof(void *) <= 4 ? 8 : 11) * 1024)
#else
#define TW_WHEEL_MAX_SIZE ((size_t)248 * 1024)
#endif

typedef struct tw_wheel tw_wheel;

/* Private. */
typedef struct tw_link {
    struct tw_link *next;
    struct tw_link *prev;
} tw_link;

/*
 * One timeout, embedded in the caller's own struct. All zero is idle, and the fields are private.
 * A pending entry belongs to one wheel, and must not be moved, copied or freed.
 */
typedef struct tw_entry {
    tw_link link;
    uint64_t deadline;
} tw_entry;

/*
 * A callback that is given an entry. When it is called for an expiry, the entry is idle. It may
 * then start, extend and cancel any entry, and free any that is idle. It may not advance or free
 * the wheel.
 */
typedef void (*tw_expire_fn)(tw_entry *entry, void *context);

/* Gets a pending entry, and returns true to accept it. It may not change the wheel. */
typedef bool (*tw_match_fn)(tw_entry *entry, void *context);

/*
 * Makes an empty wheel whose time is `now`. Returns NULL when out of memory. The wheel touches its
 * memory only as deadlines fall into it, so most pages of a new one are not resident.
 */
TW_API tw_wheel *tw_wheel_new(uint64_t now);

/*
 * Frees a wheel from tw_wheel_new(); accepts NULL. It touches no entry, so one that was pending
 * must be zeroed before it is used again.
 */
TW_API void tw_wheel_free(tw_wheel *wheel);

/* The bytes that tw_wheel_init() needs. TW_WHEEL_MAX_SIZE is always enough. */
TW_API size_t tw_wheel_size(void);

/*
 * Makes an empty wheel inside `memory`, which may have any alignment and any contents, and must not
 * move. Returns NULL if `memory` is NULL or `size` is under tw_wheel_size(). There is nothing to
 * free.
 */
TW_API tw_wheel *tw_wheel_init(void *memory, size_t size, uint64_t now);

/*
 * Starts an entry, or restarts a pending one, in constant time.
 *
 * A deadline in the past counts as now, so such entries expire in the order of their starts, and
 * not of the deadlines given. To load overdue work in order, make the wheel at a time that is no
 * later than the earliest deadline, start the entries, and then advance.
 */
TW_API void tw_wheel_start(tw_wheel *wheel, tw_entry *entry, uint64_t deadline);

/*
 * Like tw_wheel_start(), but pushing a distant deadline further back only writes to the entry.
 * The deadline is kept exactly, but among equal deadlines the entry may expire in any order.
 */
TW_API void tw_wheel_extend(tw_wheel *wheel, tw_entry *entry, uint64_t deadline);

/* Makes an entry idle, even one that is due, in constant time. Returns true if it was pending. */
TW_API bool tw_wheel_cancel(tw_wheel *wheel, tw_entry *entry);

/*
 * Moves time to `now`, at most TW_NEVER - 1 and never backwards, and calls `expire` for each
 * entry that is due. The cost does not depend on how far time moves. An entry that is started
 * during the call waits for the next one. Advances do not nest.
 *
 * `budget` caps expiries plus internal moves; 0 is no cap. Entries that are due go before the moves
 * that can wait. Returns false if the call ended with work left, even if that is only moves: call
 * again. An entry that was started already due during the call is not such work.
 */
TW_API bool tw_wheel_advance(tw_wheel *wheel, uint64_t now, size_t budget, tw_expire_fn expire,
                             void *context);

/*
 * For prefetching: shows `each` up to `limit` entries of one tick, in no particular order, and
 * returns how many. They stay pending, and `each` may not change the wheel.
 *
 * The tick is the first, up to `now`, that has entries which need no more moves. So 0 does not mean
 * that nothing is due: after a jump, an advance may move and expire entries that were never shown.
 * Let `limit` cover the whole tick, since the entries shown first are not those that expire first.
 */
TW_API size_t tw_wheel_preview(const tw_wheel *wheel, uint64_t now, size_t limit, tw_expire_fn each,
                               void *context);

/*
 * Shows `each` every pending entry, in no particular order, and returns how many. They stay
 * pending, and `each` may not change the wheel. In all else it is like a tw_wheel_find() that
 * accepts nothing.
 */
TW_API size_t tw_wheel_each(tw_wheel *wheel, tw_expire_fn each, void *context);

/*
 * Shows `match` each pending entry at most once, roughly soonest first, and returns the first that
 * it accepts, or NULL. The entry stays pending. It may be called from any callback. Finding and
 * cancelling the first entry, again and again, takes amortised constant time: one call may do the
 * moves that many extends have put off, which can make tw_wheel_next_wake() earlier.
 *
 * An entry comes ahead of a sooner one only if their deadlines differ by less than the width of its
 * slot. Within that width, the order may differ from call to call. The width depends on how far
 * ahead the entry was started (with TW_SMALL_WHEEL, read powers of 8 for those of 256):
 *
 *     started at most      comes early by less than    with a 1 ms tick
 *     256 ticks ahead      1 tick: in expiry order     exact up to 256 ms
 *     256^2                256 ticks                   256 ms, up to 65 s
 *     256^3, and so on     256^2                       65 s, up to 4.6 hours
 *
 * An extended entry comes at its new deadline, and the greatest of its distances counts. For a
 * start during an advance, or after one that returned false, the distance counts from the time of
 * the last advance that returned true. Entries that tw_wheel_clear() has yet to hand back have no
 * order.
 */
TW_API tw_entry *tw_wheel_find(tw_wheel *wheel, tw_match_fn match, void *context);

/* From a callback: ends the advance after it, as if the budget were spent. */
TW_API void tw_wheel_break(tw_wheel *wheel);

/*
 * Makes each entry idle in turn and hands it to `each`, which may be NULL, in no particular order.
 * `each` may do what an expiry may; an entry that it starts or extends stays pending.
 */
TW_API void tw_wheel_clear(tw_wheel *wheel, tw_expire_fn each, void *context);

/*
 * The tick at which to advance next. It is never after the earliest deadline, is after now unless
 * work is waiting, and is TW_NEVER when nothing can expire. It may be before the earliest
 * deadline, so that the wheel can move distant entries a few at a time.
 */
TW_API uint64_t tw_wheel_next_wake(const tw_wheel *wheel);

/* The highest time given so far. In a callback, that is the time that the advance was given. */
TW_API uint64_t tw_wheel_now(const tw_wheel *wheel);

/* The number of pending entries. */
TW_API size_t tw_wheel_count(const tw_wheel *wheel);

/* Whether the entry was started, and has not since expired or been cancelled or cleared. */
TW_API bool tw_entry_pending(const tw_entry *entry);

/* The tick that the entry is due on, or last was. One started in the past is due on `now`. */
TW_API uint64_t tw_entry_deadline(const tw_entry *entry);

#ifdef __cplusplus
}
#endif

#endif
