/*
 * Owning C++17 types for the queue and the manager. Each method keeps the contract of the C call
 * of the same name, negative errnos included; a constructor that fails throws std::system_error.
 *
 * An exception that leaves a callback calls std::terminate(), as one that leaves a std::thread
 * does: it cannot unwind through C, and a worker or a libuv loop has no caller to give it to.
 *
 * Queue and Timer need only libtickwheel. Manager needs libtickwheel-uv.
 */
#ifndef TICKWHEEL_TICKWHEEL_HPP
#define TICKWHEEL_TICKWHEEL_HPP

#include <cerrno>
#include <chrono>
#include <memory>
#include <new>
#include <numeric>
#include <stdexcept>
#include <system_error>
#include <type_traits>
#include <utility>

#include <tickwheel/manager.h>
#include <tickwheel/queue.h>

namespace tickwheel
{

/* A duration, or a time on a queue's or a manager's clock. It is unsigned, like tw_ns. */
using Nanoseconds = std::chrono::duration<tw_ns, std::nano>;

inline constexpr Nanoseconds never{TW_NEVER};

/*
 * A parameter that takes any std::chrono::duration. Negative and NaN become 0, too long becomes
 * `never`, and a fraction of a nanosecond rounds up, so that nothing is early.
 */
class Duration
{
public:
    constexpr Duration() = default;

    template <typename Rep, typename Period>
    constexpr Duration(std::chrono::duration<Rep, Period> duration)
        : ns_(duration.count() > Rep(0) ? scale<Period>(duration.count()) : 0)
    {
    }

    constexpr tw_ns ns() const noexcept
    {
        return ns_;
    }

private:
    /* std::chrono::ceil() would overflow where this saturates. */
    template <typename Period, typename Rep>
    static constexpr tw_ns scale(Rep count)
    {
        /* One count is Period::num * factor / divisor nanoseconds. */
        constexpr tw_ns common = std::gcd(std::nano::den, Period::den);
        constexpr tw_ns factor = std::nano::den / common;
        constexpr tw_ns divisor = Period::den / common;

        if constexpr (std::is_integral_v<Rep> && sizeof(Rep) <= sizeof(tw_ns) &&
                      Period::num < TW_NEVER / factor / divisor) {
            return scale_exactly(static_cast<tw_ns>(count), Period::num * factor, divisor);
        } else {
            /* More precision than the count has would find a fraction to round up in 0.1 s. */
            using Real = std::conditional_t<std::is_same_v<Rep, double>, double, long double>;

            return round_up(static_cast<Real>(count) * (Real(Period::num) * Real(factor)) /
                            Real(divisor));
        }
    }

    /* count * multiplier / divisor, given that multiplier * divisor fits. */
    static constexpr tw_ns scale_exactly(tw_ns count, tw_ns multiplier, tw_ns divisor)
    {
        const tw_ns whole = count / divisor;
        const tw_ns part = count % divisor * multiplier;
        const tw_ns rest = part / divisor + (part % divisor != 0);

        return whole > (TW_NEVER - rest) / multiplier ? TW_NEVER : whole * multiplier + rest;
    }

    static constexpr tw_ns round_up(long double ns)
    {
        if (ns >= static_cast<long double>(TW_NEVER))
            return TW_NEVER;

        const auto whole = static_cast<tw_ns>(ns);

        return whole == 0 || static_cast<long double>(whole) < ns ? whole + 1 : whole;
    }

    tw_ns ns_ = 0;
};

namespace detail
{

inline void throw_on_error(int error, const char *call)
{
    if (error != 0)
        throw std::system_error(-error, std::generic_category(), call);
}

/* Calls `function` with `argument` if it takes one. */
template <typename Function, typename Argument>
auto call(Function &function, [[maybe_unused]] Argument &argument)
{
    if constexpr (std::is_invocable_v<Function &, Argument &>)
        return function(argument);
    else
        return function();
}

} // namespace detail

/* Owns a tw_queue. Its timers follow it when it moves, and become idle when it is destroyed. */
class Queue
{
public:
    Queue() : Queue(tw_queue_options{})
    {
    }

    explicit Queue(tw_clock clock) : Queue(tw_queue_options{0, 0, clock, nullptr, {}})
    {
    }

    explicit Queue(const tw_queue_options &options)
    {
        tw_queue *queue = nullptr;

        detail::throw_on_error(tw_queue_new(&queue, &options), "tw_queue_new");
        queue_.reset(queue, tw_queue_free);
    }

    Queue(Queue &&) noexcept = default;
    Queue &operator=(Queue &&) noexcept = default;

    /* clang-format off */
    int fd() const noexcept { return tw_queue_fd(native_handle()); }
    int timeout_ms() const noexcept { return tw_queue_timeout_ms(native_handle()); }
    Nanoseconds now() const noexcept { return Nanoseconds(tw_queue_now(native_handle())); }
    Nanoseconds next_wake() const noexcept { return Nanoseconds(tw_queue_next_wake(queue_.get())); }
    size_t count() const noexcept { return tw_queue_count(native_handle()); }

    size_t run() noexcept { return tw_queue_run(queue_.get()); }
    int advance(Duration by) noexcept { return tw_queue_advance(queue_.get(), by.ns()); }
    int jump(Duration by) noexcept { return tw_queue_jump(queue_.get(), by.ns()); }
    void clear() noexcept { tw_queue_clear(queue_.get(), nullptr); }

    /* For the rest of the C API, such as tw_uv_attach(). Null once moved from. */
    tw_queue *native_handle() const noexcept { return queue_.get(); }
    /* clang-format on */

    tw_stats stats() const noexcept
    {
        tw_stats result;

        tw_queue_stats(native_handle(), &result);
        return result;
    }

private:
    friend class Timer;

    /* The only owner. It is shared so that timers can tell when the queue has gone. */
    std::shared_ptr<tw_queue> queue_;
};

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
        state_->queue = queue.native_handle();
        state_->queue_life = queue.queue_;
        state_->owner = this;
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

    void start_at(Duration deadline, Duration period = {})
    {
        tw_timer_start_at(queue(), native_handle(), deadline.ns(), period.ns());
    }

    /* clang-format off */
    void extend(Duration delay) { tw_timer_extend(queue(), native_handle(), delay.ns()); }
    void extend_at(Duration time) { tw_timer_extend_at(queue(), native_handle(), time.ns()); }
    bool cancel() noexcept { return pending() && tw_timer_cancel(state_->queue, &state_->timer); }

    bool pending() const noexcept { return state_ != nullptr && tw_timer_pending(&state_->timer); }
    Nanoseconds deadline() const { return Nanoseconds(tw_timer_deadline(native_handle())); }
    Nanoseconds period() const { return Nanoseconds(tw_timer_period(native_handle())); }
    uint64_t missed() const { return tw_timer_missed(native_handle()); }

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
        std::weak_ptr<tw_queue> queue_life; /* only tested: locking it would slow every extend */
        Timer *owner = nullptr;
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
            throw std::logic_error("tickwheel::Timer is empty, or has outlived its queue");
        return *state_;
    }

    tw_queue *queue() const
    {
        return usable_state().queue;
    }

    State *state_ = nullptr;
};

/* The other fields of a tw_task. */
struct TaskOptions {
    uint64_t key = 0;
    tw_missed missed = TW_MISSED_SKIP;
    unsigned flags = 0;
};

/* A timer's id, or 0 and the negative errno with which it was refused. */
struct Scheduled {
    tw_id id = 0;
    int error = 0;
};

/* Owns a tw_manager. Destroying it aborts what is left and waits; never do that on a worker. */
class Manager
{
public:
    Manager() : Manager(1)
    {
    }

    explicit Manager(unsigned workers, tw_clock clock = TW_CLOCK_MONOTONIC)
        : Manager(tw_manager_options{workers, 0, clock, 0, nullptr, nullptr, nullptr, {}})
    {
    }

    explicit Manager(const tw_manager_options &options)
    {
        detail::throw_on_error(tw_manager_new(&manager_, &options), "tw_manager_new");
    }

    Manager(Manager &&other) noexcept : manager_(std::exchange(other.manager_, nullptr))
    {
    }

    Manager &operator=(Manager &&other) noexcept
    {
        if (this != &other) {
            tw_manager_free(manager_);
            manager_ = std::exchange(other.manager_, nullptr);
        }
        return *this;
    }

    ~Manager()
    {
        tw_manager_free(manager_);
    }

    /*
     * Starts a timer. `function` takes a `const tw_event &` or nothing, and returns a mask of
     * TW_TASK_ values or nothing. One that takes nothing is called for expiries alone, as it could
     * not tell them from -ECANCELED. It is destroyed on its worker, or here if it is refused.
     *
     * A refusal is not an exception, because any callback that schedules may meet a shutdown.
     */
    template <typename Function>
    Scheduled schedule(Duration delay, Duration period, Function function, TaskOptions options = {})
    {
        std::unique_ptr<Function> owned(new (std::nothrow) Function(std::move(function)));

        if (owned == nullptr)
            return {0, -ENOMEM};

        const tw_task task{delay.ns(),  period.ns(),    fire<Function>, owned.get(), drop<Function>,
                           options.key, options.missed, options.flags,  {}};
        tw_id id = 0;
        const int error = tw_manager_submit(manager_, &task, 1, &id);

        if (error != 0)
            return {0, error};
        static_cast<void>(owned.release()); /* it is the worker's now */
        return {id, 0};
    }

    template <typename Function>
    Scheduled schedule(Duration delay, Function function)
    {
        return schedule(delay, Duration(), std::move(function));
    }

    /* clang-format off */
    int reset(tw_id id, Duration in) noexcept { return tw_manager_reset(manager_, id, in.ns()); }
    int cancel(tw_id id) noexcept { return tw_manager_cancel(manager_, id); }
    int cancel_wait(tw_id id) noexcept { return tw_manager_cancel_wait(manager_, id); }
    int advance(Duration by) noexcept { return tw_manager_advance(manager_, by.ns()); }
    Nanoseconds now() const noexcept { return Nanoseconds(tw_manager_now(manager_)); }

    /* For the rest of the C API, such as tw_manager_submit(). Null once moved from. */
    tw_manager *native_handle() const noexcept { return manager_; }
    /* clang-format on */

    /* `never` if the timer has ended. */
    Nanoseconds remaining(tw_id id) const noexcept
    {
        tw_ns left = 0;

        return tw_manager_remaining(manager_, id, &left) == 0 ? Nanoseconds(left) : never;
    }

    tw_stats stats() const noexcept
    {
        tw_stats result;

        tw_manager_stats(manager_, &result);
        return result;
    }

    int shutdown(tw_shutdown mode, Duration timeout = never) noexcept
    {
        return tw_manager_shutdown(manager_, mode, timeout.ns());
    }

private:
    template <typename Function>
    static unsigned fire(const tw_event *event, void *data) noexcept
    {
        Function &function = *static_cast<Function *>(data);
        using Result = decltype(detail::call(function, *event));

        static_assert(!std::is_same_v<Result, bool>, "return TW_TASK_DONE or TW_TASK_CONTINUE");
        if (event->status != 0 && !std::is_invocable_v<Function &, const tw_event &>)
            return TW_TASK_DONE;
        if constexpr (std::is_void_v<Result>) {
            detail::call(function, *event);
            return TW_TASK_CONTINUE;
        } else {
            return static_cast<unsigned>(detail::call(function, *event));
        }
    }

    template <typename Function>
    static void drop(void *data) noexcept
    {
        delete static_cast<Function *>(data);
    }

    /* Not a unique_ptr, which may be null already while the last callbacks still use it. */
    tw_manager *manager_ = nullptr;
};

} // namespace tickwheel

#endif
