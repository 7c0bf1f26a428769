/*
 * A libuv loop and its guests: a queue, and a manager. The tests in faults/ and process/ use them
 * too. A call here asserts that it succeeds, unless it returns an error.
 */
#ifndef TICKWHEEL_TESTS_UV_GUESTS_H
#define TICKWHEEL_TESTS_UV_GUESTS_H

#include <stdatomic.h>

#include <uv.h>

#include <tickwheel/manager.h>
#include <tickwheel/uv.h>

#include "support/clock.h"
#include "support/test.h"

#define AN_HOUR TW_SEC(3600)

/* How long to wait for what must happen, and how long to watch for what must not. */
#define PATIENCE TW_SEC(20)
#define A_WHILE TW_MS(20)

/* The loop. */

extern uv_loop_t loop;

/* Also sets every count below to 0. */
void open_loop(void);

void iterate(void);
void run_until_done(void);
void run_until(const atomic_uint *count, unsigned least);

/* Runs the loop and closes it. There is no walk, which would hide a handle that was left open. */
void finish_loop(void);

unsigned count_handles(void);
void close_every_handle(uv_loop_t *its_loop);

/* The process's open descriptors. Always 0 on Windows. */
unsigned count_descriptors(void);

/* The queue. Its timers outlive it, so a case may leave them pending. */

extern tw_queue *queue;
extern tw_uv *adapter;
extern tw_timer timers[160];
extern atomic_uint timer_calls;

void count_timer_call(tw_queue *its_queue, tw_timer *timer);

/* Sets up `timers` too, to call count_timer_call(). */
void make_queue(const tw_queue_options *options);

void attach(void);
void detach(void);

/* Makes a default queue and attaches it. */
void attach_queue(void);

/* Detaches the queue first, if it is attached. */
void free_queue(void);

/* The manager. */

/* What can run its workers. */
enum { THREADED = 1, ATTACHED = 2, POLLED = 4, ANY_DRIVER = THREADED | ATTACHED | POLLED };

extern int driver; /* ATTACHED unless a case or its runner changes it */
extern tw_manager *manager;
extern atomic_uint expiries;
extern atomic_uint cancellations;
extern atomic_uint releases;
extern atomic_uint stops;

unsigned worker_count(void);

/* Sets `workers`, and a stop hook that counts unless there is one. */
int try_manager(tw_manager_options options);

void make_manager(void);
void free_manager(void);

/* Frees the manager, and runs the loop if that has the last calls to make. */
void end_manager(void);

/* A task that counts its expiry or its cancellation, and a release that counts. */
unsigned count_call(const tw_event *event, void *data);
void count_release(void *data);

/* Starts a one-shot timer, whose release is counted. */
tw_id start_task(tw_ns delay, tw_task_fn fn);

/* Gives the manager one turn, with no wait, unless it has threads. */
void drive_once(void);

/* Each waits until `*count` is at least `least`. The second runs the manager meanwhile. */
void await_count(const atomic_uint *count, unsigned least);
void drive_until(const atomic_uint *count, unsigned least);

#endif
