/* Everything is made before main(), as a library's constructor would, and freed after it. */
#include <stdlib.h>

#include "guests.h"

static tw_manager *threaded;

__attribute__((constructor)) static void begin_before_main(void)
{
    /* cmocka can only abort outside a test. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    start_workers(2);
    start_task(0, count_call);
    start_task(AN_HOUR, count_call);
    threaded = manager;

    open_loop();
    attach_manager();
    start_task(0, count_call);
    start_task(AN_HOUR, count_call);

    attach_queue();
    tw_timer_start(queue, &timer, 0, 0);
}

__attribute__((destructor)) static void end_after_main(void)
{
    tw_manager_free(threaded);
    free_manager();
    free_queue();
    finish_loop();
    assert_int_equal(cancellations, 2);
    assert_int_equal(releases, 4);
    assert_int_equal(stops, 3);
}

static void timers_started_before_main_fire(void **state)
{
    run_until(&timer_calls, 1);
    while (expiries < 2)
        uv_run(&loop, UV_RUN_NOWAIT);
    assert_int_equal(cancellations, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(timers_started_before_main_fire)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
