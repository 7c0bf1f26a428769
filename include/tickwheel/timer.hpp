/* A timer of a Queue, with any callable as its callback. */
#ifndef TICKWHEEL_TIMER_HPP
#define TICKWHEEL_TIMER_HPP

#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include <tickwheel/deadline.hpp>
#include <tickwheel/detail.hpp>
#include <tickwheel/queue.hpp>

namespace tickwheel
{

/*
 * Owns a timer and its callback, which takes a `Timer &` or nothing. Destroying it cancels it. It
 * may be moved or destroyed at any time on its queue's thread, also from its own callback.
 *
 * One that is default-constructed, moved from or has outlived its queue is idle. cancel() and
 * pending() still work on it, and the other calls throw std::logic_error.
 */
class Timer
{
public:
    Timer() = default;

    template <typename Function>
    Timer(Queue &queue, Function function) : state_(new Closure<Function>(std::move(function)))
    {
        tw_timer_init(&state_->timer, fire<Function>, state_);
        state_->owner = this;
        if (queue.state_ == nullptr)
            return;
        state_->queue = queue.state_->queue.get();
        state_->queue_life = queue.state_;
        state_->clock = queue.state_->clock;
    }

    Timer(Timer &&other) noexcept
    {
        adopt(std::exchange(other.state_, nullptr));
    }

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
        else
            delete state;
    }

    void start(Duration delay, Duration period = {})
    {
        tw_timer_start(queue(), native_handle(), delay.ns(), period.ns());
    }

    /* A time_point of another clock than the queue's throws std::invalid_argument. */
    void start_at(Deadline deadline, Duration period = {})
    {
        tw_timer_start_at(queue(), native_handle(), on_clock(deadline), period.ns());
    }

    /* clang-format off */
    void extend(Duration delay) { tw_timer_extend(queue(), native_handle(), delay.ns()); }
    void extend_at(Deadline time) { tw_timer_extend_at(queue(), native_handle(), on_clock(time)); }
    bool cancel() noexcept { return pending() && tw_timer_cancel(state_->queue, &state_->timer); }

    bool pending() const noexcept { return state_ != nullptr && tw_timer_pending(&state_->timer); }
    Nanoseconds deadline() const { return Nanoseconds(tw_timer_deadline(native_handle())); }
    Nanoseconds period() const { return Nanoseconds(tw_timer_period(native_handle())); }
    uint64_t missed() const { return tw_timer_missed(native_handle()); }
    bool background() const { return tw_timer_background(native_handle()); }

    void set_period(Duration time) { tw_timer_set_period(native_handle(), time.ns()); }
    void set_slack(Duration slack) { tw_timer_set_slack(native_handle(), slack.ns()); }
    void set_missed_policy(tw_missed rule) { tw_timer_set_missed_policy(native_handle(), rule); }
    void set_background(bool on) { tw_timer_set_background(queue(), native_handle(), on); }

    /* Its `data` and its callback belong to this class. */
    tw_timer *native_handle() { return &usable_state().timer; }
    const tw_timer *native_handle() const { return &usable_state().timer; }
    /* clang-format on */

    Nanoseconds remaining() const
    {
        return Nanoseconds(tw_timer_remaining(queue(), native_handle()));
    }

private:
    /* On the heap, because a pending tw_timer must not move. */
    class State
    {
    public:
        virtual ~State() = default;

    private:
        friend class Timer;

        tw_timer timer{};
        tw_queue *queue = nullptr;
        std::weak_ptr<void> queue_life; /* only tested: locking it would slow every extend */
        Timer *owner = nullptr;
        detail::Clock clock;
        bool running = false;
    };

    template <typename Function>
    class Closure final : public State
    {
        friend class Timer;

        explicit Closure(Function &&from) : function(std::move(from))
        {
        }

        Function function;
    };

    template <typename Function>
    static void fire(tw_queue * /* queue */, tw_timer *timer) noexcept
    {
        auto *const state = static_cast<State *>(timer->data);
        Function &function = static_cast<Closure<Function> *>(state)->function;

        static_assert(std::is_void_v<decltype(detail::call(function, *state->owner))>,
                      "a Timer's callback returns nothing: to stop, it calls cancel()");
        state->running = true;
        detail::call(function, *state->owner);
        state->running = false;

        /* A callback that destroyed its timer needed its captures until now. */
        if (state->owner == nullptr)
            delete state;
    }

    void adopt(State *state) noexcept
    {
        state_ = state;
        if (state != nullptr)
            state->owner = this;
    }

    State &usable_state() const
    {
        if (state_ == nullptr || state_->queue_life.expired())
            detail::raise<std::logic_error>("tickwheel::Timer is empty, or has outlived its queue");
        return *state_;
    }

    tw_queue *queue() const
    {
        return usable_state().queue;
    }

    tw_ns on_clock(Deadline deadline) const
    {
        const State &state = usable_state();

        if (!state.clock.accepts(deadline))
            detail::raise<std::invalid_argument>("tickwheel::Timer got a time of another clock");
        return state.clock.time_of(deadline, [&state] { return tw_queue_now(state.queue); });
    }

    State *state_ = nullptr;
};

} // namespace tickwheel

#endif
