/* Faults that show only with many timers, or over time: lock order, reuse, idle cost. */
#include "harness.h"
#include "support/random.h"

typedef struct {
    tw_id id;
    int cancel_answer;
    unsigned calls;
    atomic_uint releases;
} tally;

static tally tallies[100000];

static unsigned tally_call(const tw_event *event, void *data)
{
    ((tally *)data)->calls++;
    return TW_TASK_CONTINUE;
}

static void tally_release(void *data)
{
    ((tally *)data)->releases++;
}

enum { RACERS = 4, TIMERS_PER_RACER = ARRAY_LENGTH(tallies) / RACERS };

/* Cancels trail the starts by a random distance, so that they meet timers in every state. */
static int start_and_cancel_short_timers(void *argument)
{
    tally *const own = argument;
    uint64_t random = (uint64_t)(own - tallies);
    size_t cancelled = 0;

    for (size_t started = 0; started < TIMERS_PER_RACER; started++) {
        const tw_task task = {.delay = random_below(&random, 3) * TW_MS(1),
                              .fn = tally_call,
                              .data = &own[started],
                              .release = tally_release};

        own[started] = (tally){0};

        const int error = tw_manager_submit(manager, &task, 1, &own[started].id);

        if (error != 0)
            return error;
        if (random_below(&random, 500) != 0 && started + 1 < TIMERS_PER_RACER)
            continue;
        for (; cancelled <= started; cancelled++)
            own[cancelled].cancel_answer = tw_manager_cancel(manager, own[cancelled].id);
    }
    return 0;
}

static void racing_cancels_are_answered_exactly(void **state)
{
    side_call *racers[RACERS];

    start_real(2);
    for (size_t i = 0; i < RACERS; i++)
        racers[i] = call_aside(start_and_cancel_short_timers, &tallies[i * TIMERS_PER_RACER]);
    for (size_t i = 0; i < RACERS; i++)
        assert_int_equal(result_of(racers[i]), 0);
    finish_shutdown(TW_SHUTDOWN_JOIN);
    for (size_t i = 0; i < ARRAY_LENGTH(tallies); i++) {
        assert_int_equal(tallies[i].calls, tallies[i].cancel_answer != TW_CANCEL_OK);
        assert_int_equal(tallies[i].releases, 1);
    }
}

static tw_id start_without_release(void)
{
    tw_id id = 0;

    assert_int_equal(tw_manager_schedule(manager, AN_HOUR, 0, tally_call, tallies, &id), 0);
    return id;
}

/* With no release to wait for, each timer takes the place of the one before. */
static void a_stale_id_stays_stale_through_millions_of_reuses(void **state)
{
    start_manual(1);

    const tw_id first = start_without_release();
    tw_id latest = first;

    for (uint32_t reuse = 0; reuse <= (UINT32_C(1) << 21) / SHORTEN_BY; reuse++) {
        assert_int_equal(tw_manager_cancel(manager, latest), TW_CANCEL_OK);
        latest = start_without_release();
        assert_int_equal(tw_manager_cancel(manager, first), -ENOENT);
    }
    assert_int_equal(tw_manager_cancel(manager, latest), TW_CANCEL_OK);
}

static void idle_workers_sleep(void **state)
{
    start_real(4);
    start(AN_HOUR, 0);
    sleep_for(A_WHILE);

    const uint64_t wakeups = current_stats().wakeups;
    const tw_ns cpu = cpu_time();

    sleep_for(TW_SEC(2));
    assert_at_most(cpu_time() - cpu, TW_MS(20));
    assert_at_most(current_stats().wakeups - wakeups, 12);
}

static void workers_sleep_while_a_shutdown_waits(void **state)
{
    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_STOP; mode++) {
        start_real(4);
        await_count(&start(0, AN_HOUR)->returns, 1);
        start_background(AN_HOUR, 0);
        begin_shutdown(mode);

        const uint64_t wakeups = current_stats().wakeups;

        assert_int_equal(tw_manager_shutdown(manager, mode, TW_MS(100)), -ETIMEDOUT);
        assert_at_most(current_stats().wakeups - wakeups, 12);
        assert_int_equal(finish_test(state), 0);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(racing_cancels_are_answered_exactly),
        manager_test(a_stale_id_stays_stale_through_millions_of_reuses),
        manager_test(idle_workers_sleep),
        manager_test(workers_sleep_while_a_shutdown_waits),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
