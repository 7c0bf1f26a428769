/* Faults that show only with many timers, or over time: growth, lock order, reuse, idle cost. */
#include <malloc.h>
#include <semaphore.h>

#include "harness.h"
#include "support/random.h"

typedef struct {
    tw_id id;
    int cancel_answer;
    unsigned calls;
    atomic_uint releases;
} tally;

static tally tallies[100000];
static sem_t releases_seen;

static unsigned tally_call(const tw_event *event, void *data)
{
    ((tally *)data)->calls++;
    return TW_TASK_CONTINUE;
}

static void tally_release(void *data)
{
    ((tally *)data)->releases++;
}

static void tally_release_and_tell(void *data)
{
    tally_release(data);
    sem_post(&releases_seen);
}

static size_t heap_in_use(void)
{
    const struct mallinfo2 heap = mallinfo2();

    return heap.uordblks + heap.hblkhd;
}

static void start_and_cancel_hour_timers(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const tw_task task = {.delay = AN_HOUR,
                              .fn = tally_call,
                              .data = &tallies[i],
                              .release = tally_release_and_tell};

        tallies[i] = (tally){0};
        assert_int_equal(tw_manager_submit(manager, &task, 1, &tallies[i].id), 0);
    }
    for (size_t i = 0; i < count; i++)
        assert_int_equal(tw_manager_cancel(manager, tallies[i].id), TW_CANCEL_OK);

    struct timespec limit;

    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += (time_t)(PATIENCE / TW_SEC(1));
    for (size_t i = 0; i < count; i++)
        assert_int_equal(sem_timedwait(&releases_seen, &limit), 0);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(tallies[i].releases, 1);
}

static void cancelled_timers_give_up_their_memory_long_before_their_deadline(void **state)
{
    sem_init(&releases_seen, 0, 0);
    start_real(1);
    start(AN_HOUR / 2, 0);
    start_and_cancel_hour_timers(1000);

    /* A sanitizer's heap is not counted, so only the plain builds can see growth. */
    const size_t settled = heap_in_use();

    for (int round = 1; round < 1000 / SHORTEN_BY; round++)
        start_and_cancel_hour_timers(1000);
    assert_at_most(heap_in_use(), settled + 65536);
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
    const tw_ns cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID);

    sleep_for(TW_SEC(2));
    assert_at_most(read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu, TW_MS(20));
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        manager_test(cancelled_timers_give_up_their_memory_long_before_their_deadline),
        manager_test(racing_cancels_are_answered_exactly),
        manager_test(a_stale_id_stays_stale_through_millions_of_reuses),
        manager_test(idle_workers_sleep),
        manager_test(workers_sleep_while_a_shutdown_waits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
