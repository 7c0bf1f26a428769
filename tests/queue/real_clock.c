/* The real clocks, through the timeout, on any system. Upper bounds only catch hangs. */
#include <errno.h>

#include "fixture.h"
#include "support/clock.h"

static void run_until_empty(tw_queue *queue)
{
    while (tw_queue_count(queue) > 0) {
        sleep_for(TW_MS(tw_queue_timeout_ms(queue)));
        tw_queue_run(queue);
    }
}

TEST(no_timer_is_early_on_any_clock)
{
    static const tw_clock clocks[] = {TW_CLOCK_MONOTONIC, TW_CLOCK_BOOTTIME, TW_CLOCK_WALL};
    static tw_ns started_at[1000];

    for (size_t c = 0; c < ARRAY_LENGTH(clocks); c++) {
        tw_queue *queue = NULL;
        const int error = tw_queue_new(&queue, &(tw_queue_options){.clock = clocks[c]});

        if (clocks[c] == TW_CLOCK_BOOTTIME && error == -ENOTSUP)
            continue;
        assert_int_equal(error, 0);

        /* Running all the while gives each timer every chance to be early. */
        for (size_t i = 0; i < 1000; i++) {
            probe_init(&probes[i], note_call);
            started_at[i] = tw_queue_now(queue);
            tw_timer_start(queue, &probes[i].timer, TW_MS(1), 0);
            tw_queue_run(queue);
        }
        run_until_empty(queue);
        for (size_t i = 0; i < 1000; i++)
            assert_at_least(probes[i].called_at, started_at[i] + TW_MS(1));
        tw_queue_free(queue);
    }
}

TEST(wall_clock_counts_from_the_unix_epoch)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_WALL);
    const tw_ns expected = read_clock(CLOCK_REALTIME);

    assert_in_range(tw_queue_now(queue), expected - TW_SEC(1), expected + TW_SEC(60));
}

TEST(delay_counts_from_a_fresh_clock_read)
{
    tw_queue *const queue = open_queue_on(TW_CLOCK_MONOTONIC);
    probe *const p = new_probe(note_call);

    sleep_for(TW_MS(30));

    const tw_ns started_at = real_now();

    tw_timer_start(queue, &p->timer, TW_MS(20), 0);
    run_until_empty(queue);
    assert_at_least(real_now(), started_at + TW_MS(20));
}
