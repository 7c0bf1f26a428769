/* One worker's loop, run on the test's thread with the clock standing still. */
#include "serve/worker.h"

#include "support/mock_clock.h"
#include "support/test.h"

#include <sys/eventfd.h>
#include <unistd.h>

static void stop_after_the_last(tw_queue *queue, tw_timer *timer)
{
    const echo_server *const server = timer->data;

    if (tw_queue_count(queue) == 0)
        assert_int_equal(eventfd_write(server->stop_fd, 1), 0);
}

static void timers_that_were_kept_waiting_get_their_fair_share(void **state)
{
    static tw_timer crowd[10000];
    static echo_worker worker;
    echo_server server = {.stop_fd = eventfd(0, EFD_CLOEXEC)};
    const int quiet_listener = eventfd(0, EFD_CLOEXEC);

    mock_clock_freeze(TW_SEC(100), MOCK_YEAR_2030);
    assert_int_equal(worker_open(&worker, &server, quiet_listener), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(crowd); i++) {
        tw_timer_init(&crowd[i], stop_after_the_last, &server);
        tw_timer_start(worker.queue, &crowd[i], TW_MS(1), 0);
    }
    mock_clock_advance(TW_MS(50));
    worker_run(&worker);

    assert_int_equal(worker.unfinished_passes, 0);
    worker_close(&worker);
    close(server.stop_fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_that_were_kept_waiting_get_their_fair_share),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
