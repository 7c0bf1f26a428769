/* An owner for a tw_queue. Its timers are in <tickwheel/timer.hpp>. */
#ifndef TICKWHEEL_QUEUE_HPP
#define TICKWHEEL_QUEUE_HPP

#include <tickwheel/time.hpp>

TW_BEGIN_NAMESPACE_

/* A tw_queue_options whose tick is a duration. Zero in any field means its default. */
struct QueueOptions {
    Duration tick{};
    size_t budget = 0; /* a tw_clock would pass for this number, so set `clock` by name */
    tw_clock clock = TW_CLOCK_MONOTONIC;
    void *data = nullptr;
};

namespace detail
{

class QueueAwaiter;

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
    SlowHook slow_hook;
    std::unique_ptr<tw_queue, void (*)(tw_queue *)> queue{nullptr, tw_queue_free};
    tw_clock clock = TW_CLOCK_MONOTONIC;
    Sleeper sleepers;                        /* the head of the ring, and no sleeper itself */
    std::atomic<std::thread::id> thread{{}}; /* the last user, or none after a move */
    std::mutex handover; /* keeps a new user out until the last one's stop is done */
    bool closing = false;
};

/*
 * Records which thread has the queue, so that a sleeper can refuse a stop from any other. Inlined
 * in a coroutine, clang 14 would reuse the thread's id from before a suspension.
 */
[[gnu::noinline]] inline void note_thread(QueueState &state) noexcept
{
    if (state.thread.load(std::memory_order_relaxed) != std::this_thread::get_id()) {
        const std::lock_guard lock(state.handover);

        state.thread = std::this_thread::get_id();
    }
}

} // namespace detail

/*
 * Owns a tw_queue, which one thread at a time may use. Its timers follow it when it moves, and
 * become idle when it is destroyed. A callback may destroy it, which ends the pass. count() and
 * clear() work on an empty one too.
 */
class Queue
{
public:
    /*
     * A failure throws a std::system_error that names the bad option, if there is one. The form
     * with `error` sets that instead, and leaves the queue empty.
     */
    Queue() : Queue(tw_queue_options{}) {}
    explicit Queue(tw_clock clock) : Queue(QueueOptions{{}, 0, clock}) {}
    explicit Queue(const tw_queue_options &options) { open(options, nullptr); }
    Queue(const QueueOptions &options, std::error_code &error) { open(native(options), &error); }

    /* As a template it loses a tie, so braces that fit both kinds of options are not ambiguous. */
    template <typename = void>
    explicit Queue(const QueueOptions &options) : Queue(native(options))
    {
    }

    Queue(Queue &&other) noexcept { *this = std::move(other); }
    ~Queue() { wake_sleepers(true); }

    Queue &operator=(Queue &&other) noexcept
    {
        /* Before the old sleepers end, because they may own `other`. */
        std::shared_ptr<detail::QueueState> incoming = std::move(other.state_);

        if (incoming != nullptr)
            incoming->thread = std::thread::id();
        wake_sleepers(true);
        state_.swap(incoming);
        return *this;
    }

    int fd() const { return tw_queue_fd(usable()); }
    int timeout_ms() const { return tw_queue_timeout_ms(usable()); }
    TimePoint now() const { return TimePoint(detail::from_ns(tw_queue_now(usable()))); }
    TimePoint next_wake() const { return TimePoint(detail::from_ns(tw_queue_next_wake(usable()))); }
    size_t count() const noexcept { return state_ ? tw_queue_count(native_handle()) : 0; }
    size_t run() { return tw_queue_run(usable()); }
    int advance(Duration by) { return tw_queue_advance(usable(), by.ns()); }
    int jump(Duration by) { return tw_queue_jump(usable(), by.ns()); }
    int reopen() { return tw_queue_reopen(usable()); }

    /* Makes every timer idle, and resumes the sleeping coroutines with -ECANCELED. */
    void clear() noexcept
    {
        if (state_ != nullptr)
            tw_queue_clear(native_handle(), nullptr);
        wake_sleepers(false);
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
        detail::non_null(function);
        return tw_queue_each(usable(), visit<void, Function>, std::addressof(function));
    }

    /*
     * The soonest timer, roughly, for which `match(const tw_timer &)` is true, or null.
     * Timer::from_native() leads from there to a Timer.
     */
    template <typename Function>
    tw_timer *find(Function match)
    {
        detail::non_null(match);
        return tw_queue_find(usable(), visit<bool, Function>, std::addressof(match));
    }

    /*
     * Calls `function(const tw_slow_call &)` after each slow callback, whose `data` is its Timer's
     * `native_handle()->data`. `function` is destroyed once it has been replaced, or the queue has
     * gone, and its last call has returned. nullptr removes it.
     */
    template <typename Function>
    void on_slow(Duration threshold, Function function)
    {
        auto hook = detail::SlowHook::share(function);

        state().slow_hook.swap(hook, threshold.ns(), tw_queue_on_slow, usable());
    }

    void on_slow(std::nullptr_t) { on_slow({}, nullptr); }

    /* For the rest of the C API, such as tw_uv_attach(). Null if the queue is empty. */
    tw_queue *native_handle() const noexcept
    {
        if (state_ == nullptr)
            return nullptr;
        detail::note_thread(*state_);
        return state_->queue.get();
    }

private:
    friend class Timer;
    friend class detail::QueueAwaiter;

    static tw_queue_options native(const QueueOptions &from) noexcept
    {
        return {from.tick.ns(), from.budget, from.clock, from.data, {}};
    }

    void open(const tw_queue_options &options, std::error_code *error)
    {
        auto state = std::make_shared<detail::QueueState>();
        tw_queue *queue = nullptr;

        detail::report(tw_queue_new(&queue, &options), error, options, "tw_queue_new");
        if (queue == nullptr)
            return;
        state->queue.reset(queue);
        state->clock = options.clock;
        state_ = std::move(state);
    }

    /*
     * Resumes the sleepers whose timers were cleared, or all of them if the queue is closing. Each
     * leaves the ring when it is called. One that sleeps again is pending, and ends the loop.
     */
    void wake_sleepers(bool closing) noexcept
    {
        /* A copy, because a sleeper may destroy this object. */
        const std::shared_ptr<detail::QueueState> state = state_;

        if (native_handle() == nullptr)
            return;
        state->closing |= closing;
        while (state->sleepers.next != &state->sleepers) {
            tw_timer *const timer = &state->sleepers.next->timer;

            if (tw_timer_pending(timer) && !state->closing)
                return;
            tw_timer_callback(timer)(nullptr, timer);
        }
    }

    template <typename Result, typename Function>
    static Result visit(const tw_timer *timer, void *function) noexcept
    {
        return static_cast<Result>((*static_cast<Function *>(function))(*timer));
    }

    detail::QueueState &state() const
    {
        if (native_handle() == nullptr)
            detail::raise<std::logic_error>("tickwheel::Queue is empty");
        return *state_;
    }

    tw_queue *usable() const { return state().queue.get(); }
    tw_ns time_of(Deadline at) const { return at.ns(state().clock, tw_queue_now, usable()); }

    /* It is shared so that timers can tell when the queue has gone. */
    std::shared_ptr<detail::QueueState> state_;
};

TW_END_NAMESPACE_

#endif
