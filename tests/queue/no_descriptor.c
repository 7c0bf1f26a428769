/* The back end of the systems that have no timerfd. */
#include <errno.h>

#include "probe.h"

static void descriptor_is_not_supported(void **state)
{
    tw_queue *const queue = new_queue((tw_queue_options){0});
    probe p;

    assert_int_equal(tw_queue_fd(queue), -ENOTSUP);
    assert_int_equal(tw_queue_reopen(queue), 0);
    probe_init(&p, note_call);
    tw_timer_start(queue, &p.timer, 0, 0);
    assert_int_equal(tw_queue_run(queue), 1);
    tw_queue_free(queue);
}

static void sleep_on_the_wall_clock_is_short_enough_to_notice_a_step(void **state)
{
    tw_queue *const queue = new_queue((tw_queue_options){.clock = TW_CLOCK_WALL});
    probe p;

    assert_int_equal(tw_queue_timeout_ms(queue), -1);
    probe_init(&p, note_call);
    tw_timer_start(queue, &p.timer, TW_SEC(86400), 0);
    assert_int_equal(tw_queue_timeout_ms(queue), 1000);
    tw_queue_free(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(descriptor_is_not_supported),
        cmocka_unit_test(sleep_on_the_wall_clock_is_short_enough_to_notice_a_step),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
