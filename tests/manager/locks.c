/* A thread that is preempted while it holds a shard's lock, and the threads that want that lock. */
#include <pthread.h>
#include <sched.h>

#include "mocked.h"

static tw_id contested;

static int start_deadline(void *id)
{
    return tw_manager_schedule(manager, AN_HOUR, 0, do_nothing, NULL, id);
}

static int reset_contested(void *unused)
{
    return tw_manager_reset(manager, contested, AN_HOUR);
}

/* The test's thread takes its shard first, so the new thread gets another. */
static void start_with_contested_timer(void)
{
    start_manager((tw_manager_options){.max_pending = 1000});
    start(AN_HOUR, 0);
    assert_int_equal(on_new_thread(start_deadline, &contested), 0);
}

/* Returns the percentage of its wait that the thread spent on a processor. */
static int measure_wait(void *unused)
{
    const tw_ns began = real_now();
    const tw_ns cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);

    expect(reset_contested(NULL) == 0, "a reset failed after its wait");

    const tw_ns used = read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;

    return (int)(100 * used / (real_now() - began + TW_MS(5)));
}

static int use_other_timers(void *unused)
{
    tw_stats stats;
    int errors = 0;

    for (int i = 0; i < 500; i++) {
        tw_ns remaining;
        tw_id id = 0;

        errors += start_deadline(&id) != 0;
        errors += tw_manager_reset(manager, id, TW_SEC(60)) != 0;
        errors += tw_manager_set_period(manager, id, AN_HOUR) != 0;
        errors += tw_manager_remaining(manager, id, &remaining) != 0;
        errors += tw_manager_cancel_wait(manager, id) != TW_CANCEL_OK;
    }
    tw_manager_stats(manager, &stats);
    return errors + (stats.pending != 2) + (int)tw_manager_running(manager, NULL, 0);
}

TEST(a_preempted_holder_delays_only_calls_on_its_shard_and_those_leave_the_processor_to_others)
{
    start_with_contested_timer();
    stall_in_shard_of(&contested);

    side_call *const waiter = call_aside(measure_wait, NULL);

    assert_int_equal(result_of(call_aside(use_other_timers, NULL)), 0);
    sleep_for(4 * A_WHILE);
    assert_still_waiting(waiter);
    open_gate();
    assert_at_most(result_of(waiter), 50);
}

/* There are enough of them that the worker has to move some down the wheel ahead of time. */
static int start_distant_timers_and_owe_a_release(void *unused)
{
    int error = 0;

    for (int i = 0; i < 1000 && error == 0; i++)
        error = tw_manager_schedule(manager, TW_SEC(100), 0, count_call, NULL, &contested);
    return error != 0 ? error : start_and_cancel(count_release, TW_FLAG_RELEASE_ON_WORKER);
}

TEST(a_thread_that_stalls_in_its_shard_stops_no_heartbeat_of_another)
{
    start_frozen(TW_CLOCK_MONOTONIC, 1);

    const probe *const heartbeat = start(TW_MS(4900), TW_MS(4900));

    assert_int_equal(on_new_thread(start_distant_timers_and_owe_a_release, NULL), 0);
    stall_in_shard_of(&contested);
    for (unsigned beat = 1; beat <= 20; beat++) {
        mock_clock_advance(TW_MS(4900));
        await_count(&heartbeat->returns, beat);
    }

    open_gate();
    mock_clock_advance(TW_SEC(2));
    await_count(&counted.releases, 1);
    await_count(&counted.calls, 999);
}

static void keep_to_processors(int count)
{
    cpu_set_t allowed;
    cpu_set_t chosen;

    CPU_ZERO(&chosen);
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (size_t cpu = 0; cpu < CPU_SETSIZE && CPU_COUNT(&chosen) < count; cpu++) {
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, &chosen);
    }
    expect(sched_setaffinity(0, sizeof chosen, &chosen) == 0, "a thread could not be pinned");
}

static int hold_until_waited_for(void *unused)
{
    keep_to_processors(1);
    mock_clock_on_next_read(wait_at_gate);
    return reset_contested(NULL);
}

/* From the moment at which the gate opens, the holder runs only if this thread lets it. */
static int wait_in_real_time(void *unused)
{
    const struct sched_param lowest = {.sched_priority = sched_get_priority_min(SCHED_FIFO)};

    keep_to_processors(1);
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &lowest) != 0)
        return -EPERM;
    open_gate();
    return measure_wait(NULL);
}

/* The kernel throttles a real-time thread after about a second, so one that spins does not hang. */
TAGGED_TEST(a_real_time_waiter_lets_the_holder_on_its_core_finish, NEEDS_THREADS)
{
    start_with_contested_timer();
    call_aside(hold_until_waited_for, NULL);
    await_count(&counted.at_the_gate, 1);

    const int percentage = on_new_thread(wait_in_real_time, NULL);

    if (percentage == -EPERM)
        skip();
    assert_at_most(percentage, 50);
}

enum { CALLS_PER_THREAD = 1024 / SHORTEN_BY };

static unsigned visits; /* only the shard's lock guards it */

static void visit_and_give_way(void)
{
    const unsigned before = visits;

    if (before % 512 == 0)
        sleep_for(TW_US(100));
    visits = before + 1;
}

static int reset_again_and_again(void *unused)
{
    int error = 0;

    keep_to_processors(2);
    wait_at_gate();
    for (int i = 0; i < CALLS_PER_THREAD && error == 0; i++) {
        mock_clock_on_next_read(visit_and_give_way);
        error = reset_contested(NULL);
    }
    return error;
}

TAGGED_TEST(sixty_four_threads_on_two_cores_take_turns_in_one_shard, NEEDS_THREADS)
{
    start_with_contested_timer();
    start_threads(MOST_THREADS, reset_again_and_again);
    open_gate();
    assert_threads_return(0);
    assert_int_equal(visits, MOST_THREADS * CALLS_PER_THREAD);
    assert_int_equal(current_stats().moved, visits);
}
