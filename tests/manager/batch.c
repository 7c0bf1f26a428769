/* Batches, which start whole or not at all, and the `max_pending` limit. */
#include "harness.h"

#define LARGE 3001

static tw_task tasks[LARGE];
static tw_id ids[LARGE];

static void prepare_batch(size_t count, tw_ns delay)
{
    for (size_t i = 0; i < count; i++) {
        tasks[i] = probe_task(delay, 0);
        ids[i] = 0;
    }
}

static const probe *batched(size_t index)
{
    return tasks[index].data;
}

/* The probes learn their ids afterwards, so none may fire meanwhile. */
static int submit_batch(size_t count)
{
    const int error = tw_manager_submit(manager, tasks, count, ids);

    for (size_t i = 0; i < count; i++)
        ((probe *)tasks[i].data)->id = ids[i];
    return error;
}

static void start_limited(unsigned workers, size_t max_pending)
{
    start_manager((tw_manager_options){
        .workers = workers, .clock = TW_CLOCK_MANUAL, .max_pending = max_pending});
}

static void a_large_batch_goes_round_robin(void **state)
{
    start_manual(3);
    start(AN_HOUR, 0);
    prepare_batch(LARGE, TW_MS(1));
    assert_int_equal(submit_batch(LARGE), 0);

    const probe *const next = start(TW_MS(1), 0);

    advance(TW_MS(1));
    for (size_t i = 0; i < LARGE; i++) {
        assert_ends_with(batched(i), 1, 0);
        assert_int_equal(batched(i)->log[0].event.worker, (1 + i) % 3);
    }
    assert_int_equal(next->log[0].event.worker, (1 + LARGE) % 3);
}

static void timers_with_a_key_use_up_no_turn_of_the_round_robin(void **state)
{
    tw_task keyed = probe_task(0, 0);

    keyed.key = 1;
    start_manual(4);
    prepare_batch(3, 0);
    tasks[0].key = tasks[1].key = 1;
    assert_int_equal(submit_batch(3), 0);
    submit(keyed);

    const probe *const next = start(0, 0);

    advance(0);
    assert_int_equal(batched(2)->log[0].event.worker, 0);
    assert_int_equal(next->log[0].event.worker, 1);
}

static void keys_hold_within_a_batch_and_beyond_it(void **state)
{
    enum { KEYS = 7 };
    tw_task single = probe_task(0, 0);

    start_manual(4);
    prepare_batch(LARGE, 0);
    for (size_t i = 0; i < LARGE; i++)
        tasks[i].key = i % KEYS;
    assert_int_equal(submit_batch(LARGE), 0);
    single.key = 1;

    const probe *const outsider = submit(single);

    advance(0);
    assert_int_equal(outsider->log[0].event.worker, batched(1)->log[0].event.worker);
    for (size_t i = 0; i < LARGE; i++) {
        assert_ends_with(batched(i), 1, 0);
        if (tasks[i].key != 0)
            assert_true(same_thread(batched(i)->thread, batched(i % KEYS)->thread));
    }
}

static unsigned note_turn(probe *self, const tw_event *event)
{
    self->answers[0] = self->other->answers[1]++;
    return TW_TASK_CONTINUE;
}

static void equal_deadlines_fire_in_the_order_of_the_batch(void **state)
{
    start_manual(1);
    prepare_batch(LARGE, TW_SEC(100));
    for (size_t i = 0; i < LARGE; i++)
        *(probe *)tasks[i].data = (probe){.action = note_turn, .other = tasks[0].data};
    assert_int_equal(submit_batch(LARGE), 0);
    advance(TW_SEC(100));
    for (size_t i = 0; i < LARGE; i++)
        assert_int_equal(batched(i)->answers[0], i);
}

static tw_ns deadlines[LARGE];
static atomic_uint calls_that_found_their_id;

static unsigned look_up_own_id(const tw_event *event, void *data)
{
    const size_t index = (uintptr_t)data;

    deadlines[index] = event->deadline;
    calls_that_found_their_id += ids[index] == event->id;
    return TW_TASK_DONE;
}

static void run_batch_that_is_due_at_once(void)
{
    calls_that_found_their_id = 0;
    for (size_t i = 0; i < LARGE; i++) {
        tasks[i] = (tw_task){.fn = look_up_own_id, .data = (void *)(uintptr_t)i};
        ids[i] = 0;
    }
    start_real(3);
    assert_int_equal(tw_manager_submit(manager, tasks, LARGE, ids), 0);
    finish_shutdown(TW_SHUTDOWN_JOIN);
}

static void each_id_of_a_batch_is_stored_before_its_callback(void **state)
{
    run_batch_that_is_due_at_once();
    assert_int_equal(calls_that_found_their_id, LARGE);
}

static void the_delays_of_a_batch_count_from_one_clock_read(void **state)
{
    const tw_ns before = real_now();

    run_batch_that_is_due_at_once();
    assert_at_least(deadlines[0], before);
    for (size_t i = 1; i < LARGE; i++)
        assert_int_equal(deadlines[i], deadlines[0]);
}

static void one_bad_task_refuses_the_whole_batch(void **state)
{
    static const size_t positions[] = {0, LARGE / 2, LARGE - 1};

    start_limited(3, LARGE);
    prepare_batch(LARGE, 0);
    for (size_t i = 0; i < ARRAY_LENGTH(positions); i++) {
        tasks[positions[i]].reserved[0] = 1;
        assert_int_equal(submit_batch(LARGE), -EINVAL);
        tasks[positions[i]].reserved[0] = 0;
    }
    advance(TW_SEC(1));
    assert_int_equal(current_stats().started, 0);
    assert_int_equal(submit_batch(LARGE), 0);
}

static void an_empty_batch_is_accepted_and_a_missing_one_is_not(void **state)
{
    start_manual(2);
    assert_int_equal(tw_manager_submit(manager, NULL, 0, NULL), 0);
    assert_int_equal(tw_manager_submit(manager, NULL, 1, NULL), -EINVAL);
    assert_int_equal(current_stats().started, 0);
}

static void a_batch_one_over_the_limit_starts_nothing(void **state)
{
    start_limited(3, LARGE);
    start(AN_HOUR, 0);
    prepare_batch(LARGE, AN_HOUR);
    assert_int_equal(submit_batch(LARGE), -EAGAIN);
    assert_int_equal(current_stats().pending, 1);
    assert_int_equal(current_stats().refused, LARGE);
    assert_int_equal(submit_batch(LARGE - 1), 0);
    assert_int_equal(current_stats().pending, LARGE);
}

static void the_limit_counts_timers_of_all_workers_and_kinds(void **state)
{
    start_limited(4, 3);
    start(AN_HOUR, 0);
    start(AN_HOUR, AN_HOUR);
    start_background(AN_HOUR, 0);
    assert_int_equal(try_submit(probe_task(0, 0)), -EAGAIN);
    assert_int_equal(current_stats().refused, 1);
}

static void each_way_of_ending_frees_one_place(void **state)
{
    start_limited(2, 3);
    start(TW_MS(1), 0);
    start(TW_MS(1), TW_MS(1))->stop_after = 2;
    assert_int_equal(tw_manager_cancel(manager, start(AN_HOUR, 0)->id), TW_CANCEL_OK);
    advance(TW_MS(2));
    for (int i = 0; i < 3; i++)
        start(AN_HOUR, 0);
    assert_int_equal(try_submit(probe_task(0, 0)), -EAGAIN);
}

static void cancel_frees_a_place_before_the_release(void **state)
{
    start_manager((tw_manager_options){.max_pending = 2});
    start_held(0);

    const probe *const cancelled = start(AN_HOUR, 0);

    assert_int_equal(tw_manager_cancel(manager, cancelled->id), TW_CANCEL_OK);
    start(AN_HOUR, 0);
    assert_int_equal(cancelled->releases, 0);
}

static void a_one_shot_frees_its_place_when_its_callback_begins(void **state)
{
    start_manager((tw_manager_options){.max_pending = 1});

    const probe *const held = start_held(0);

    start(AN_HOUR, 0);
    assert_int_equal(try_submit(probe_task(0, 0)), -EAGAIN);
    open_gate();
    assert_ends_with(held, 1, 0);
}

static void cancelling_a_running_timer_frees_its_place_at_once_and_only_once(void **state)
{
    start_manager((tw_manager_options){.max_pending = 1});

    const probe *const held = start_held(TW_MS(1));

    assert_int_equal(tw_manager_cancel(manager, held->id), TW_CANCEL_RUNNING);
    assert_int_equal(tw_manager_cancel(manager, held->id), TW_CANCEL_RUNNING);
    start(AN_HOUR, 0);
    open_gate();
    assert_ends_with(held, 1, 0);
    assert_int_equal(try_submit(probe_task(0, 0)), -EAGAIN);
}

static int fill_up(void *argument)
{
    int accepted = 0;

    while (try_submit(probe_task(AN_HOUR, 0)) == 0)
        accepted++;
    return accepted;
}

static void racing_threads_fill_the_limit_exactly(void **state)
{
    side_call *threads[4];
    int accepted = 0;

    start_limited(3, 5000);
    for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
        threads[i] = call_aside(fill_up, NULL);
    for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
        accepted += result_of(threads[i]);
    assert_int_equal(accepted, 5000);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        own_threads_test(a_large_batch_goes_round_robin),
        own_threads_test(timers_with_a_key_use_up_no_turn_of_the_round_robin),
        manager_test(keys_hold_within_a_batch_and_beyond_it),
        manager_test(equal_deadlines_fire_in_the_order_of_the_batch),
        manager_test(each_id_of_a_batch_is_stored_before_its_callback),
        manager_test(the_delays_of_a_batch_count_from_one_clock_read),
        manager_test(one_bad_task_refuses_the_whole_batch),
        manager_test(an_empty_batch_is_accepted_and_a_missing_one_is_not),
        manager_test(a_batch_one_over_the_limit_starts_nothing),
        manager_test(the_limit_counts_timers_of_all_workers_and_kinds),
        manager_test(each_way_of_ending_frees_one_place),
        manager_test(cancel_frees_a_place_before_the_release),
        manager_test(a_one_shot_frees_its_place_when_its_callback_begins),
        manager_test(cancelling_a_running_timer_frees_its_place_at_once_and_only_once),
        manager_test(racing_threads_fill_the_limit_exactly),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
