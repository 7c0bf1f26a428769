/* Attaching a queue: what is refused, what it adds to the loop, and doing it again. */
#include "neighbours.h"

/* Every case of this program begins with a queue that is attached. */
static int set_up(void **state)
{
    open_loop();
    attach_queue();
    return 0;
}

static int tear_down(void **state)
{
    free_queue();
    finish_loop();
    return 0;
}

TEST_FIXTURE(set_up, tear_down)

static void assert_timers_fire(void)
{
    const unsigned before = timer_calls;

    tw_timer_start(queue, &timers[0], TW_MS(2), 0);
    run_until_done();
    assert_int_equal(timer_calls, before + 1);
}

static void assert_refused(uv_loop_t *its_loop, tw_queue *its_queue, int error)
{
    const unsigned handles = count_handles();
    tw_uv *refused = NULL;

    assert_int_equal(tw_uv_attach(&refused, its_loop, its_queue), error);
    assert_null(refused);
    assert_int_equal(count_handles(), handles);
}

TEST(a_second_attach_is_refused_and_the_first_is_unharmed)
{
    uv_loop_t other;

    /* libuv registers a descriptor on the first run, so try both before and after that. */
    for (int round = 0; round < 2; round++) {
        assert_refused(&loop, queue, -EBUSY);
        assert_timers_fire();
    }
    assert_int_equal(uv_loop_init(&other), 0);
    assert_refused(&other, queue, -EBUSY);
    assert_int_equal(uv_loop_close(&other), 0);
    assert_timers_fire();
}

static void note_alive(bool alive, void *seen)
{
    *(bool *)seen = alive;
}

TEST(a_watched_queue_is_refused_and_keeps_its_watcher)
{
    static bool alive;

    detach();
    assert_int_equal(tw_queue_watch(queue, note_alive, &alive), 0);
    assert_refused(&loop, queue, -EBUSY);
    tw_timer_start(queue, &timers[0], AN_HOUR, 0);
    assert_true(alive);
}

TEST(null_and_the_manual_clock_are_refused)
{
    static bool alive;

    detach();
    assert_int_equal(tw_uv_attach(NULL, &loop, queue), -EINVAL);
    assert_refused(NULL, queue, -EINVAL);
    assert_refused(&loop, NULL, -EINVAL);

    free_queue();
    make_queue(&(tw_queue_options){.clock = TW_CLOCK_MANUAL});
    assert_refused(&loop, queue, -EINVAL);
    assert_int_equal(tw_queue_watch(queue, note_alive, &alive), 0);
}

TEST(the_number_of_handles_does_not_depend_on_the_timers)
{
    const unsigned handles = count_handles();

    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++)
        tw_timer_start(queue, &timers[i], TW_US(100 * i), 0);
    while (uv_run(&loop, UV_RUN_ONCE))
        assert_int_equal(count_handles(), handles);
    assert_int_equal(timer_calls, ARRAY_LENGTH(timers));
}

TEST(a_users_handle_is_not_owned_though_it_has_no_data_either)
{
    static connection peer;

    open_connection(&peer);
    peer.poll.data = NULL;
    assert_false(tw_uv_owns((uv_handle_t *)&peer.poll));
    close_connection(&peer);
}

static void attach_again(tw_queue *its_queue, tw_timer *timer)
{
    detach();
    attach();
}

TEST(a_timers_callback_can_detach_and_attach_again)
{
    tw_timer_set_callback(&timers[0], attach_again);
    tw_timer_start(queue, &timers[0], 0, 0);
    tw_timer_start(queue, &timers[1], 0, 0);
    tw_timer_start(queue, &timers[2], TW_MS(5), 0);
    run_until_done();
    assert_int_equal(timer_calls, 2);
}
