/* Batches, which start whole or not at all, and the `max_pending` limit. */
#include "harness.h"

enum { LARGE = 3001 };

static tw_task tasks[LARGE];
static tw_id ids[LARGE];

/* What each task's callback saw. Its `data` is its index. */
static struct {
    tw_event event;
    unsigned place;
} seen[LARGE];

static unsigned note_call(const tw_event *event, void *data)
{
    const size_t index = (uintptr_t)data;

    expect(ids[index] == event->id, "a callback ran before its id was stored");
    seen[index].event = *event;
    seen[index].place = counted.calls++;
    return TW_TASK_DONE;
}

static void prepare_batch(tw_ns delay)
{
    for (uintptr_t i = 0; i < LARGE; i++) {
        tasks[i] = (tw_task){.delay = delay, .fn = note_call, .data = (void *)i};
        ids[i] = 0;
    }
}

static int submit_batch(size_t count)
{
    return tw_manager_submit(manager, tasks, count, ids);
}

static void start_limited(tw_clock clock, size_t max_pending)
{
    start_manager((tw_manager_options){.workers = 3, .clock = clock, .max_pending = max_pending});
}

TAGGED_TEST(timers_without_a_key_go_round_robin_in_a_batch_and_around_it, NEEDS_THREADS)
{
    start_manual(4);

    const probe *const first = start(0, 0);

    prepare_batch(0);
    for (size_t i = 0; i < LARGE; i += 7)
        tasks[i].key = 42;
    assert_int_equal(submit_batch(LARGE - 1), 0);

    const probe *const keyed = start_like((tw_task){.key = 42});
    const probe *const next = start(0, 0);

    advance(0);

    unsigned turn = first->log[0].event.worker + 1;

    for (size_t i = 0; i < LARGE - 1; i++) {
        const unsigned expected = tasks[i].key != 0 ? keyed->log[0].event.worker : turn++ % 4;

        assert_int_equal(seen[i].event.worker, expected);
    }
    assert_int_equal(next->log[0].event.worker, turn % 4);
}

/* The second delay runs out while the batch is going in, but its tick does not. */
TEST(a_batch_counts_from_one_clock_read_and_equal_deadlines_fire_in_its_order)
{
    for (tw_ns delay = 0; delay <= TW_US(100); delay += TW_US(100)) {
        const tw_ns before = real_now();

        start_manager((tw_manager_options){.tick = A_WHILE});
        prepare_batch(delay);
        assert_int_equal(submit_batch(LARGE), 0);
        finish_shutdown(TW_SHUTDOWN_JOIN);
        assert_at_least(seen[0].event.deadline, before + delay);
        for (size_t i = 0; i < LARGE; i++) {
            assert_int_equal(seen[i].event.deadline, seen[0].event.deadline);
            assert_int_equal(seen[i].place, i);
        }
        finish_round();
    }
}

TEST(one_bad_task_refuses_the_whole_batch)
{
    static const size_t positions[] = {0, LARGE / 2, LARGE - 1};

    start_limited(TW_CLOCK_MANUAL, LARGE);
    prepare_batch(0);
    for (size_t i = 0; i < ARRAY_LENGTH(positions); i++) {
        tasks[positions[i]].reserved[0] = 1;
        assert_int_equal(submit_batch(LARGE), -EINVAL);
        tasks[positions[i]].reserved[0] = 0;
    }
    assert_int_equal(tw_manager_submit(manager, NULL, 1, NULL), -EINVAL);
    assert_int_equal(tw_manager_submit(manager, NULL, 0, NULL), 0);
    assert_int_equal(current_stats().started, 0);
    assert_int_equal(submit_batch(LARGE), 0);
}

TEST(a_batch_one_over_the_limit_starts_nothing)
{
    start_limited(TW_CLOCK_MANUAL, LARGE);
    start_like((tw_task){.delay = AN_HOUR, .flags = TW_FLAG_BACKGROUND});
    prepare_batch(AN_HOUR);
    assert_int_equal(submit_batch(LARGE), -EAGAIN);
    assert_int_equal(current_stats().pending, 1);
    assert_int_equal(current_stats().refused, LARGE);
    assert_int_equal(submit_batch(LARGE - 1), 0);
    assert_int_equal(current_stats().pending, LARGE);
}

static unsigned start_successor(const tw_event *event, void *data)
{
    if (event->status == 0) {
        counted.calls++;
        tw_manager_schedule(manager, TW_MS(1), 0, start_successor, NULL, NULL);
    }
    return TW_TASK_CONTINUE;
}

TEST(jobs_that_each_hold_one_timer_fit_a_limit_of_their_number)
{
    for (size_t jobs = 1; jobs <= 100; jobs *= 10) {
        start_limited(TW_CLOCK_MANUAL, jobs);
        start_copies((tw_task){.delay = TW_MS(1), .fn = start_successor}, jobs, NULL);
        advance(TW_MS(20));
        assert_int_equal(counted.calls, 20 * jobs);
        assert_int_equal(try_submit(probe_task(0, 0)), -EAGAIN);
        finish_round();
    }
}

TEST(a_reset_during_the_last_call_may_pass_the_limit_but_makes_no_room)
{
    start_limited(TW_CLOCK_MONOTONIC, 1);

    const probe *const held = start_held(0);
    const probe *const successor = start(AN_HOUR, 0);

    assert_int_equal(current_stats().pending, 2);
    assert_int_equal(reset(held, AN_HOUR), 0);
    assert_int_equal(cancel(successor), TW_CANCEL_OK);
    assert_int_equal(try_submit(probe_task(0, 0)), -EAGAIN);
}

static int fill_up(void *unused)
{
    int error = 0;

    while (error == 0)
        error = try_submit(probe_task(AN_HOUR, 0));
    return error;
}

TEST(racing_threads_fill_the_limit_exactly)
{
    start_limited(TW_CLOCK_MANUAL, 5000);

    /* The room that this thread has given back is not lost to the others. */
    assert_int_equal(start_and_cancel(NULL, 0), 0);
    start_threads(8, fill_up);
    assert_threads_return(-EAGAIN);
    assert_int_equal(current_stats().started, 1 + 5000);
}
