#include "neighbours.h"

static void read_byte(uv_poll_t *poll, int status, int events)
{
    connection *const peer = poll->data;

    assert_true(receive_one_byte(&peer->sockets));
    peer->bytes_read++;
    peer->timer_calls_at_last_read = timer_calls;
}

void open_connection(connection *peer)
{
    *peer = (connection){.poll.data = peer};
    assert_true(open_sockets(&peer->sockets));
    assert_int_equal(uv_poll_init_socket(&loop, &peer->poll, peer->sockets.reader), 0);
    assert_int_equal(uv_poll_start(&peer->poll, UV_READABLE, read_byte), 0);
}

void close_connection(connection *peer)
{
    uv_close((uv_handle_t *)&peer->poll, NULL);
    close_sockets(&peer->sockets);
}

void write_byte(const connection *peer)
{
    assert_true(send_one_byte(&peer->sockets));
}

static void iterate_until_it_moves(const unsigned *count)
{
    const tw_ns deadline = real_now() + PATIENCE;
    const unsigned before = *count;

    do {
        assert_true(uv_loop_alive(&loop));
        assert_at_most(real_now(), deadline);
        iterate();
    } while (*count == before);
}

void assert_is_served(connection *peer)
{
    write_byte(peer);
    iterate_until_it_moves(&peer->bytes_read);
}

static void assert_socket_is_spared(void (*leave)(void))
{
    static connection peer;

    open_connection(&peer);
    assert_is_served(&peer);
    leave();
    iterate();
    assert_is_served(&peer);
    close_connection(&peer);
}

static void count_in_data(tw_queue *its_queue, tw_timer *timer)
{
    ++*(unsigned *)timer->data;
}

static void assert_second_queue_is_spared(void (*leave)(void))
{
    tw_queue *second = NULL;
    tw_uv *its_adapter = NULL;
    tw_timer timer;
    unsigned calls = 0;

    assert_int_equal(tw_queue_new(&second, NULL), 0);
    assert_int_equal(tw_uv_attach(&its_adapter, &loop, second), 0);
    tw_timer_init(&timer, count_in_data, &calls);
    tw_timer_start(second, &timer, A_WHILE, 0);
    iterate();
    leave();
    iterate();
    if (calls == 0)
        iterate_until_it_moves(&calls);
    tw_timer_start(second, &timer, TW_MS(1), 0);
    iterate_until_it_moves(&calls);
    tw_uv_detach(its_adapter);
    tw_queue_free(second);
}

void assert_neighbours_are_spared(void (*give_up_descriptor)(void), void (*leave)(void))
{
    open_loop();
    give_up_descriptor();
    assert_socket_is_spared(leave);
    finish_loop();

    open_loop();
    give_up_descriptor();
    assert_second_queue_is_spared(leave);
    finish_loop();
}
