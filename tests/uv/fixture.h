/* A loop with a queue attached. Every test ends by proving that the loop can be closed. */
#ifndef TICKWHEEL_TESTS_UV_FIXTURE_H
#define TICKWHEEL_TESTS_UV_FIXTURE_H

#include <tickwheel/uv.h>
#include <uv.h>

#include "support/clock.h"
#include "support/sockets.h"
#include "support/test.h"

#define HOUR TW_SEC(3600)
#define BUDGET 16

/* Its loop's `data` and its queue's `data` both point back to it. */
typedef struct {
    uv_loop_t loop;
    tw_queue *queue;
    tw_uv *adapter;

    /* These outlive the queue, so a test may leave them pending. They start as count_call(). */
    tw_timer timers[10 * BUDGET];
    unsigned calls;

    /* A connection that the loop reads, once open_connection() is called. */
    socket_pair connection;
    uv_poll_t reader_poll;
    unsigned bytes_read;
    unsigned calls_at_last_read;
} fixture;

int set_up(void **state);
int tear_down(void **state);

#define loop_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

void count_call(tw_queue *queue, tw_timer *timer);

void attach(fixture *f);
void detach(fixture *f);
void run_until_done(fixture *f);

/* Waits, without running the loop, until its next iteration will find that the queue has work. */
void await_work(fixture *f);

/* The connection does not keep the loop alive. */
void open_connection(fixture *f);
void write_byte(fixture *f);

/* The usual teardown: uv_close(handle, NULL) on each handle that is not closing. */
void close_all_handles(fixture *f);

unsigned count_handles(uv_loop_t *loop);

#endif
