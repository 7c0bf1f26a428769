/* On one worker, a timer whose start ended before another's began, and is due no later, is first.
 */
#include "harness.h"
#include "support/random.h"

enum { RACERS = 4, STARTS_PER_RACER = 12000 / SHORTEN_BY, TIMERS = RACERS * STARTS_PER_RACER };

/* When a start began and ended, as numbers from one counter. */
typedef struct {
    unsigned began;
    unsigned ended;
} start_span;

static start_span spans[TIMERS];
static const start_span *in_firing_order[TIMERS];
static atomic_uint moments;
static atomic_uint fired;
static tw_task model_task; /* all timers have its delay, so a later start is due no earlier */

static unsigned note_firing(const tw_event *event, void *span)
{
    in_firing_order[fired] = span;
    fired++;
    return TW_TASK_DONE;
}

static void begin(tw_clock clock, tw_ns delay, unsigned flags)
{
    model_task = (tw_task){.delay = delay, .fn = note_firing, .key = 1, .flags = flags};
    fired = 0;
    start_manager((tw_manager_options){.workers = 2, .clock = clock});
}

static int start_with_span(start_span *span, tw_id *id)
{
    tw_task task = model_task;

    task.data = span;
    span->began = ++moments;

    const int error = tw_manager_submit(manager, &task, 1, id);

    span->ended = ++moments;
    return error;
}

static void assert_fired_in_order(unsigned count)
{
    unsigned latest_beginning = 0;

    await_count(&fired, count);
    for (size_t i = 0; i < count; i++) {
        const start_span *const span = in_firing_order[i];

        assert_at_least(span->ended, latest_beginning);
        if (span->began > latest_beginning)
            latest_beginning = span->began;
    }
    assert_int_equal(finish_test(NULL), 0);
}

static int start_one(void *span)
{
    return start_with_span(span, NULL);
}

static void start_one_on_thread(void *span)
{
    start_one(span);
}

/* There are more threads than lanes, and the test's own thread starts every other timer. */
static void starts_that_take_turns_fire_in_that_order(void **state)
{
    enum { STARTS = 300 };

    begin(TW_CLOCK_MANUAL, TW_SEC(100), 0);
    for (size_t i = 0; i < STARTS; i += 2) {
        uv_thread_t thread;

        assert_int_equal(uv_thread_create(&thread, start_one_on_thread, &spans[i]), 0);
        uv_thread_join(&thread);
        assert_int_equal(start_one(&spans[i + 1]), 0);
    }
    advance(TW_SEC(100));
    assert_fired_in_order(STARTS);
}

static void a_timer_that_is_asked_about_overtakes_no_earlier_start(void **state)
{
    tw_ns remaining;
    tw_id id;

    begin(TW_CLOCK_MANUAL, TW_MS(5), 0);
    assert_int_equal(result_of(call_aside(start_one, &spans[0])), 0);
    assert_int_equal(start_with_span(&spans[1], &id), 0);
    assert_int_equal(tw_manager_remaining(manager, id, &remaining), 0);
    advance(TW_MS(5));
    assert_fired_in_order(2);
}

/* Asking about a timer makes the caller file what is staged, in the midst of the others' starts. */
static int race(void *first_span)
{
    start_span *const own = first_span;
    uint64_t random = (uint64_t)(own - spans);
    int error = 0;

    for (size_t i = 0; i < STARTS_PER_RACER && error == 0; i++) {
        const uint64_t choice = random_below(&random, 200);
        tw_ns remaining;
        tw_id id = 0;

        error = start_with_span(&own[i], &id);
        if (choice < 8)
            tw_manager_remaining(manager, id, &remaining);
        else if (choice == 8)
            sleep_for(TW_US(20));
    }
    return error;
}

static void run_racers(void)
{
    side_call *racers[RACERS];

    for (size_t i = 0; i < RACERS; i++)
        racers[i] = call_aside(race, &spans[i * STARTS_PER_RACER]);
    for (size_t i = 0; i < RACERS; i++)
        assert_int_equal(result_of(racers[i]), 0);
}

static void racing_starts_keep_their_order_while_the_worker_fires(void **state)
{
    static const tw_ns delays[] = {0, TW_US(300), TW_MS(3)};

    for (size_t i = 0; i < ARRAY_LENGTH(delays); i++) {
        begin(TW_CLOCK_MONOTONIC, delays[i], 0);
        run_racers();
        assert_fired_in_order(TIMERS);
    }
}

static void racing_starts_keep_their_order_as_their_one_deadline_passes(void **state)
{
    begin(TW_CLOCK_MONOTONIC, (real_now() / TW_MS(1) + 3) * TW_MS(1), TW_FLAG_ABSOLUTE);
    run_racers();
    assert_fired_in_order(TIMERS);
}

static void racing_starts_keep_their_order_on_a_clock_that_stands_still(void **state)
{
    begin(TW_CLOCK_MANUAL, TW_SEC(100), 0);
    run_racers();
    advance(TW_SEC(100));
    assert_fired_in_order(TIMERS);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(starts_that_take_turns_fire_in_that_order),
        manager_test(a_timer_that_is_asked_about_overtakes_no_earlier_start),
        manager_test(racing_starts_keep_their_order_while_the_worker_fires),
        manager_test(racing_starts_keep_their_order_as_their_one_deadline_passes),
        manager_test(racing_starts_keep_their_order_on_a_clock_that_stands_still),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
