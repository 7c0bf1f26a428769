/* Everything is made before main(), as a library's constructor would, and freed after it. */
#include <stdlib.h>

#include "uv/guests.h"

static tw_manager *managers[POLLED + 1];

__attribute__((constructor)) static void begin_before_main(void)
{
    /* cmocka can only abort outside a test. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    open_loop();
    for (driver = THREADED; driver <= POLLED; driver *= 2) {
        make_manager();
        start_task(0, count_call);
        start_task(AN_HOUR, count_call);
        managers[driver] = manager;
    }
    attach_queue();
    tw_timer_start(queue, &timers[0], 0, 0);
}

__attribute__((destructor)) static void end_after_main(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(managers); i++)
        tw_manager_free(managers[i]);
    free_queue();
    finish_loop();
    assert_int_equal(cancellations, 3);
    assert_int_equal(releases, 6);
    assert_int_equal(stops, 5);
}

TEST(timers_started_before_main_fire)
{
    while (timer_calls < 1 || expiries < 3) {
        iterate();
        assert_in_range(tw_manager_run(managers[POLLED]), 0, 1);
    }
    assert_int_equal(cancellations, 0);
}
