/*
 * Walk-and-close and detach, in both orders, each from every phase of the loop, with and without a
 * run between. The loop must always end with no handle left, and AddressSanitizer stay quiet.
 */
#include "fixture.h"

typedef void (*step_fn)(fixture *f);

typedef enum { OUTSIDE, IN_PREPARE, IN_IO, IN_CHECK, IN_TIMER, IN_CLOSE, PLACES } place;

/* A step, and the handle or timer from whose callback it is taken. */
typedef struct {
    fixture *f;
    step_fn take;
    step_fn then; /* taken straight after it, unless NULL */
    bool taken;
    union uv_any_handle via;
} step;

static void take(step *self)
{
    self->taken = true;
    self->take(self->f);
    if (self->then != NULL)
        self->then(self->f);
}

static void on_close(uv_handle_t *handle)
{
    take(handle->data);
}

static void close_and_take(step *self)
{
    uv_close(&self->via.handle, NULL);
    take(self);
}

static void on_prepare(uv_prepare_t *handle)
{
    close_and_take(handle->data);
}

static void on_io(uv_async_t *handle)
{
    close_and_take(handle->data);
}

static void on_check(uv_check_t *handle)
{
    close_and_take(handle->data);
}

static void on_timer(tw_queue *queue, tw_timer *timer)
{
    take(timer->data);
}

static void plan(step *self, place where)
{
    fixture *const f = self->f;

    self->via.handle.data = self;
    switch (where) {
    case IN_PREPARE:
        uv_prepare_init(&f->loop, &self->via.prepare);
        uv_prepare_start(&self->via.prepare, on_prepare);
        break;
    case IN_IO:
        assert_int_equal(uv_async_init(&f->loop, &self->via.async, on_io), 0);
        uv_async_send(&self->via.async);
        break;
    case IN_CHECK:
        uv_check_init(&f->loop, &self->via.check);
        uv_check_start(&self->via.check, on_check);
        break;
    case IN_TIMER:
        tw_timer_init(&f->timers[1], on_timer, self);
        tw_timer_start(f->queue, &f->timers[1], 0, 0);
        break;
    case IN_CLOSE:
        uv_idle_init(&f->loop, &self->via.idle);
        uv_close(&self->via.handle, on_close);
        break;
    default:
        take(self);
    }
}

/* A timer is due throughout, so the adapter always has work in hand. */
static void keep_busy(fixture *f)
{
    tw_timer_start(f->queue, &f->timers[0], 0, TW_MS(1));
    await_work(f);
}

static void finish_and_attach_again(fixture *f)
{
    run_until_done(f);
    assert_null(f->adapter);
    assert_int_equal(count_handles(&f->loop), 0);
    assert_true(tw_timer_pending(&f->timers[0]));
    attach(f);
}

static void try_back_to_back(fixture *f, step_fn first, step_fn second)
{
    for (place where = OUTSIDE; where < PLACES; where++) {
        step both = {.f = f, .take = first, .then = second};

        keep_busy(f);
        plan(&both, where);
        finish_and_attach_again(f);
    }
}

/* After a single iteration, some closes are still under way when the second step comes. */
static void try_apart(fixture *f, step_fn first, step_fn second, uv_run_mode between)
{
    for (place early = OUTSIDE; early < PLACES; early++) {
        for (place late = OUTSIDE; late < PLACES; late++) {
            step steps[] = {{.f = f, .take = first}, {.f = f, .take = second}};

            /* No timer runs after either step. */
            if (late == IN_TIMER)
                continue;
            keep_busy(f);
            plan(&steps[0], early);
            do
                uv_run(&f->loop, between);
            while (!steps[0].taken);
            plan(&steps[1], late);

            /* Nothing else may be left to wake the loop for its check phase. */
            uv_run(&f->loop, UV_RUN_NOWAIT);
            assert_true(steps[1].taken);
            finish_and_attach_again(f);
        }
    }
}

static void detach_alone_closes_every_handle(void **state)
{
    try_back_to_back(*state, detach, NULL);
}

static void walk_then_detach(void **state)
{
    try_back_to_back(*state, close_all_handles, detach);
}

static void detach_then_walk(void **state)
{
    try_back_to_back(*state, detach, close_all_handles);
}

static void detach_and_walk_again(fixture *f)
{
    detach(f);
    close_all_handles(f);
}

static void walk_then_detach_then_walk(void **state)
{
    try_back_to_back(*state, close_all_handles, detach_and_walk_again);
}

static void walk_then_run_then_detach(void **state)
{
    try_apart(*state, close_all_handles, detach, UV_RUN_NOWAIT);
    try_apart(*state, close_all_handles, detach, UV_RUN_DEFAULT);
}

static void detach_then_run_then_walk(void **state)
{
    try_apart(*state, detach, close_all_handles, UV_RUN_NOWAIT);
    try_apart(*state, detach, close_all_handles, UV_RUN_DEFAULT);
}

static void detach_when_closed(uv_handle_t *handle)
{
    detach(handle->loop->data);
}

static void close_then_detach(uv_handle_t *handle, void *unused)
{
    uv_close(handle, detach_when_closed);
}

/* The detach comes when one of the adapter's handles has closed and another has not yet. */
static void detach_from_the_walkers_own_close_callback(void **state)
{
    fixture *const f = *state;

    keep_busy(f);
    uv_walk(&f->loop, close_then_detach, NULL);
    finish_and_attach_again(f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        loop_test(detach_alone_closes_every_handle),
        loop_test(walk_then_detach),
        loop_test(detach_then_walk),
        loop_test(walk_then_detach_then_walk),
        loop_test(walk_then_run_then_detach),
        loop_test(detach_then_run_then_walk),
        loop_test(detach_from_the_walkers_own_close_callback),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
