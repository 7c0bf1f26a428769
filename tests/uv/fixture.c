#include "fixture.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

int set_up(void **state)
{
    fixture *const f = calloc(1, sizeof *f);

    *state = f;
    assert_int_equal(uv_loop_init(&f->loop), 0);
    f->loop.data = f;
    assert_int_equal(tw_queue_new(&f->queue, &(tw_queue_options){.budget = BUDGET, .data = f}), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(f->timers); i++)
        tw_timer_init(&f->timers[i], count_call, f);
    attach(f);
    return 0;
}

int tear_down(void **state)
{
    fixture *const f = *state;

    detach(f);
    tw_queue_free(f->queue);

    /* No walk here: it would hide a handle that the adapter left open. */
    if (f->pipe_poll.data != NULL) {
        if (!uv_is_closing((uv_handle_t *)&f->pipe_poll))
            uv_close((uv_handle_t *)&f->pipe_poll, NULL);
        close(f->pipe_fds[0]);
        close(f->pipe_fds[1]);
    }
    run_until_done(f);
    assert_int_equal(uv_loop_close(&f->loop), 0);
    free(f);
    return 0;
}

void count_call(tw_queue *queue, tw_timer *timer)
{
    fixture *const f = timer->data;

    f->calls++;
}

void attach(fixture *f)
{
    assert_int_equal(tw_uv_attach(&f->adapter, &f->loop, f->queue), 0);
}

void detach(fixture *f)
{
    tw_uv_detach(f->adapter);
    f->adapter = NULL;
}

void run_until_done(fixture *f)
{
    assert_int_equal(uv_run(&f->loop, UV_RUN_DEFAULT), 0);
}

void await_work(fixture *f)
{
    struct pollfd queue = {.fd = tw_queue_fd(f->queue), .events = POLLIN};

    assert_int_equal(poll(&queue, 1, 30000), 1);
}

static void read_byte(uv_poll_t *poll, int status, int events)
{
    fixture *const f = poll->data;
    char byte;

    assert_int_equal(read(f->pipe_fds[0], &byte, 1), 1);
    f->bytes_read++;
    f->calls_at_last_read = f->calls;
}

void open_pipe(fixture *f)
{
    assert_int_equal(pipe(f->pipe_fds), 0);
    assert_int_equal(uv_poll_init(&f->loop, &f->pipe_poll, f->pipe_fds[0]), 0);
    f->pipe_poll.data = f;
    uv_poll_start(&f->pipe_poll, UV_READABLE, read_byte);
    uv_unref((uv_handle_t *)&f->pipe_poll);
}

void write_byte(fixture *f)
{
    assert_int_equal(write(f->pipe_fds[1], ".", 1), 1);
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void close_all_handles(fixture *f)
{
    uv_walk(&f->loop, close_handle, NULL);
}

static void count_handle(uv_handle_t *handle, void *count)
{
    ++*(unsigned *)count;
}

unsigned count_handles(uv_loop_t *loop)
{
    unsigned count = 0;

    uv_walk(loop, count_handle, &count);
    return count;
}
