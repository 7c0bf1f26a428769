/* An owner for a tw_queue. Its timers are in <tickwheel/timer.hpp>. */
#ifndef TICKWHEEL_QUEUE_HPP
#define TICKWHEEL_QUEUE_HPP

#include <memory>
#include <stdexcept>
#include <system_error>
#include <utility>

#include <tickwheel/deadline.hpp>
#include <tickwheel/detail.hpp>
#include <tickwheel/nanoseconds.hpp>
#include <tickwheel/queue.h>
#include <tickwheel/slow_hook.hpp>

namespace tickwheel
{

/* A tw_queue_options whose tick is a duration. Zero in any field means its default. */
struct QueueOptions {
    Duration tick{};
    size_t budget = 0;
    tw_clock clock = TW_CLOCK_MONOTONIC;
    void *data = nullptr;
};

namespace detail
{

class QueueAwaiter;

inline tw_queue_options native(const QueueOptions &from) noexcept
{
    return {from.tick.ns(), from.budget, from.clock, from.data, {}};
}

/*
 * The timer of a sleeping coroutine. Only C++20 makes one, but C++17 code may end its queue, and
 * must then call it, so a queue keeps its sleepers in a ring, oldest first.
 */
struct Sleeper {
    tw_timer timer{};
    Sleeper *previous = this;
    Sleeper *next = this;
};

/* The part of a Queue that stays put when the Queue moves. */
struct QueueState {
    std::shared_ptr<SlowHook> slow_hook;
    std::unique_ptr<tw_queue, void (*)(tw_queue *)> queue{nullptr, tw_queue_free};
    Clock clock;
    Sleeper sleepers; /* the head of the ring, and no sleeper itself */
    bool closing = false;
};

/*
 * Resumes the sleepers whose timers were cleared, or all of them if the queue is closing. Each
 * leaves the ring when it is called. One that sleeps again is pending, and ends the loop.
 */
inline void wake_sleepers(QueueState &state) noexcept
{
    while (state.sleepers.next != &state.sleepers) {
        tw_timer *const timer = &state.sleepers.next->timer;

        if (tw_timer_pending(timer) && !state.closing)
            return;
        tw_timer_callback(timer)(nullptr, timer);
    }
}

} // namespace detail

/*
 * Owns a tw_queue. Its timers follow it when it moves, and become idle when it is destroyed. A
 * callback may destroy it, which ends the pass. Detach it from a libuv loop first.
 *
 * One that is moved from is empty. count() and clear() still work on it, and the other calls throw
 * std::logic_error.
 */
class Queue
{
public:
    Queue() : Queue(tw_queue_options{})
    {
    }

    explicit Queue(tw_clock clock) : Queue(QueueOptions{{}, 0, clock})
    {
    }

    explicit Queue(const tw_queue_options &options)
    {
        detail::raise_on_error(open(options), "tw_queue_new");
    }

    /* It is a template so that braces which would fit either kind of options mean the C struct. */
    template <typename = void>
    explicit Queue(const QueueOptions &options) : Queue(detail::native(options))
    {
    }

    /* Instead of throwing, this sets `error` and leaves the queue empty. */
    Queue(const QueueOptions &options, std::error_code &error)
    {
        error = detail::error_code(open(detail::native(options)));
    }

    Queue(Queue &&) noexcept = default;

    Queue &operator=(Queue &&other) noexcept
    {
        /* Before the old sleepers end, because they may own `other`. */
        std::shared_ptr<detail::QueueState> incoming = std::move(other.state_);

        close();
        state_.swap(incoming);
        return *this;
    }

    ~Queue()
    {
        close();
    }

    /* clang-format off */
    int fd() const { return tw_queue_fd(usable()); }
    int timeout_ms() const { return tw_queue_timeout_ms(usable()); }
    Nanoseconds now() const { return Nanoseconds(tw_queue_now(usable())); }
    Nanoseconds next_wake() const { return Nanoseconds(tw_queue_next_wake(usable())); }
    size_t count() const noexcept { return state_ ? tw_queue_count(native_handle()) : 0; }

    size_t run() { return tw_queue_run(usable()); }
    int advance(Duration by) { return tw_queue_advance(usable(), by.ns()); }
    int jump(Duration by) { return tw_queue_jump(usable(), by.ns()); }
    int reopen() { return tw_queue_reopen(usable()); }

    /* For the rest of the C API, such as tw_uv_attach(). Null once moved from. */
    tw_queue *native_handle() const noexcept { return state_ ? state_->queue.get() : nullptr; }
    /* clang-format on */

    void clear() noexcept
    {
        /* A copy, because a sleeper may destroy this object when it is resumed. */
        const std::shared_ptr<detail::QueueState> state = state_;

        if (state != nullptr) {
            tw_queue_clear(state->queue.get(), nullptr);
            detail::wake_sleepers(*state);
        }
    }

    tw_stats stats() const
    {
        tw_stats result;

        tw_queue_stats(usable(), &result);
        return result;
    }

    /* Calls `function(const tw_timer &)` for each pending timer, and returns how many. */
    template <typename Function>
    size_t each(Function function) const
    {
        const auto visit = [](const tw_timer *timer, void *context) noexcept {
            (*static_cast<Function *>(context))(*timer);
        };

        return tw_queue_each(usable(), visit, std::addressof(function));
    }

    /*
     * Calls `function(const tw_slow_call &)` after each slow callback. It is destroyed once it has
     * been replaced, or the queue has gone, and its last call has returned.
     */
    template <typename Function>
    void on_slow(Duration threshold, Function function)
    {
        tw_queue *const queue = usable();
        auto hook = detail::make_slow_hook(threshold.ns(), std::move(function));

        tw_queue_on_slow(queue, threshold.ns(), hook ? report_slow : nullptr, state_.get());
        state_->slow_hook.swap(hook);
    }

    void on_slow(std::nullptr_t)
    {
        on_slow({}, nullptr);
    }

private:
    friend class Timer;
    friend class detail::QueueAwaiter;

    int open(const tw_queue_options &options)
    {
        auto state = std::make_shared<detail::QueueState>();
        tw_queue *queue = nullptr;
        const int error = tw_queue_new(&queue, &options);

        if (error != 0)
            return error;
        state->queue.reset(queue);
        state->clock = detail::Clock(options.clock, [queue] { return tw_queue_now(queue); });
        state_ = std::move(state);
        return 0;
    }

    void close() noexcept
    {
        const std::shared_ptr<detail::QueueState> state = state_;

        if (state == nullptr)
            return;

        /* The sleepers are resumed while this object is still whole, since they may well use it. */
        state->closing = true;
        detail::wake_sleepers(*state);
    }

    static void report_slow(const tw_slow_call *call, void *state) noexcept
    {
        /* A copy, because the hook may replace itself. */
        const auto hook = static_cast<detail::QueueState *>(state)->slow_hook;

        hook->report(*call);
    }

    tw_queue *usable() const
    {
        if (state_ == nullptr)
            detail::raise<std::logic_error>("tickwheel::Queue is empty");
        return state_->queue.get();
    }

    /* It is shared so that timers can tell when the queue has gone. */
    std::shared_ptr<detail::QueueState> state_;
};

} // namespace tickwheel

#endif
