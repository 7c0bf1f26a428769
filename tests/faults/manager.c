/* The manager, when its requests for resources fail. */
#include "inject.h"

/* A large batch is for one worker, and makes its slab grow more than once. */
enum { SMALL_BATCH = 100, LARGE_BATCH = 8200 };

static tw_manager_options options;
static tw_task tasks[LARGE_BATCH];
static tw_id ids[LARGE_BATCH];
static size_t batch_size;
static atomic_uint starts;

static void count_start(unsigned worker, uv_loop_t *its_loop, void *data)
{
    starts++;
}

static void prepare(tw_clock clock, size_t size)
{
    const tw_task task = {.fn = count_call, .release = count_release, .key = size == LARGE_BATCH};

    options =
        (tw_manager_options){.clock = clock, .max_pending = size, .on_worker_start = count_start};
    manager = NULL;
    batch_size = size;
    starts = 0;
    ids[0] = 0;
    for (size_t i = 0; i < size; i++)
        tasks[i] = task;
}

static int new_manager(void)
{
    return try_manager(options);
}

static int submit(void)
{
    return tw_manager_submit(manager, tasks, batch_size, ids);
}

static void assert_batch_fires_and_free(void)
{
    if (options.clock == TW_CLOCK_MANUAL)
        assert_int_equal(tw_manager_advance(manager, 0), 0);
    drive_until(&expiries, batch_size);
    end_manager();
    assert_int_equal(expiries + cancellations, batch_size);
    assert_int_equal(starts, worker_count());
    assert_int_equal(stops, worker_count());
    assert_nothing_leaked();
}

static void assert_no_trace_of_a_manager(void)
{
    run_until_done();
    assert_null(manager);
    assert_int_equal(starts + stops, 0);
    assert_nothing_leaked();
}

TEST(a_worker_that_cannot_start_undoes_the_others)
{
    const unsigned requests[] = {[THREADED] = FAULT_MEMORY | FAULTS_OF_AN_ALARM | FAULT_THREAD |
                                              FAULT_EVENTFD | FAULT_LOOP,
                                 [ATTACHED] = FAULT_MEMORY | FAULTS_OF_AN_ALARM,
                                 [POLLED] = FAULT_MEMORY};

    for (driver = THREADED; driver <= POLLED; driver *= 2) {
        prepare(TW_CLOCK_MONOTONIC, worker_count());
        assert_int_equal(fail_each_request(new_manager, assert_no_trace_of_a_manager),
                         requests[driver]);
        assert_int_equal(submit(), 0);
        assert_batch_fires_and_free();
    }
}

#ifdef HAS_TIMERFD
static int open_descriptor(void)
{
    const int fd = tw_manager_fd(manager);

    return fd < 0 ? fd : 0;
}

static void assert_manager_runs_by_hand(void)
{
    assert_int_equal(tw_manager_timeout_ms(manager), 0);
    assert_int_equal(tw_manager_run(manager), 1);
    expiries = 0;
    assert_int_equal(submit(), 0);
}

TEST(a_polled_manager_works_without_its_descriptor_and_gets_one_later)
{
    driver = POLLED;
    prepare(TW_CLOCK_MONOTONIC, 1);
    assert_int_equal(new_manager(), 0);
    assert_int_equal(submit(), 0);
    assert_int_equal(fail_each_request(open_descriptor, assert_manager_runs_by_hand),
                     FAULT_TIMERFD);
    assert_batch_fires_and_free();
}
#endif

/*
 * The limit is exactly the batch, so trying again also shows that no place was kept. A slab keeps
 * what it has grown, so only a new manager makes the same requests again.
 */
static void assert_nothing_started_and_a_retry_works(void)
{
    tw_stats stats;

    assert_int_equal(tw_manager_advance(manager, 0), 0);
    tw_manager_stats(manager, &stats);
    assert_int_equal(stats.refused, batch_size);
    assert_int_equal(stats.started + expiries + releases + ids[0], 0);

    assert_int_equal(submit(), 0);
    assert_int_equal(tw_manager_advance(manager, 0), 0);
    assert_int_equal(releases, batch_size);
    assert_batch_fires_and_free();

    prepare(TW_CLOCK_MANUAL, batch_size);
    assert_int_equal(new_manager(), 0);
}

static void assert_survives_each_failure(int (*start)(void), size_t size)
{
    for (driver = THREADED; driver <= POLLED; driver *= 2) {
        prepare(TW_CLOCK_MANUAL, size);
        assert_int_equal(new_manager(), 0);
        assert_int_equal(fail_each_request(start, assert_nothing_started_and_a_retry_works),
                         FAULT_MEMORY);
        assert_batch_fires_and_free();
    }
}

static int schedule(void)
{
    return tw_manager_schedule(manager, 0, 0, count_call, NULL, &ids[0]);
}

TEST(a_timer_without_memory_is_refused_and_the_next_is_not)
{
    assert_survives_each_failure(schedule, 1);
}

TEST(a_batch_with_memory_for_only_a_part_starts_nothing)
{
    assert_survives_each_failure(submit, SMALL_BATCH);
    assert_survives_each_failure(submit, LARGE_BATCH);
}

static int end_every_timer(void)
{
    for (size_t i = 0; i < batch_size; i += 2) {
        assert_int_equal(tw_manager_reset(manager, ids[i], TW_SEC(1)), 0);
        assert_int_equal(tw_manager_cancel(manager, ids[i]), TW_CANCEL_OK);
    }
    end_manager();
    return 0;
}

TEST(reset_cancel_and_free_ask_for_no_resources)
{
    for (driver = THREADED; driver <= POLLED; driver *= 2) {
        prepare(TW_CLOCK_MANUAL, SMALL_BATCH);
        assert_int_equal(new_manager(), 0);
        assert_int_equal(submit(), 0);
        assert_int_equal(fail_each_request(end_every_timer, NULL), 0);
        assert_int_equal(releases, SMALL_BATCH);
        assert_nothing_leaked();
    }
}
