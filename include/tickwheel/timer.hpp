/* A timer of a Queue, with any callable as its callback. */
#ifndef TICKWHEEL_TIMER_HPP
#define TICKWHEEL_TIMER_HPP

#include <tickwheel/queue.hpp>

TW_BEGIN_NAMESPACE_

/*
 * Owns a tw_timer and its callback, which takes nothing or else a `Timer &`, and returns nothing.
 *
 *     tickwheel::Timer idle(queue, [this] { close(); });
 *     idle.extend(30s); // at the start, and after each read
 *
 * Destroying it cancels it. It may be moved or destroyed at any time on its queue's thread, also
 * from its own callback, whose captures then last until it returns.
 *
 * One that is default-constructed or has outlived its queue is empty. cancel() and pending() work
 * on an empty one too.
 */
class Timer
{
public:
    Timer() = default;

    /* Makes an idle timer. */
    template <typename Function>
    Timer(Queue &queue, Function function)
    {
        adopt(new Closure<Function>{{}, detail::non_null(function)});
        state_->destroy = [](State *state) { delete static_cast<Closure<Function> *>(state); };
        tw_timer_init(&state_->timer, fire<Function>, state_);
        state_->queue = queue.state_.get();
        state_->queue_life = queue.state_;
    }

    Timer(Timer &&other) noexcept { adopt(std::exchange(other.state_, nullptr)); }

    Timer &operator=(Timer &&other) noexcept
    {
        State *const incoming = std::exchange(other.state_, nullptr);

        /* The old captures go last, because they may own `other`, or this timer. */
        const Timer outgoing(std::move(*this));

        adopt(incoming);
        return *this;
    }

    ~Timer()
    {
        cancel();

        State *const state = std::exchange(state_, nullptr);

        if (state != nullptr && state->running)
            state->owner = nullptr;
        else if (state != nullptr)
            state->destroy(state);
    }

    /* A temporary cannot be started, because it would be cancelled at once. */
    void start(Duration delay, Duration period = {}) &
    {
        tw_timer_start(queue(), native_handle(), delay.ns(), period.ns());
    }

    void start_at(Deadline deadline, Duration period = {}) &
    {
        tw_timer_start_at(queue(), native_handle(), time_of(deadline), period.ns());
    }

    void extend(Duration delay) & { tw_timer_extend(queue(), native_handle(), delay.ns()); }
    void extend_at(Deadline at) & { tw_timer_extend_at(queue(), native_handle(), time_of(at)); }

    bool cancel() noexcept
    {
        return pending() && tw_timer_cancel(state_->queue->queue.get(), &state_->timer);
    }

    bool pending() const noexcept { return state_ != nullptr && tw_timer_pending(&state_->timer); }
    TimePoint deadline() const
    {
        return TimePoint(detail::from_ns(tw_timer_deadline(native_handle())));
    }
    Nanoseconds period() const { return detail::from_ns(tw_timer_period(native_handle())); }
    uint64_t missed() const { return tw_timer_missed(native_handle()); }
    bool background() const { return tw_timer_background(native_handle()); }

    Nanoseconds remaining() const
    {
        return detail::from_ns(tw_timer_remaining(queue(), native_handle()));
    }

    void set_period(Duration time) { tw_timer_set_period(native_handle(), time.ns()); }
    void set_slack(Duration slack) { tw_timer_set_slack(native_handle(), slack.ns()); }
    void set_missed_policy(tw_missed rule) { tw_timer_set_missed_policy(native_handle(), rule); }
    void set_background(bool on) { tw_timer_set_background(queue(), native_handle(), on); }

    /* Its `data` and its callback belong to this class. */
    tw_timer *native_handle() { return &usable().timer; }
    const tw_timer *native_handle() const { return &usable().timer; }

    /* The reverse. `timer` must be a Timer's: not a plain C timer, nor a sleeping coroutine's. */
    static Timer &from_native(const tw_timer &timer) noexcept
    {
        return *static_cast<State *>(timer.data)->owner;
    }

private:
    /* On the heap, because a pending tw_timer must not move. */
    struct State {
        tw_timer timer{};
        detail::QueueState *queue = nullptr;
        std::weak_ptr<void> queue_life; /* only tested: locking it would slow every extend */
        Timer *owner = nullptr;
        bool running = false;
        void (*destroy)(State *) = nullptr; /* deletes it as the Closure that it is */
    };

    template <typename Function>
    struct Closure : State {
        Function function;
    };

    template <typename Function>
    static void fire(tw_queue * /* queue */, tw_timer *timer) noexcept
    {
        auto *const state = static_cast<State *>(timer->data);
        Function &function = static_cast<Closure<Function> *>(state)->function;

        static_assert(std::is_void_v<decltype(detail::call(function, *state->owner))>,
                      "a Timer's callback returns nothing: to stop, it calls cancel()");
        detail::note_thread(*state->queue);
        state->running = true;
        detail::call(function, *state->owner);
        state->running = false;

        /* A callback that destroyed its timer needed its captures until now. */
        if (state->owner == nullptr)
            state->destroy(state);
    }

    void adopt(State *state) noexcept
    {
        state_ = state;
        if (state != nullptr)
            state->owner = this;
    }

    State &usable() const
    {
        if (state_ == nullptr || state_->queue_life.expired())
            detail::raise<std::logic_error>("tickwheel::Timer is empty, or has outlived its queue");
        return *state_;
    }

    tw_queue *queue() const { return usable().queue->queue.get(); }
    tw_ns time_of(Deadline at) const { return at.ns(usable().queue->clock, tw_queue_now, queue()); }

    State *state_ = nullptr;
};

TW_END_NAMESPACE_

#endif
