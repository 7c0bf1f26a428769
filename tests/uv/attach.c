/* Attaching: what is refused, what it adds to the loop, and doing it again. */
#include <errno.h>

#ifdef HAS_TIMERFD
#include <sys/resource.h>
#endif

#include "fixture.h"

/* Not every system has a clock that counts suspend. */
#ifdef __linux__
#define OTHER_CLOCK TW_CLOCK_BOOTTIME
#else
#define OTHER_CLOCK TW_CLOCK_WALL
#endif

static void assert_timers_fire(fixture *f)
{
    const unsigned before = f->calls;

    tw_timer_start(f->queue, &f->timers[0], TW_MS(2), 0);
    run_until_done(f);
    assert_int_equal(f->calls, before + 1);
}

static void assert_refused(uv_loop_t *loop, tw_queue *queue, int error)
{
    const unsigned handles = count_handles(loop);
    tw_uv *adapter = NULL;

    assert_int_equal(tw_uv_attach(&adapter, loop, queue), error);
    assert_null(adapter);
    assert_int_equal(count_handles(loop), handles);
}

static void a_second_attach_is_refused_and_the_first_is_unharmed(void **state)
{
    fixture *const f = *state;

    /* libuv registers a descriptor on the first run, so try both before and after that. */
    for (int round = 0; round < 2; round++) {
        assert_refused(&f->loop, f->queue, -EBUSY);
        assert_timers_fire(f);
    }
}

static void attaching_to_a_second_loop_is_refused(void **state)
{
    fixture *const f = *state;
    uv_loop_t other;

    assert_int_equal(uv_loop_init(&other), 0);
    assert_refused(&other, f->queue, -EBUSY);
    assert_int_equal(uv_loop_close(&other), 0);
    assert_timers_fire(f);
}

static void note_alive(bool alive, void *seen)
{
    *(bool *)seen = alive;
}

static void a_watched_queue_is_refused_and_keeps_its_watcher(void **state)
{
    fixture *const f = *state;
    bool alive = false;

    detach(f);
    assert_int_equal(tw_queue_watch(f->queue, note_alive, &alive), 0);
    assert_refused(&f->loop, f->queue, -EBUSY);
    tw_timer_start(f->queue, &f->timers[0], HOUR, 0);
    assert_true(alive);
    tw_queue_watch(f->queue, NULL, NULL);
}

static void the_manual_clock_is_refused_and_left_unwatched(void **state)
{
    fixture *const f = *state;
    tw_queue *manual;
    bool alive;

    assert_int_equal(tw_queue_new(&manual, &(tw_queue_options){.clock = TW_CLOCK_MANUAL}), 0);
    assert_refused(&f->loop, manual, -EINVAL);
    assert_int_equal(tw_queue_watch(manual, note_alive, &alive), 0);
    tw_queue_free(manual);
}

static void null_arguments_are_refused(void **state)
{
    fixture *const f = *state;

    detach(f);
    assert_int_equal(tw_uv_attach(NULL, &f->loop, f->queue), -EINVAL);
    assert_int_equal(tw_uv_attach(&f->adapter, NULL, f->queue), -EINVAL);
    assert_refused(&f->loop, NULL, -EINVAL);
}

#ifdef HAS_TIMERFD
static void a_lack_of_descriptors_is_reported_and_can_be_retried(void **state)
{
    fixture *const f = *state;
    struct rlimit limit;

    detach(f);
    tw_queue_free(f->queue);
    assert_int_equal(tw_queue_new(&f->queue, NULL), 0);
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), 0);

    const int error = tw_uv_attach(&f->adapter, &f->loop, f->queue);

    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(error, -EMFILE);
    attach(f);
    assert_timers_fire(f);
}
#endif

static void the_number_of_handles_does_not_depend_on_the_timers(void **state)
{
    fixture *const f = *state;
    const unsigned handles = count_handles(&f->loop);

    assert_in_range(handles, 1, 4);
    for (size_t i = 0; i < ARRAY_LENGTH(f->timers); i++)
        tw_timer_start(f->queue, &f->timers[i], TW_US(100 * i), 0);
    do
        assert_int_equal(count_handles(&f->loop), handles);
    while (uv_run(&f->loop, UV_RUN_ONCE));
    assert_int_equal(f->calls, ARRAY_LENGTH(f->timers));
    assert_int_equal(count_handles(&f->loop), handles);
}

static void count_owned(uv_handle_t *handle, void *count)
{
    *(unsigned *)count += tw_uv_owns(handle);
}

static void only_the_adapters_handles_are_owned(void **state)
{
    fixture *const f = *state;
    const unsigned handles = count_handles(&f->loop);
    void *const lookalikes[] = {NULL, (void *)1, f->adapter, f->queue, f};
    unsigned owned = 0;

    open_connection(f);
    for (size_t i = 0; i < ARRAY_LENGTH(lookalikes); i++) {
        f->reader_poll.data = lookalikes[i];
        assert_false(tw_uv_owns((uv_handle_t *)&f->reader_poll));
    }
    uv_walk(&f->loop, count_owned, &owned);
    assert_int_equal(owned, handles);
}

static void a_queue_can_be_attached_again_before_the_old_handles_have_closed(void **state)
{
    fixture *const f = *state;
    const unsigned handles = count_handles(&f->loop);

    for (int round = 0; round < 3; round++) {
        detach(f);
        attach(f);
        assert_timers_fire(f);
        assert_int_equal(count_handles(&f->loop), handles);
    }
}

static void a_queue_takes_its_timers_to_another_loop(void **state)
{
    fixture *const f = *state;
    uv_loop_t other;

    tw_timer_start(f->queue, &f->timers[0], TW_MS(2), 0);
    detach(f);
    assert_int_equal(uv_loop_init(&other), 0);
    assert_int_equal(tw_uv_attach(&f->adapter, &other, f->queue), 0);
    run_until_done(f);
    assert_int_equal(f->calls, 0);

    uv_run(&other, UV_RUN_DEFAULT);
    assert_int_equal(f->calls, 1);
    detach(f);
    uv_run(&other, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&other), 0);
}

static void queues_on_different_clocks_share_a_loop(void **state)
{
    fixture *const f = *state;
    tw_queue *second;
    tw_uv *adapter;

    assert_int_equal(tw_queue_new(&second, &(tw_queue_options){.clock = OTHER_CLOCK}), 0);
    assert_int_equal(tw_uv_attach(&adapter, &f->loop, second), 0);
    tw_timer_start(f->queue, &f->timers[0], TW_MS(1), 0);
    tw_timer_start(second, &f->timers[1], TW_MS(10), 0);
    run_until_done(f);
    assert_int_equal(f->calls, 2);

    tw_uv_detach(adapter);
    tw_queue_free(second);
    assert_timers_fire(f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        loop_test(a_second_attach_is_refused_and_the_first_is_unharmed),
        loop_test(attaching_to_a_second_loop_is_refused),
        loop_test(a_watched_queue_is_refused_and_keeps_its_watcher),
        loop_test(the_manual_clock_is_refused_and_left_unwatched),
        loop_test(null_arguments_are_refused),
#ifdef HAS_TIMERFD
        loop_test(a_lack_of_descriptors_is_reported_and_can_be_retried),
#endif
        loop_test(the_number_of_handles_does_not_depend_on_the_timers),
        loop_test(only_the_adapters_handles_are_owned),
        loop_test(a_queue_can_be_attached_again_before_the_old_handles_have_closed),
        loop_test(a_queue_takes_its_timers_to_another_loop),
        loop_test(queues_on_different_clocks_share_a_loop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
