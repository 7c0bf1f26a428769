/* Starts that meet the very beginning of a shutdown, over many rounds. */
#include "harness.h"

static const size_t thread_counts[] = {1, 8, MOST_THREADS};

enum { LARGE_BATCH = 1500 };

static tw_task tasks[LARGE_BATCH];
static size_t batch_size;
static atomic_uint accepted;

static int submit_until_refused(void *unused)
{
    int error;

    wait_at_gate();
    while ((error = tw_manager_submit(manager, tasks, batch_size, NULL)) == 0) {
        /* Many threads would keep the one that shuts down from the processor. */
        accepted += (unsigned)batch_size;
        if (accepted > 2 * LARGE_BATCH)
            sleep_for(TW_US(200) * (1 + batch_size / 100));
    }
    return error;
}

/* Only a join waits for a timer. In the other modes, one that was overlooked holds up the end. */
static void race_with_shutdown(size_t size, unsigned round)
{
    const tw_shutdown mode = (tw_shutdown)(round % 3);

    batch_size = size;
    accepted = 0;
    for (size_t i = 0; i < size; i++) {
        tasks[i] = (tw_task){.delay = mode == TW_SHUTDOWN_JOIN ? 0 : AN_HOUR,
                             .fn = count_call,
                             .release = count_release,
                             .flags = (round + i) % 2 == 0 ? TW_FLAG_RELEASE_ON_WORKER : 0};
    }
    start_real(2);
    start_threads(thread_counts[round / 3 % ARRAY_LENGTH(thread_counts)], submit_until_refused);
    open_gate();
    await_count(&accepted, 1);
    finish_shutdown(mode);
    assert_threads_return(-ESHUTDOWN);
    assert_int_equal(counted.calls, accepted);
    assert_int_equal(counted.releases, accepted);
    finish_round();
}

TEST(a_shutdown_neither_splits_nor_overlooks_a_batch)
{
    for (unsigned round = 0; round < (SHORTEN_BY > 1 ? 9 : 15); round++)
        race_with_shutdown(LARGE_BATCH, round);
}

TEST(a_shutdown_overlooks_no_single_timer)
{
    for (unsigned round = 0; round < 33; round++)
        race_with_shutdown(1, round);
}

static atomic_bool join_has_begun;

static unsigned start_timers_until_the_join(probe *self, const tw_event *event)
{
    while (!join_has_begun && self->answers[0] == 0)
        self->answers[0] = start_and_cancel(NULL, 0);
    return TW_TASK_DONE;
}

TEST(a_join_never_refuses_a_callback_even_as_it_begins)
{
    for (int round = 0; round < 40; round++) {
        join_has_begun = false;
        start_real(1);

        const probe *const timer = start_acting(start_timers_until_the_join, 0, 0);

        await_count(&timer->expiries, 1);

        const int begun = tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, 0);

        join_has_begun = true;
        assert_int_equal(begun, 0);
        finish_shutdown(TW_SHUTDOWN_JOIN);
        assert_int_equal(timer->answers[0], 0);
        finish_round();
    }
}
