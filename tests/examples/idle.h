/*
 * What every idle_*.c example must do when its loop stalls. A test names its example in EXAMPLE,
 * includes this file, and defines serve() with the example's own functions.
 */
#ifndef TICKWHEEL_TESTS_IDLE_H
#define TICKWHEEL_TESTS_IDLE_H

#define main example_main
#include EXAMPLE /* NOLINT(bugprone-suspicious-include) */
#undef main

#include "support/clock.h"
#include "support/test.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* What recv() would give for a byte that it leaves unread: 1, 0 at the end, or a negative errno. */
static int peek(int fd)
{
    char byte = 0;
    const ssize_t count = recv(fd, &byte, 1, MSG_DONTWAIT | MSG_PEEK);

    return count < 0 ? -errno : (int)count;
}

/* More than an epoll example's batch or an io_uring example's ring holds. */
enum { MANY = 200 };

typedef struct {
    tw_queue *queue;
    size_t count;
    int clients[MANY], sockets[MANY];
    bool send_in_stall;
    bool checked;
    tw_timer ahead_of_timeouts, check;
} scene;

/* Opens a connection on each of the sockets, calls stall(), and runs until all are closed. */
static void serve(scene *self);

static void send_one_byte_each(tw_queue *queue, tw_timer *timer)
{
    const scene *const self = timer->data;

    for (size_t i = 0; i < self->count; i++)
        assert_int_equal(send(self->clients[i], ".", 1, MSG_NOSIGNAL), 1);
}

static void expect_all_read(tw_queue *queue, tw_timer *timer)
{
    const scene *const self = timer->data;

    for (size_t i = 0; i < self->count; i++)
        assert_int_equal(peek(self->sockets[i]), -EAGAIN);
}

static void expect_all_open(tw_queue *queue, tw_timer *timer)
{
    scene *const self = timer->data;

    for (size_t i = 0; i < self->count; i++)
        assert_int_equal(peek(self->clients[i]), -EAGAIN);
    self->checked = true;
}

/* The check is due after the first timeouts, and before any that a byte has renewed. */
static void stall(scene *self)
{
    tw_timer_init(&self->check, expect_all_open, self);
    if (self->send_in_stall)
        send_one_byte_each(self->queue, &self->check);
    sleep_for(IDLE_LIMIT + TW_MS(5));
    tw_timer_start(self->queue, &self->check, IDLE_LIMIT / 2, 0);
}

/* `ahead_of_timeouts` may be NULL. It is called in the pass that finds the timeouts due. */
static void play(size_t count, bool send_in_stall, tw_timer_fn ahead_of_timeouts)
{
    scene self = {.count = count, .send_in_stall = send_in_stall};

    assert_int_equal(tw_queue_new(&self.queue, NULL), 0);
    for (size_t i = 0; i < count; i++) {
        int ends[2];

        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
        self.clients[i] = ends[0];
        self.sockets[i] = ends[1];
    }
    if (ahead_of_timeouts != NULL) {
        tw_timer_init(&self.ahead_of_timeouts, ahead_of_timeouts, &self);
        tw_timer_start(self.queue, &self.ahead_of_timeouts, TW_MS(1), 0);
    }
    serve(&self);

    assert_true(self.checked);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(peek(self.clients[i]), 0);
        close(self.clients[i]);
    }
    tw_queue_free(self.queue);
}

TEST(timers_run_after_io)
{
    play(2, true, expect_all_read);
}

TEST(many_that_spoke_during_a_stall_are_not_idle)
{
    play(MANY, true, NULL);
}

TEST(a_byte_that_came_since_the_last_poll_counts)
{
    play(2, false, send_one_byte_each);
}

#endif
