/* Which locks a call or a timer can do without. The test holds them, as a preempted thread would.
 */
#include "manager/core.h"
#include "manager/shard_state.h"

#include "harness.h"

static tw__shard *shard_of(tw_id id)
{
    return manager->common.shards[id_shard(&manager->common.id_key, id)];
}

static int start_deadline(void *id)
{
    return tw_manager_schedule(manager, AN_HOUR, 0, do_nothing, NULL, id);
}

/* Threads that are made one after the other get different shards. */
static tw_id start_on_new_thread(void)
{
    static tw_id id;

    assert_int_equal(result_of(call_aside(start_deadline, &id)), 0);
    return id;
}

/* The locks are let go before any verdict, so that a failure does not hang the test. */
static void assert_returns_despite_locks(side_call *call, tw__shard *shard)
{
    tw__lock *const workers_lock = &manager->workers[0].wakeup.lock;

    tw__shard_lock(shard);
    tw__lock_take(workers_lock);
    open_gate();

    const bool returned = returns_in_time(call);

    tw__lock_free(workers_lock);
    tw__shard_unlock(shard);
    assert_true(returned);
    assert_int_equal(result_of(call), 0);
}

static int look_inside(void *stats)
{
    wait_at_gate();
    tw_manager_stats(manager, stats);
    return (int)tw_manager_running(manager, NULL, 0);
}

static void stats_and_the_running_calls_take_no_lock(void **state)
{
    static tw_stats stats;

    start_real(1);

    tw__shard *const shard = shard_of(start(AN_HOUR, 0)->id);

    assert_returns_despite_locks(call_aside(look_inside, &stats), shard);
    assert_int_equal(stats.pending, 1);
}

static atomic_uint caller_is_ready;

/* Only a thread's first start needs the worker, to ask for a wake-up. */
static int use_deadlines(void *unused)
{
    int errors = 0;

    for (int i = 0; i < 500; i++) {
        tw_ns remaining;
        tw_id id = 0;

        errors += start_deadline(&id) != 0;
        errors += tw_manager_reset(manager, id, 2 * AN_HOUR) != 0;
        errors += tw_manager_set_period(manager, id, AN_HOUR) != 0;
        errors += tw_manager_remaining(manager, id, &remaining) != 0;
        errors += i > 0 && tw_manager_cancel_wait(manager, id) != TW_CANCEL_OK;
        caller_is_ready = 1;
        wait_at_gate();
    }
    return errors;
}

static void calls_on_a_timer_need_no_lock_of_the_worker_or_of_another_thread(void **state)
{
    start_manager((tw_manager_options){.max_pending = 1000});

    tw__shard *const other = shard_of(start_on_new_thread());
    side_call *const caller = call_aside(use_deadlines, NULL);

    await_count(&caller_is_ready, 1);
    assert_returns_despite_locks(caller, other);
}

static int reset_by_id(void *id)
{
    return tw_manager_reset(manager, *(const tw_id *)id, AN_HOUR);
}

static int start_heartbeat(void *timer)
{
    *(probe **)timer = start(TW_MS(1), TW_MS(1));
    return 0;
}

static void count_release(void *count)
{
    ++*(atomic_uint *)count;
}

/* The stalled shard has timers to move, a release to run, and a thread that waits for it. */
static int start_distant_timers(void *id)
{
    static atomic_uint releases;
    const tw_task task = {
        .delay = TW_SEC(100), .fn = do_nothing, .data = &releases, .release = count_release};

    return tw_manager_submit(manager, &task, 1, id) || tw_manager_cancel(manager, *(tw_id *)id) ||
           tw_manager_submit(manager, &task, 1, id);
}

static void a_thread_that_stalls_in_its_shard_stops_no_heartbeat_of_another(void **state)
{
    static tw_id id;
    static probe *heartbeat;

    start_real(1);
    assert_int_equal(result_of(call_aside(start_heartbeat, &heartbeat)), 0);
    assert_int_equal(result_of(call_aside(start_distant_timers, &id)), 0);

    tw__shard *const stalled = shard_of(id);

    tw__shard_lock(stalled);
    stalled->wake_tick = 0;

    side_call *const resetter = call_aside(reset_by_id, &id);
    const unsigned beats_wanted = heartbeat->expiries + 20;

    for (const tw_ns limit = real_now() + PATIENCE; real_now() < limit; sleep_for(TW_MS(1))) {
        if (heartbeat->expiries >= beats_wanted)
            break;
    }

    const unsigned beats = heartbeat->expiries;

    tw__shard_unlock(stalled);
    assert_at_least(beats, beats_wanted);
    assert_int_equal(result_of(resetter), 0);
}

/* The worker's cost must not depend on how many timers other threads have started. */
static void a_short_timer_needs_no_shard_that_has_only_distant_ones(void **state)
{
    tw__shard *shards[16];

    start_real(1);

    const probe *const first = start(AN_HOUR, 0);

    for (size_t i = 0; i < ARRAY_LENGTH(shards); i++) {
        do
            shards[i] = shard_of(start_on_new_thread());
        while (shards[i] == shard_of(first->id));
    }
    for (size_t i = 0; i < ARRAY_LENGTH(shards); i++)
        tw__shard_lock(shards[i]);

    const probe *const timer = start(TW_MS(1), 0);

    for (const tw_ns limit = real_now() + PATIENCE; timer->releases == 0 && real_now() < limit;)
        sleep_for(TW_MS(1));

    const unsigned calls = timer->expiries;

    for (size_t i = 0; i < ARRAY_LENGTH(shards); i++)
        tw__shard_unlock(shards[i]);
    assert_int_equal(calls, 1);
}

/* A trim finds the lock busy halfway, and more is freed before it goes on. */
static void a_trim_that_was_interrupted_leaves_nothing_behind(void **state)
{
    static tw_id ids[3 * BLOCK_RECORDS];

    start_real(1);
    for (size_t i = 0; i < ARRAY_LENGTH(ids); i++)
        assert_int_equal(start_deadline(&ids[i]), 0);

    tw__shard *const shard = shard_of(ids[0]);
    const tw_ns limit = real_now() + PATIENCE;
    bool is_mapped = true;

    shard->trim.index = 2 * BLOCK_RECORDS;
    for (size_t i = BLOCK_RECORDS; i < (size_t)2 * BLOCK_RECORDS; i++)
        assert_int_equal(tw_manager_cancel(manager, ids[i]), TW_CANCEL_OK);
    while (is_mapped && real_now() < limit) {
        sleep_for(TW_MS(10));
        tw__shard_lock(shard);
        is_mapped = tw__slab_find(&shard->slab, BLOCK_RECORDS) != NULL;
        tw__shard_unlock(shard);
    }
    assert_false(is_mapped);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        manager_test(stats_and_the_running_calls_take_no_lock),
        manager_test(calls_on_a_timer_need_no_lock_of_the_worker_or_of_another_thread),
        manager_test(a_thread_that_stalls_in_its_shard_stops_no_heartbeat_of_another),
        manager_test(a_trim_that_was_interrupted_leaves_nothing_behind),
        manager_test(a_short_timer_needs_no_shard_that_has_only_distant_ones),
    };

    return run_manager_tests(tests, ARRAY_LENGTH(tests), argc, argv);
}
