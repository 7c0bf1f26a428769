/* The user's own work on a worker's loop, while timers run and when the manager shuts down. */
#include <uv.h>

#include <tickwheel/uv.h>

#include "drivers.h"

/* What the user has on the loop of the only worker. */
static struct user_state {
    uv_timer_t timer;
    uv_prepare_t prepare;
    uv_work_t work;
    _Atomic uint64_t planned_wait_ms;
    atomic_uint walks;
} user;

static void start_with_hooks(tw_worker_fn on_start, tw_worker_fn on_stop)
{
    user = (struct user_state){0};
    start_manager((tw_manager_options){.on_worker_start = on_start, .on_worker_stop = on_stop});
}

static unsigned rearm_at_once(probe *self, const tw_event *event)
{
    reset(self, 0);
    return TW_TASK_SLOW;
}

static bool count_iteration(void)
{
    return ++counted.calls < 100;
}

TEST(a_slow_timer_that_is_always_due_starves_neither_the_loop_nor_releases)
{
    start_real(1);
    await_count(&start_acting(rearm_at_once, 0, 0)->expiries, 10);
    keep_loop_busy(count_iteration);
    assert_int_equal(start_and_cancel(count_release, TW_FLAG_RELEASE_ON_WORKER), 0);
    await_count(&counted.releases, 1);
    await_count(&counted.calls, 100);
}

static void work_at_gate(uv_work_t *work)
{
    wait_at_gate();
}

static void after_work(uv_work_t *work, int status)
{
    counted.calls += status == 0 && tw_manager_worker(manager) == 0;
}

static unsigned queue_work(probe *self, const tw_event *event)
{
    uv_queue_work(event->loop, &user.work, work_at_gate, after_work);

    /* This does not end a worker. */
    uv_stop(event->loop);
    return TW_TASK_CONTINUE;
}

TAGGED_TEST(timers_go_on_during_queued_work_and_even_an_abort_waits_for_it, NEEDS_THREADS)
{
    start_real(1);
    start_acting(queue_work, 0, 0);
    await_count(&counted.at_the_gate, 1);
    assert_ends_with(start(TW_MS(1), 0), 1, 0);
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, A_WHILE), -ETIMEDOUT);
    open_gate();
    finish_shutdown(TW_SHUTDOWN_ABORT);
    assert_int_equal(counted.calls, 1);
}

static void count_uv_timer(uv_timer_t *timer)
{
    counted.calls++;
}

/* The timer is an active handle. */
static void start_uv_timer(unsigned worker, uv_loop_t *loop, void *data)
{
    uv_timer_init(loop, &user.timer);
    uv_timer_start(&user.timer, count_uv_timer, AN_HOUR / TW_MS(1), 0);
}

static void note_planned_wait(uv_prepare_t *prepare)
{
    user.planned_wait_ms = uv_timer_get_due_in(&user.timer);
    uv_prepare_stop(prepare);
}

static unsigned start_uv_timer_and_dawdle(probe *self, const tw_event *event)
{
    start_uv_timer(0, event->loop, NULL);
    uv_unref((uv_handle_t *)&user.timer);
    uv_prepare_init(event->loop, &user.prepare);
    uv_prepare_start(&user.prepare, note_planned_wait);
    sleep_for(2 * A_WHILE);
    return TW_TASK_CONTINUE;
}

/* From 1.45 on, libuv does not read its clock between our callbacks and its wait. */
TAGGED_TEST(the_time_that_a_callback_takes_does_not_delay_its_uv_timer, NEEDS_LIBUV)
{
    start_with_hooks(NULL, NULL);
    start_acting(start_uv_timer_and_dawdle, 0, 0);
    assert_eventually(user.planned_wait_ms != 0);
    assert_at_most(user.planned_wait_ms, (AN_HOUR - A_WHILE) / TW_MS(1));
}

static void open_three_handles(unsigned worker, uv_loop_t *loop, void *data)
{
    static uv_timer_t active;

    uv_timer_init(loop, &active);
    uv_timer_start(&active, count_uv_timer, A_WHILE / TW_MS(1), 0);
    start_uv_timer(worker, loop, data);
    uv_unref((uv_handle_t *)&user.timer);
    uv_prepare_init(loop, &user.prepare);
}

TAGGED_TEST(join_and_stop_wait_for_an_active_handle_and_close_idle_and_unreferenced_ones,
            NEEDS_THREADS)
{
    for (tw_shutdown mode = TW_SHUTDOWN_JOIN; mode <= TW_SHUTDOWN_STOP; mode++) {
        start_with_hooks(NULL, open_three_handles);
        finish_shutdown(mode);
        assert_int_equal(counted.calls, 1);
        assert_true(uv_is_closing((uv_handle_t *)&user.timer));
        assert_true(uv_is_closing((uv_handle_t *)&user.prepare));
        finish_round();
    }
}

static void close_any(uv_handle_t *handle, void *unused)
{
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void walk_and_close(unsigned worker, uv_loop_t *loop, void *data)
{
    uv_walk(loop, close_any, NULL);
    user.walks++;
}

static void linger(unsigned worker, uv_loop_t *loop, void *data)
{
    start_uv_timer(worker, loop, data);
    counted.stop_hooks++;
}

static void walk_and_linger(unsigned worker, uv_loop_t *loop, void *data)
{
    walk_and_close(worker, loop, data);
    linger(worker, loop, data);
}

TAGGED_TEST(a_worker_sleeps_while_it_waits_for_a_handle_until_an_abort_closes_that, NEEDS_THREADS)
{
    const tw_worker_fn stop_hooks[] = {linger, walk_and_linger};

    for (size_t i = 0; i < ARRAY_LENGTH(stop_hooks); i++) {
        start_with_hooks(NULL, stop_hooks[i]);
        begin_shutdown(TW_SHUTDOWN_JOIN);
        await_count(&counted.stop_hooks, 1);

        const tw_ns cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID);

        /* A harsher mode wakes the worker, which has to go back to sleep. */
        assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_STOP, TW_MS(150)), -ETIMEDOUT);
        assert_at_most(read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu, TW_MS(30));
        finish_shutdown(TW_SHUTDOWN_ABORT);
        assert_true(uv_is_closing((uv_handle_t *)&user.timer));
        assert_int_equal(counted.stop_hooks, 1);
        finish_round();
    }
}

static unsigned walk_from_callback(const tw_event *event, void *data)
{
    walk_and_close(event->worker, event->loop, NULL);
    return TW_TASK_CONTINUE;
}

static void start_walking_callback(unsigned worker, uv_loop_t *loop, void *data)
{
    tw_manager_schedule(manager, TW_MS(1), 0, walk_from_callback, NULL, NULL);
}

TAGGED_TEST(no_timer_is_lost_when_a_walk_closes_every_handle_of_a_workers_own_loop, NEEDS_THREADS)
{
    const tw_worker_fn hooks[] = {walk_and_close, start_walking_callback};

    for (size_t i = 0; i < ARRAY_LENGTH(hooks); i++) {
        start_with_hooks(hooks[i], NULL);

        const probe *const earlier = start(A_WHILE, 0);

        await_count(&user.walks, 1);
        assert_ends_with(earlier, 1, 0);
        assert_ends_with(start(TW_MS(1), 0), 1, 0);
        assert_at_most(current_stats().wakeups, 20);
        finish_round();
    }
}

static struct {
    tw_queue *queue;
    tw_uv *adapter;
    tw_timer timer;
    tw_ns period;
} guest;

static void count_queues_call(tw_queue *queue, tw_timer *timer)
{
    counted.calls++;
}

static void attach_a_queue(unsigned worker, uv_loop_t *loop, void *data)
{
    if (tw_queue_new(&guest.queue, NULL) != 0 ||
        tw_uv_attach(&guest.adapter, loop, guest.queue) != 0)
        return;
    tw_timer_init(&guest.timer, count_queues_call, NULL);
    tw_timer_start(guest.queue, &guest.timer, 2 * A_WHILE, guest.period);
}

static void free_the_queue(unsigned worker, uv_loop_t *loop, void *data)
{
    tw_uv_detach(guest.adapter);
    tw_queue_free(guest.queue);
}

TAGGED_TEST(a_join_waits_for_a_queue_on_a_workers_loop_and_a_stop_does_not, NEEDS_THREADS)
{
    guest.period = 0;
    start_with_hooks(attach_a_queue, free_the_queue);
    finish_shutdown(TW_SHUTDOWN_JOIN);
    assert_int_equal(counted.calls, 1);
    finish_round();

    guest.period = TW_MS(1);
    start_with_hooks(attach_a_queue, free_the_queue);
    assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_JOIN, A_WHILE), -ETIMEDOUT);
    finish_shutdown(TW_SHUTDOWN_STOP);
}
