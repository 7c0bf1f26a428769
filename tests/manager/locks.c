/* Which locks a call can do without. The test holds them from inside, and the call must return. */
#include "manager/core.h"

#include "harness.h"

enum { TIMERS = 500 };

typedef void (*lock_action)(tw__lock *lock);

static atomic_uint caller_is_ready;
static tw_stats stats;

static unsigned do_nothing(const tw_event *event, void *data)
{
    return TW_TASK_CONTINUE;
}

/* Acts on the worker's lock, and on those of its shards in a set of lanes. */
static void for_locks(tw__worker *worker, uint64_t lanes, lock_action act)
{
    act(&worker->lock);
    while (lanes != 0)
        act(&worker->shards[take_lane(&lanes)]->lock);
}

/* The locks are let go before any verdict, so that a failure does not hang the test. */
static void assert_returns_despite_locks(side_call *call, uint64_t lanes)
{
    tw__worker *const worker = &manager->workers[0];

    await_count(&caller_is_ready, 1);
    for_locks(worker, lanes, lock_urgently);
    uv_mutex_lock(&worker->agenda.mutex);
    open_gate();

    const bool returned = returns_in_time(call);

    uv_mutex_unlock(&worker->agenda.mutex);
    for_locks(worker, lanes, unlock);
    assert_true(returned);
    assert_int_equal(result_of(call), 0);
}

static int read_stats(void *unused)
{
    caller_is_ready = 1;
    wait_at_gate();
    tw_manager_stats(manager, &stats);
    return 0;
}

static void reading_stats_takes_no_lock_and_so_holds_no_worker_up(void **state)
{
    caller_is_ready = 0;
    start_real(1);
    start(AN_HOUR, 0);
    assert_ends_with(start(0, 0), 1, 0);
    assert_returns_despite_locks(call_aside(read_stats, NULL), manager->workers[0].lanes_in_use);
    assert_int_equal(stats.fired, 1);
    assert_int_equal(stats.pending, 1);
}

/* Only a thread's first start needs the worker, to make its shard and ask for a wake-up. */
static int start_and_cancel_deadlines(void *unused)
{
    int error = 0;

    for (int i = 0; i < TIMERS && error == 0; i++) {
        tw_id id;

        error = tw_manager_schedule(manager, AN_HOUR, 0, do_nothing, NULL, &id);
        if (error == 0)
            error = tw_manager_cancel(manager, id);
        caller_is_ready = 1;
        wait_at_gate();
    }
    return error;
}

static void a_start_and_its_cancel_need_no_lock_of_the_worker_or_of_another_thread(void **state)
{
    caller_is_ready = 0;
    start_real(1);
    start(AN_HOUR, 0);

    const uint64_t own_lane = manager->workers[0].lanes_in_use;

    assert_returns_despite_locks(call_aside(start_and_cancel_deadlines, NULL), own_lane);
    assert_int_equal(current_stats().cancelled, TIMERS);
}

static int start_deadline(void *id)
{
    return tw_manager_schedule(manager, AN_HOUR, 0, do_nothing, NULL, id);
}

/* Threads that are made one after the other get different lanes. */
static tw__lock *start_on_new_thread(tw_id *id)
{
    assert_int_equal(result_of(call_aside(start_deadline, id)), 0);

    tw__shard *const shard = manager->workers[0].shards[id_lane(*id)];

    return &shard->lock;
}

static int file_by_asking(void *id)
{
    tw_ns remaining;

    return tw_manager_remaining(manager, *(const tw_id *)id, &remaining);
}

static bool is_barred_in_time(const tw__lock *lock)
{
    const tw_ns limit = real_now() + PATIENCE;

    while (!has_urgent_waiter(lock) && real_now() < limit)
        sleep_for(TW_US(100));
    return has_urgent_waiter(lock);
}

/* The test plays a holder that has lost the processor, which busy callers would keep from it. */
static void a_filing_that_sleeps_for_one_shard_bars_callers_from_the_others(void **state)
{
    static tw_id id;

    start_real(1);

    tw__lock *const held = start_on_new_thread(&id);
    const tw__lock *const other = start_on_new_thread(&id);

    assert_ptr_not_equal(held, other);
    lock_urgently(held);
    side_call *const filing = call_aside(file_by_asking, &id);
    const bool barred = is_barred_in_time(other);

    unlock(held);
    assert_int_equal(result_of(filing), 0);
    assert_true(barred);
    assert_false(has_urgent_waiter(other));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(reading_stats_takes_no_lock_and_so_holds_no_worker_up),
        manager_test(a_start_and_its_cancel_need_no_lock_of_the_worker_or_of_another_thread),
        manager_test(a_filing_that_sleeps_for_one_shard_bars_callers_from_the_others),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
