#include "fixture.h"

#include <stdlib.h>

#ifdef HAS_TIMERFD
#include <poll.h>
#endif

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
    const bool connected = f->reader_poll.data != NULL;

    detach(f);
    tw_queue_free(f->queue);

    /* No walk here: it would hide a handle that the adapter left open. */
    if (connected && !uv_is_closing((uv_handle_t *)&f->reader_poll))
        uv_close((uv_handle_t *)&f->reader_poll, NULL);
    run_until_done(f);
    if (connected)
        close_sockets(&f->connection);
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
#ifdef HAS_TIMERFD
    struct pollfd queue = {.fd = tw_queue_fd(f->queue), .events = POLLIN};

    assert_int_equal(poll(&queue, 1, 30000), 1);
#else
    for (int ms; (ms = tw_queue_timeout_ms(f->queue)) != 0; uv_sleep((unsigned)ms))
        assert_in_range(ms, 1, 30000);
#endif
}

static void read_byte(uv_poll_t *poll, int status, int events)
{
    fixture *const f = poll->data;

    assert_true(receive_one_byte(&f->connection));
    f->bytes_read++;
    f->calls_at_last_read = f->calls;
}

void open_connection(fixture *f)
{
    assert_true(open_sockets(&f->connection));
    assert_int_equal(uv_poll_init_socket(&f->loop, &f->reader_poll, f->connection.reader), 0);
    f->reader_poll.data = f;
    uv_poll_start(&f->reader_poll, UV_READABLE, read_byte);
    uv_unref((uv_handle_t *)&f->reader_poll);
}

void write_byte(fixture *f)
{
    assert_true(send_one_byte(&f->connection));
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
