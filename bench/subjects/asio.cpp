/*
 * Asio's steady_timer: a binary heap in an array, and one allocated handler for each wait. A wait
 * that is cancelled or moved is completed by the loop, with an error. Locking is turned off.
 */
#include <asio/detail/config.hpp>

/* With a timerfd Asio looks at its heap only when the kernel says so, and not by our clock. */
#undef ASIO_HAS_TIMERFD

#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>

extern "C" {
#include "builtin.h"
}

/* Churn never advances, so the loop also turns when this many cancelled waits have gathered. */
constexpr unsigned cancels_per_turn = 64;

static asio::io_context *loop;
static bench_fired_fn report;
static unsigned cancels_since_turn;

static bool open_loop(bench_fired_fn fired)
{
    report = fired;
    loop = new asio::io_context(ASIO_CONCURRENCY_HINT_UNSAFE);
    loop->get_executor().on_work_started(); /* or it would stop when no timer is pending */
    return true;
}

/* It names its executor's type, which is smaller and faster than steady_timer's default. */
using timer_type = asio::steady_timer::rebind_executor<asio::io_context::executor_type>::other;

static void init(void *timer)
{
    new (timer) timer_type(*loop);
}

/* Setting the expiry of a pending timer cancels its wait. */
static void start(void *timer, uint64_t /* now */, uint64_t delay)
{
    auto *const self = static_cast<timer_type *>(timer);

    self->expires_after(std::chrono::milliseconds(delay));
    self->async_wait([timer](std::error_code error) {
        if (!error)
            report(timer);
    });
}

static void advance(uint64_t /* now */)
{
    cancels_since_turn = 0;
    loop->poll();
}

static void cancel(void *timer)
{
    static_cast<timer_type *>(timer)->cancel();
    if (++cancels_since_turn == cancels_per_turn)
        advance(0);
}

const bench_subject asio_subject = {
    "asio", sizeof(timer_type), open_loop, init, start, start, cancel, advance, nullptr, 0,
};
