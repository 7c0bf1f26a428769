/*
 * The orders in which a guest, a walker and the loop may end. Each is played for an attached queue
 * and an attached manager, from every phase of the loop, while other I/O takes the descriptor that
 * the guest gives up. AddressSanitizer shows that nothing is freed twice or too soon.
 */
#include <string.h>

#include "neighbours.h"

/* The guest. */

static bool has_left;
static unsigned tasks_started;

static void expect_no_call_after_leaving(tw_queue *its_queue, tw_timer *timer)
{
    assert_false(has_left);
    timer_calls++;
}

static unsigned count_and_continue(const tw_event *event, void *data)
{
    assert_false(has_left && event->status == 0);
    count_call(event, data);
    return TW_TASK_CONTINUE;
}

/* Starts a timer that is due at once, and then often, so that the guest always has work in hand. */
static void use(void)
{
    const tw_task task = {.period = TW_MS(1), .fn = count_and_continue, .release = count_release};

    if (queue != NULL) {
        tw_timer_cancel(queue, &timers[0]);
        tw_timer_init(&timers[0], expect_no_call_after_leaving, NULL);
        tw_timer_start(queue, &timers[0], 0, TW_MS(1));
    }
    if (manager != NULL) {
        assert_int_equal(tw_manager_submit(manager, &task, 1, NULL), has_left ? -ESHUTDOWN : 0);
        tasks_started += !has_left;
    }
}

/* The steps. Each does nothing if it has been taken before. */

/* What a detach is for a queue, an abort is for a manager. */
static void leave(void)
{
    has_left = true;
    detach();
    if (queue != NULL)
        assert_true(tw_timer_pending(&timers[0]));
    if (manager != NULL)
        assert_int_equal(tw_manager_shutdown(manager, TW_SHUTDOWN_ABORT, 0), 0);
}

static void free_guest(void)
{
    has_left = true;
    tw_queue_free(queue);
    tw_manager_free(manager);
    queue = NULL;
    manager = NULL;
}

/*
 * A host such as luv takes any `data` that is not NULL for its own, and here only the test's
 * handles have some. libuv is not instrumented, so this read also shows a handle that was freed.
 */
static void inspect(uv_handle_t *handle)
{
    assert_int_equal(tw_uv_owns(handle), handle->data == NULL);
}

/* The walkers spare the test's own handles, which still have work to do. */
static void close_if_owned(uv_handle_t *handle, void *on_closed)
{
    inspect(handle);
    if (tw_uv_owns(handle) && !uv_is_closing(handle))
        uv_close(handle, *(const uv_close_cb *)on_closed);
}

static void walk(void)
{
    uv_walk(&loop, close_if_owned, &(uv_close_cb){NULL});
}

/* A manager that had stopped might already have freed the handle. */
static void on_closed_by_host(uv_handle_t *handle)
{
    inspect(handle);
    assert_int_equal(stops, 0);
}

static void walk_as_a_host(void)
{
    uv_walk(&loop, close_if_owned, &(uv_close_cb){on_closed_by_host});
}

static void leave_and_free(uv_handle_t *closed)
{
    leave();
    free_guest();
}

/* The guest leaves when one of its handles has closed, and another has not yet. */
static void walk_and_leave_on_close(void)
{
    uv_walk(&loop, close_if_owned, &(uv_close_cb){leave_and_free});
}

typedef void (*step_fn)(void);

enum { MOST_STEPS = 4 };

/* Each row ends with NULL. */
static const step_fn orders[][MOST_STEPS + 1] = {
    {leave, free_guest},
    {leave, use, free_guest},
    {leave, walk, free_guest},
    {leave, free_guest, walk_as_a_host},
    {free_guest, leave},
    {free_guest, walk, leave},
    {walk, leave, free_guest},
    {walk, free_guest, leave},
    {walk, leave, walk, free_guest},
    {walk_as_a_host, leave, free_guest},
    {walk_as_a_host, free_guest, leave},
    {walk_and_leave_on_close, leave, free_guest},
};

/* Playing an order. */

typedef enum { A_QUEUE, A_MANAGER, GUESTS } guest_kind;

/* The guest makes no call after the first step, so no later one can be IN_ITS_CALLBACK. */
typedef enum { OUTSIDE, IN_PREPARE, IN_IO, IN_CHECK, IN_CLOSE, IN_ITS_CALLBACK, PLACES } place;

/* What comes between two steps. After one iteration, some closes are still under way. */
typedef enum { NOTHING, ONE_ITERATION, OTHER_IO, THE_LOOPS_END, GAPS } gap_kind;

static struct play {
    size_t order;
    guest_kind guest;
    gap_kind gap;
    place first_place;
    place later_place;
} play;

static const step_fn *next_step; /* NULL once a play has ended well */
static union uv_any_handle step_handle;
static connection neighbours[MOST_STEPS + 1];
static size_t neighbour_count;
static unsigned descriptors_before;

static void take_steps(void)
{
    do
        (*next_step++)();
    while (play.gap == NOTHING && *next_step != NULL);
}

static void close_and_take_steps(void)
{
    uv_close(&step_handle.handle, NULL);
    take_steps();
}

static void on_prepare(uv_prepare_t *handle)
{
    close_and_take_steps();
}

static void on_io(uv_async_t *handle)
{
    close_and_take_steps();
}

static void on_check(uv_check_t *handle)
{
    close_and_take_steps();
}

static void on_close(uv_handle_t *handle)
{
    take_steps();
}

static void on_timer(tw_queue *its_queue, tw_timer *timer)
{
    take_steps();
}

static unsigned on_task(const tw_event *event, void *data)
{
    take_steps();
    return TW_TASK_DONE;
}

static void plan_step(place where)
{
    step_handle.handle.data = &step_handle;
    if (where == OUTSIDE) {
        take_steps();
    } else if (where == IN_PREPARE) {
        uv_prepare_init(&loop, &step_handle.prepare);
        uv_prepare_start(&step_handle.prepare, on_prepare);
    } else if (where == IN_IO) {
        assert_int_equal(uv_async_init(&loop, &step_handle.async, on_io), 0);
        uv_async_send(&step_handle.async);
    } else if (where == IN_CHECK) {
        uv_check_init(&loop, &step_handle.check);
        uv_check_start(&step_handle.check, on_check);
    } else if (where == IN_CLOSE) {
        uv_idle_init(&loop, &step_handle.idle);
        uv_close(&step_handle.handle, on_close);
    } else if (play.guest == A_QUEUE) {
        tw_timer_init(&timers[1], on_timer, NULL);
        tw_timer_start(queue, &timers[1], 0, 0);
    } else {
        assert_int_equal(tw_manager_schedule(manager, 0, 0, on_task, NULL, NULL), 0);
    }
}

/* Between its bytes, a neighbour lets the loop end. */
static void serve(connection *neighbour)
{
    uv_ref((uv_handle_t *)&neighbour->poll);
    assert_is_served(neighbour);
    uv_unref((uv_handle_t *)&neighbour->poll);
}

static void add_neighbour(void)
{
    open_connection(&neighbours[neighbour_count]);
    serve(&neighbours[neighbour_count++]);
}

static void join_loop(void *unused)
{
    has_left = false;
    tasks_started = neighbour_count = 0;
    next_step = orders[play.order];
    if (play.guest == A_QUEUE) {
        attach_queue();
        tw_timer_start(queue, &timers[2], AN_HOUR, 0);
    } else {
        make_manager();
        start_task(AN_HOUR, count_call);
        tasks_started++;
    }
    iterate();
}

static void begin(bool on_another_thread)
{
    uv_thread_t thread;

    descriptors_before = count_descriptors();
    open_loop();
    if (on_another_thread) {
        assert_int_equal(uv_thread_create(&thread, join_loop, NULL), 0);
        assert_int_equal(uv_thread_join(&thread), 0);
    } else {
        join_loop(NULL);
    }
}

static void assert_guest_has_ended(void)
{
    assert_int_equal(cancellations, tasks_started);
    assert_int_equal(releases, tasks_started);
    assert_int_equal(stops, play.guest == A_MANAGER);
    assert_int_equal(count_descriptors(), descriptors_before);
    next_step = NULL;
}

static void finish(void)
{
    run_until_done();
    assert_int_equal(count_handles(), neighbour_count);
    add_neighbour();
    for (size_t i = 0; i < neighbour_count; i++) {
        serve(&neighbours[i]);
        close_connection(&neighbours[i]);
    }
    finish_loop();
    assert_guest_has_ended();
}

static void play_order(bool joined_on_another_thread)
{
    begin(joined_on_another_thread);

    /* A step in a callback goes before the busy timer, which is then due in the same pass. */
    if (play.first_place == IN_ITS_CALLBACK)
        plan_step(IN_ITS_CALLBACK);
    use();
    for (place where = play.first_place; *next_step != NULL; where = play.later_place) {
        const step_fn *const step = next_step;

        if (where != IN_ITS_CALLBACK)
            plan_step(where);
        while (next_step == step)
            iterate();
        if (play.gap == ONE_ITERATION && where == OUTSIDE)
            iterate();
        if (play.gap == THE_LOOPS_END)
            run_until_done();
        if (play.gap >= OTHER_IO && *next_step != NULL)
            add_neighbour();
    }
    finish();
}

static void for_each_order_and_guest(void (*try_order)(void))
{
    for (size_t order = 0; order < ARRAY_LENGTH(orders); order++) {
        for (guest_kind guest = A_QUEUE; guest < GUESTS; guest++) {
            play = (struct play){.order = order, .guest = guest};
            try_order();
        }
    }
}

/* libuv keeps a pipe from a process's first loop on, and that is no leak. */
static int set_up(void **state)
{
    open_loop();
    finish_loop();
    return 0;
}

static int tear_down(void **state)
{
    if (next_step != NULL)
        print_message("This was order %u, guest %d, gap %d, places %d and %d\n",
                      (unsigned)play.order, play.guest, play.gap, play.first_place,
                      play.later_place);
    return 0;
}

TEST_FIXTURE(set_up, tear_down)

static void play_from_every_phase(void)
{
    for (play.gap = NOTHING; play.gap < GAPS; play.gap++) {
        /* An emulator is too slow to vary the later steps' place too. */
        const place later_places = play.gap == NOTHING || SHORTEN_BY > 4 ? 1 : IN_ITS_CALLBACK;

        for (play.first_place = OUTSIDE; play.first_place < PLACES; play.first_place++) {
            for (play.later_place = OUTSIDE; play.later_place < later_places; play.later_place++)
                play_order(false);
        }
    }
}

TEST(every_order_ends_cleanly_and_spares_the_loops_other_io)
{
    for_each_order_and_guest(play_from_every_phase);
}

static void play_after_a_join(void)
{
    for (play.gap = NOTHING; play.gap < GAPS; play.gap++)
        play_order(true);
}

TEST(any_thread_may_tear_down_a_loop_that_has_stopped)
{
    for_each_order_and_guest(play_after_a_join);
}

static void close_loop_after_the_walk(void)
{
    if (orders[play.order][0] != walk_as_a_host)
        return;
    for (int on_another_thread = 0; on_another_thread <= 1; on_another_thread++) {
        begin(on_another_thread);
        (*next_step++)();
        finish_loop();

        /* The host's loop is gone, so any use of it crashes. */
        memset(&loop, 0xff, sizeof loop);
        use();
        take_steps();
        assert_guest_has_ended();
    }
}

TEST(guests_may_leave_after_the_host_has_closed_its_loop)
{
    for_each_order_and_guest(close_loop_after_the_walk);
}

static void close_the_nth(uv_handle_t *handle, void *countdown)
{
    if ((*(unsigned *)countdown)-- == 0)
        uv_close(handle, on_closed_by_host);
}

TEST(a_walker_may_close_only_one_of_the_handles)
{
    play = (struct play){0};
    for (play.guest = A_QUEUE; play.guest < GUESTS; play.guest++) {
        for (unsigned closed = 0, handles = 1; closed < handles; closed++) {
            begin(false);
            use();
            handles = count_handles();
            uv_walk(&loop, close_the_nth, &(unsigned){closed});
            take_steps();
            finish();
        }
    }
}

static unsigned walk_in_callback(const tw_event *event, void *data)
{
    walk();
    return TW_TASK_DONE;
}

static void walk_in_hook(unsigned worker, uv_loop_t *its_loop, void *data)
{
    walk();
    stops++;
}

TEST(a_callback_that_walks_aborts_its_manager_whose_stop_hook_may_walk_too)
{
    open_loop();
    assert_int_equal(try_manager((tw_manager_options){.on_worker_stop = walk_in_hook}), 0);
    start_task(AN_HOUR, count_call);
    start_task(0, walk_in_callback);
    run_until_done();
    assert_int_equal(cancellations, 1);
    assert_int_equal(releases, 2);
    assert_int_equal(stops, 1);
    free_guest();
    finish_loop();
}

static void attach_and_free_queue(void)
{
    attach_queue();
    tw_timer_start(queue, &timers[0], AN_HOUR, 0);
    iterate();
    free_guest();
    assert_false(uv_loop_alive(&loop));
}

static void attach_and_abort_manager(void)
{
    make_manager();
    leave();
    run_until_done();
}

/* Its last turns are still to come, and must set no descriptor. */
static void attach_and_free_manager(void)
{
    make_manager();
    start_task(AN_HOUR, count_call);
    free_guest();
}

TEST(a_guest_that_is_half_gone_spares_a_socket_or_a_queue_that_takes_its_descriptor)
{
    assert_neighbours_are_spared(attach_and_free_queue, detach);
    assert_neighbours_are_spared(attach_and_abort_manager, free_guest);
    assert_neighbours_are_spared(attach_and_free_manager, iterate);
}
