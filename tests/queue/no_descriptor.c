/* The back end of the systems that have no timerfd. */
#include <errno.h>

#include "fixture.h"

TEST(descriptor_is_not_supported)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MONOTONIC);
    probe *const p = new_probe(note_call);

    assert_int_equal(tw_queue_fd(queue), -ENOTSUP);
    assert_int_equal(tw_queue_reopen(queue), 0);
    tw_timer_start(queue, &p->timer, 0, 0);
    assert_int_equal(tw_queue_run(queue), 1);
}
