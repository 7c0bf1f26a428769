/*
 * Timers in nanoseconds on a timing wheel, for any event loop. Link with -ltickwheel.
 *
 * Wait until tw_queue_fd() is readable, or for tw_queue_timeout_ms(), then call tw_queue_run().
 * No timer fires before its deadline. One thread at a time may use a queue and its timers. Failure
 * is a negative errno, which strerror(-error) describes, and changes nothing.
 *
 * Timers fire by tick. Within one tick they fire in the order in which they were started, not in
 * that of their deadlines. Deadlines that had passed by the queue's latest clock read all count as
 * the tick of that read, so they too fire in the order of start.
 *
 * Calls on a timer cannot fail, and take constant time; tw_clock has an exception for the wall
 * clock. Once there is a descriptor, a start or an extend that makes the next wake-up earlier sets
 * it with a system call, except from a callback.
 */
#ifndef TICKWHEEL_QUEUE_H
#define TICKWHEEL_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tickwheel/ns.h>
#include <tickwheel/stats.h>
#include <tickwheel/wheel.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tw_queue tw_queue;
typedef struct tw_timer tw_timer;

/*
 * A timer's callback. In it a one-shot timer is idle, and a periodic one is already pending for its
 * next call. It may start, cancel and free any timer, and may free `queue`. It may not run or
 * advance `queue`.
 *
 * It must return: no C++ exception or longjmp() may leave it. To pass an exception on, catch it,
 * call tw_queue_break(), and rethrow it once tw_queue_run() has returned.
 */
typedef void (*tw_timer_fn)(tw_queue *queue, tw_timer *timer);

/*
 * The clock of a queue or a manager.
 *
 * If the monotonic or the boot clock slips back, a queue's time stands still until it has caught
 * up. A clock may be shifted against the kernel's, as by a tool that fakes the time. The manual
 * clock serves tests, and hosts that keep a cached time of their own: its queue reads no clock.
 *
 * The monotonic clock stands still in a suspend on Linux. Other systems differ, so rely on neither
 * behaviour there. For timers that must run out in a suspend, use TW_CLOCK_BOOTTIME. It is -ENOTSUP
 * where the system has no such clock.
 *
 * On the wall clock every deadline is a wall time, also one that was made from a delay, so a period
 * of a minute from a whole minute stays on the minute. Calendars and time zones are the caller's.
 * A step forward fires what it passed, and is a stall for periodic timers.
 *
 * After a step back, deadlines stay as they are, and new timers are on time. The exception is a
 * periodic timer that has had a call since it was started, if the step is of one period or more.
 * With TW_MISSED_SKIP its next call is the first point of its grid after the new time, with
 * TW_MISSED_DELAY it is one period from then, and with TW_MISSED_BURST it stays. A call that was
 * extended or postponed by more than a period comes forward only by the size of the step, which
 * TW_MISSED_SKIP rounds up to whole periods.
 *
 * The call that notices a step back takes time in proportion to the pending timers. It may change
 * their order within a tick, and end a postponement whose time had come.
 */
typedef enum tw_clock {
    TW_CLOCK_MONOTONIC, /* leaves out a suspend on Linux, but not on every system */
    TW_CLOCK_BOOTTIME,  /* counts a suspend */
    TW_CLOCK_MANUAL,    /* starts at 0, and moves only when told to */
    TW_CLOCK_WALL       /* nanoseconds since the Unix epoch; it may step either way */
} tw_clock;

/*
 * What a periodic timer does after a stall: a call that comes a period or more after its planned
 * time. The planned time includes rounding and slack, so those alone never skip a period of a tick
 * or more. A first deadline far in the past is a stall too.
 */
typedef enum tw_missed {
    TW_MISSED_SKIP,  /* call once, and stay on the grid */
    TW_MISSED_BURST, /* make up every call, one per pass: it catches up only on a quick loop */
    TW_MISSED_DELAY  /* call once, and count the next period from now */
} tw_missed;

/*
 * The options of a queue. Zero in any field means its default.
 *
 * A pass makes callbacks, and internal moves of timers that are drawing near. Timers that are due
 * go before the moves that can wait.
 *
 * By default a pass may take 1 ms, and then as long again as the loop had kept the work waiting. So
 * passes are short on a quiet loop, and get at least half of a busy one if they need it. Callbacks
 * that take over 10 us each get three times that wait besides, up to 100 ms. A wait counts for at
 * most eight times a recent one, so a frozen process earns no long pass. Time spent in other queues
 * and managers on the same thread does not count. On the manual clock the default is a budget of
 * 1024.
 *
 * A budget replaces all that with a cap on the callbacks and moves. It does not bound lateness: a
 * loop that takes 20 ms for an iteration makes only 50 passes in a second.
 */
typedef struct tw_queue_options {
    tw_ns tick;    /* deadlines round up to this: 1 us to 1 h, by default 1 ms */
    size_t budget; /* the most callbacks and moves in a pass; SIZE_MAX for no cap */
    tw_clock clock;
    void *data;           /* for tw_queue_data() */
    uint64_t reserved[4]; /* must be zero */
} tw_queue_options;

/*
 * One timer, embedded in the caller's own struct and set up by tw_timer_init(). A pending timer
 * belongs to one queue, and must not be moved, copied, freed or set up again.
 */
struct tw_timer {
    void *data; /* the caller's; every other field is private */
    tw_entry entry;
    tw_timer_fn callback;
    tw_ns deadline;
    tw_ns period;
    uint32_t missed;
    uint8_t slack_digits;
    uint8_t slack_shift;
    uint8_t missed_policy;
    bool background;
};

/* A callback that took long. These are copies, because its timer may be gone. */
typedef struct tw_slow_call {
    void (*callback)(void); /* to compare or to print; cast it back before calling it */
    void *data;
    tw_ns took;
    uint64_t id; /* a manager's, or 0 */
} tw_slow_call;

/* Gets the report of a slow callback. */
typedef void (*tw_slow_fn)(const tw_slow_call *call, void *context);

/* Queues */

/*
 * Makes a queue; `options` may be NULL. Returns 0, -EINVAL for a bad option, -ENOTSUP for a clock
 * that the system lacks, or -ENOMEM.
 */
TW_API int tw_queue_new(tw_queue **queue, const tw_queue_options *options);

/*
 * Frees a queue; accepts NULL. Pending timers become idle, so they must still exist. From a timer's
 * callback this also ends the pass, and from the function of tw_queue_clear() it ends the clear.
 */
TW_API void tw_queue_free(tw_queue *queue);

/*
 * Makes each timer idle in turn and hands it to `each`, which may be NULL, or may free it. Those
 * yet to come are still pending, so cancel an owner's other timers before freeing it.
 */
TW_API void tw_queue_clear(tw_queue *queue, tw_timer_fn each);

/*
 * A descriptor that is readable when there is work, for level or edge triggering. It may be early.
 * It wakes you at once if a suspend, or a step of the wall clock, makes a timer due. The queue
 * makes it on first use and owns it: do not read or close it. It is closed on exec, and is never 0,
 * 1 or 2.
 *
 * Returns -EINVAL on the manual clock, -ENOTSUP outside Linux or under TW_PORTABLE, or the error of
 * timerfd_create() or timerfd_settime(). If the system only later refuses to set the descriptor,
 * then this returns that error for as long as it does, and each pass tries again.
 */
TW_API int tw_queue_fd(tw_queue *queue);

/*
 * In a forked child: gives the queue a descriptor of its own, under the same number and for the
 * same timers. Add it to the child's own epoll set afterwards. Until then both processes set one
 * descriptor, so only one of them may go on with the queue, as a daemon does. The other may free
 * it. Returns 0, also if there is no descriptor, or an error as tw_queue_fd() does.
 */
TW_API int tw_queue_reopen(tw_queue *queue);

/*
 * How long poll() or epoll_wait() may sleep: rounded up, at most INT_MAX, and -1 for no limit.
 * Ask again after EINTR. This is less precise than the descriptor: Linux lets such a sleep overrun
 * by about 0.1%. It also sees no step and no suspend, so on the wall and boot clocks it is at most
 * one second, unless tw_queue_fd() has made a descriptor.
 */
TW_API int tw_queue_timeout_ms(tw_queue *queue);

/*
 * When to make the next pass, on the queue's clock, or TW_NEVER. It is in the past while work is
 * waiting. A loop that sleeps until then must itself notice a suspend, or a step of the wall clock.
 */
TW_API tw_ns tw_queue_next_wake(tw_queue *queue);

/*
 * Makes one pass: calls the timers that are due, within the budget, and re-arms the descriptor.
 * Returns the number of callbacks, which may be 0. Call it after a batch of I/O events, not inside
 * one: a timeout may free what a later event points to.
 */
TW_API size_t tw_queue_run(tw_queue *queue);

/* From a callback: ends the pass after it. What is left stays due for the next pass. */
TW_API void tw_queue_break(tw_queue *queue);

/* From a callback: the unrounded deadline that it was called for. TW_NEVER at any other time. */
TW_API tw_ns tw_queue_due(const tw_queue *queue);

/*
 * Moves the manual clock, and runs every timer on the way at the start of its tick. So two advances
 * of 16.6 ms give a period of 16.6 ms one call, at 17 ms. A timer that a callback starts with no
 * delay fires on the next tick, so re-arming cannot hang the call.
 *
 * Returns 0, or -EINVAL on a real clock. It also refuses a distance of 2^63 ns or more, which is
 * what a negative one wraps to, unless that is TW_NEVER.
 */
TW_API int tw_queue_advance(tw_queue *queue, tw_ns by);

/* Moves the manual clock and runs nothing, as in a stall. Returns what tw_queue_advance() would. */
TW_API int tw_queue_jump(tw_queue *queue, tw_ns by);

/*
 * For adapters: reports whether any timer that is not background is pending, at once if one is,
 * and then on each change. `on_alive` may not change the queue. NULL removes the watcher.
 * Returns 0, or -EBUSY if there is a watcher already.
 */
TW_API int tw_queue_watch(tw_queue *queue, void (*on_alive)(bool alive, void *context),
                          void *context);

/* Reads the queue's clock afresh. */
TW_API tw_ns tw_queue_now(tw_queue *queue);

/* The `data` of the queue's options. */
TW_API void *tw_queue_data(const tw_queue *queue);

/* The number of pending timers, background ones included. */
TW_API size_t tw_queue_count(const tw_queue *queue);

/* Copies the totals since the queue was made. A step of the wall clock is not a slow pass. */
TW_API void tw_queue_stats(const tw_queue *queue, tw_stats *stats);

/*
 * Shows `each` every pending timer, in no particular order, and returns how many. `each` may
 * inspect the queue and its timers, and may change neither.
 */
TW_API size_t tw_queue_each(tw_queue *queue, void (*each)(const tw_timer *timer, void *context),
                            void *context);

/*
 * Shows `match` each pending timer at most once, roughly soonest first, and returns the first that
 * it accepts, or NULL. That timer stays pending. `match` may inspect the queue and its timers, and
 * may change neither. The order and the cost are those of tw_wheel_find(), by the tick for which
 * each call is planned: rounding, slack and tw_timer_postpone() all count. For a timer that is
 * started while work is overdue, the distance counts from when that work came due.
 */
TW_API tw_timer *tw_queue_find(tw_queue *queue, bool (*match)(const tw_timer *timer, void *context),
                               void *context);

/*
 * Calls `on_slow` just after each callback that took `threshold` or longer. It may do what a
 * callback may. NULL removes it. A step of the wall clock does not count as time taken.
 */
TW_API void tw_queue_on_slow(tw_queue *queue, tw_ns threshold, tw_slow_fn on_slow, void *context);

/* Timers */

/* Sets up an idle timer: one-shot, TW_MISSED_SKIP, no slack, not background. */
TW_API void tw_timer_init(tw_timer *timer, tw_timer_fn callback, void *data);

/*
 * Starts a timer, or restarts a pending one. The delay counts from a fresh clock read and rounds
 * up to the tick; a delay of 0 fires on the next pass. With a period other than 0, the n-th call
 * is due exactly n periods after the first. The timer must have a callback.
 *
 * A timer that restarts itself is rounded up each time, so a delay of one tick comes every two. For
 * a steady rate give it a period, count from tw_queue_due(), or choose a finer tick.
 */
TW_API void tw_timer_start(tw_queue *queue, tw_timer *timer, tw_ns delay, tw_ns period);

/* The same with a time on the queue's clock, which saves hot paths the clock read. */
TW_API void tw_timer_start_at(tw_queue *queue, tw_timer *timer, tw_ns deadline, tw_ns period);

/*
 * Refreshes an idle timeout: like tw_timer_start(), but it keeps the period, and is cheaper when
 * the deadline moves later. It starts an idle timer. An extended timer may fire in any order among
 * those of the same tick.
 */
TW_API void tw_timer_extend(tw_queue *queue, tw_timer *timer, tw_ns delay);

/* The same with a time on the queue's clock. */
TW_API void tw_timer_extend_at(tw_queue *queue, tw_timer *timer, tw_ns deadline);

/*
 * Holds a pending timer's next call back until the time `not_before`. Its deadline, and so the
 * grid of a periodic timer, stay as they are: the call is simply late.
 */
TW_API void tw_timer_postpone(tw_queue *queue, tw_timer *timer, tw_ns not_before);

/*
 * Stops a timer. Returns true if it was pending; if it was idle, the queue is not touched.
 *
 * The callback will not be called again, even if the timer was already due, so the timer may be
 * freed at once, also from inside its own callback. Unlike uv_close(), this has no deferred
 * callback by which to order a teardown.
 */
TW_API bool tw_timer_cancel(tw_queue *queue, tw_timer *timer);

/* Whether a call is planned. */
TW_API bool tw_timer_pending(const tw_timer *timer);

/* When the next call is due, unrounded. TW_NEVER when idle. */
TW_API tw_ns tw_timer_deadline(const tw_timer *timer);

/* The time until the next call, unrounded. 0 when due, TW_NEVER when idle or due at TW_NEVER. */
TW_API tw_ns tw_timer_remaining(tw_queue *queue, const tw_timer *timer);

/* The period, or 0 for a one-shot timer. */
TW_API tw_ns tw_timer_period(const tw_timer *timer);

/* Changes the period. The call already planned stays; with 0, it is the last. */
TW_API void tw_timer_set_period(tw_timer *timer, tw_ns period);

/* The function that the timer calls. */
TW_API tw_timer_fn tw_timer_callback(const tw_timer *timer);

/* Replaces the callback, also of a pending timer. */
TW_API void tw_timer_set_callback(tw_timer *timer, tw_timer_fn callback);

/* Sets what a periodic timer does after a stall; see tw_missed. */
TW_API void tw_timer_set_missed_policy(tw_timer *timer, tw_missed policy);

/* In a callback: the periods skipped just before this call. It saturates at UINT32_MAX. */
TW_API uint64_t tw_timer_missed(const tw_timer *timer);

/*
 * Lets calls planned from now on be up to `slack` late, so that nearby timers share a wake-up.
 * A periodic timer uses less than one period of it.
 */
TW_API void tw_timer_set_slack(tw_timer *timer, tw_ns slack);

/* A background timer fires like any other, but does not keep a loop alive. */
TW_API void tw_timer_set_background(tw_queue *queue, tw_timer *timer, bool background);

/* What tw_timer_set_background() last set. */
TW_API bool tw_timer_background(const tw_timer *timer);

/* sizeof(tw_timer), for bindings in other languages. */
TW_API size_t tw_timer_size(void);

/* The library's version, such as "0.4.0". */
TW_API const char *tw_version(void);

#ifdef __cplusplus
}
#endif

#endif
