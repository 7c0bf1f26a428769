/*
 * One manager per test, and probes: timers that record what happens to them. Workers only record,
 * and the test's thread judges. All of it is static, so that it outlives a failed assertion.
 */
#ifndef TICKWHEEL_TESTS_MANAGER_HARNESS_H
#define TICKWHEEL_TESTS_MANAGER_HARNESS_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>

#include <tickwheel/manager.h>

#include "support/clock.h"
#include "support/test.h"

/* How long to wait for what must happen, and how long to watch for what must not. */
#define PATIENCE TW_SEC(20)
#define A_WHILE TW_MS(20)

#define AN_HOUR TW_SEC(3600)

enum { LOGGED_CALLS = 8, MOST_THREADS = 64 };

/* A way to make a manager and keep it running. Each program chooses one. */
typedef struct {
    const char *name;
    bool is_users_loop; /* so it has one worker, however many a test asks for */
    int (*make)(tw_manager **made, const tw_manager_options *options);
    void (*free)(tw_manager *made); /* returns once its last user code has run */
} manager_driver;

extern const manager_driver *driver;

/* Tags for the tests that some drivers sit out. */
enum { NEEDS_THREADS = 1, NEEDS_LIBUV };

extern tw_manager *manager;
extern unsigned worker_count;

/* Makes `manager`, and returns the driver's answer. `options` may be NULL. */
int try_start_manager(const tw_manager_options *options);

void start_manager(tw_manager_options options);
void start_real(unsigned workers);
void start_manual(unsigned workers);
void free_manager(void);

/*
 * Frees the manager, and fails the test if any probe saw a promise broken: an early call, a call
 * after the last, a wrong id or thread, or anything but one release for each accepted timer.
 * The first is every test's teardown, and the second is for a test that goes on to another manager.
 */
int finish_test(void **state);
void finish_round(void);

/* An assertion for any thread. The first promise that is not kept fails the test at its end. */
void expect(bool kept, const char *otherwise);
bool all_is_well(void);

/* Only the build with low thresholds has the slow check of every shard. Any thread may make it. */
bool shards_are_right(void);

#ifdef TW__LOW_THRESHOLDS
#define expect_invariants() expect(shards_are_right(), "a shard's invariants are broken")
#else
#define expect_invariants() ((void)0)
#endif

typedef struct probe probe;
typedef unsigned (*probe_action)(probe *self, const tw_event *event);

typedef struct {
    tw_event event;
    tw_ns time; /* on the manager's clock */
} logged_call;

struct probe {
    /* Set these before the timer can fire. */
    probe_action action;    /* runs in each expiry, and gives its result */
    atomic_uint stop_after; /* the expiry that returns TW_TASK_DONE, or 0 */
    probe *other;           /* for the action */

    tw_id id;
    int answers[2]; /* for the action */
    logged_call log[LOGGED_CALLS];
    const void *thread; /* of its first call, or else of its release */
    atomic_uint expiries;
    atomic_uint cancellations; /* calls with -ECANCELED */
    atomic_uint returns;       /* from calls of either kind */
    atomic_uint releases;
};

/* A task with a new probe as its `data`. */
tw_task probe_task(tw_ns delay, tw_ns period);

/* These are for any thread, and return the manager's answer. */
int try_submit(tw_task task);
int submit_task(void *task);
int cancel(const probe *timer);
int cancel_wait(void *timer);
int reset(const probe *timer, tw_ns delay);

/* Starts a timer of an hour that is no probe, and cancels it. Returns 0 or the first error. */
int start_and_cancel(void (*release)(void *data), unsigned flags);

/* These assert success. */
probe *submit(tw_task task);
probe *start(tw_ns delay, tw_ns period);
probe *start_like(tw_task task); /* with any fields but `fn`, `data` and `release` */
probe *start_acting(probe_action action, tw_ns delay, tw_ns period);
void start_copies(tw_task task, size_t count, tw_id *ids); /* `ids` may be NULL */
void cancel_all(const tw_id *ids, size_t count);
void advance(tw_ns by);
void begin_shutdown(tw_shutdown mode);
void finish_shutdown(tw_shutdown mode);
tw_ns remaining_of(const probe *timer);
tw_stats current_stats(void);

/* Waits for the timer's release, and checks the calls that it had. */
void assert_ends_with(const probe *timer, unsigned expiries, unsigned cancellations);

/* Counts for the code that needs no probe. They are zero when a test or a round begins. */
extern struct counts {
    atomic_uint calls;
    atomic_uint releases;
    atomic_uint stop_hooks;
    atomic_uint at_the_gate;
} counted;

unsigned do_nothing(const tw_event *event, void *data);
unsigned count_call(const tw_event *event, void *data);
void count_release(void *data);
void count_stop(unsigned worker, struct uv_loop_s *loop, void *data);

/* One gate, shut at the start of each test, holds up whichever threads come to it. */
void wait_at_gate(void);
void release_at_gate(void *data);
void open_gate(void);

/* Starts a timer on a real clock, and returns while its first callback is held at the gate. */
probe *start_held(tw_ns period);

/* Sleeps for a moment. Returns false once PATIENCE has passed since `*began`, which starts as 0. */
bool wait_patiently(time_t *began);

#define assert_eventually(condition)                      \
    for (time_t began = 0; !(condition);) {               \
        if (!wait_patiently(&began))                      \
            fail_msg("%s did not come true", #condition); \
    }

/* Waits until `*count` is at least `least`. */
void await_count(const atomic_uint *count, unsigned least);

/* Differs between threads that are alive at the same time. */
const void *this_thread(void);

/* A call that may block, made on a thread of its own. */
typedef struct side_call side_call;
typedef int (*side_fn)(void *argument);

side_call *call_aside(side_fn call, void *argument);
void assert_still_waiting(const side_call *call);
int result_of(side_call *call);

/* Makes the call on a new thread, and returns its result once that thread has ended. */
int on_new_thread(side_fn call, void *argument);

/*
 * Makes the call on `count` threads at once, each with its number from 0 as the argument. The
 * second function waits for them, and asserts the result of each.
 */
void start_threads(size_t count, side_fn call);
void assert_threads_return(int result);

#endif
