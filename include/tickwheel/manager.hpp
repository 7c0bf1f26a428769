/* An owner for a tw_manager, with any callables as its callbacks. It needs libtickwheel-uv. */
#ifndef TICKWHEEL_MANAGER_HPP
#define TICKWHEEL_MANAGER_HPP

#include <cerrno>
#include <memory>
#include <new>
#include <stdexcept>
#include <system_error>
#include <type_traits>
#include <utility>

#include <tickwheel/deadline.hpp>
#include <tickwheel/detail.hpp>
#include <tickwheel/manager.h>
#include <tickwheel/nanoseconds.hpp>
#include <tickwheel/slow_hook.hpp>

namespace tickwheel
{

/* A tw_manager_options whose tick is a duration. Zero in any field means its default. */
struct ManagerOptions {
    unsigned workers = 0;
    Duration tick{};
    tw_clock clock = TW_CLOCK_MONOTONIC;
    size_t max_pending = 0;
    tw_worker_fn on_worker_start = nullptr;
    tw_worker_fn on_worker_stop = nullptr;
    void *data = nullptr;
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

namespace detail
{

inline tw_manager_options native(const ManagerOptions &from) noexcept
{
    return {from.workers,         from.tick.ns(),      from.clock, from.max_pending,
            from.on_worker_start, from.on_worker_stop, from.data,  {}};
}

} // namespace detail

/*
 * Owns a tw_manager. Destroying it aborts what is left and waits for the workers. That is safe on
 * a worker or an attached loop too, but that thread's last callbacks then run after it has gone.
 *
 * One that is moved from is empty: every call but native_handle() throws std::logic_error.
 */
class Manager
{
public:
    Manager() : Manager(1)
    {
    }

    explicit Manager(unsigned workers, tw_clock clock = TW_CLOCK_MONOTONIC)
        : Manager(ManagerOptions{workers, {}, clock})
    {
    }

    explicit Manager(const tw_manager_options &options)
    {
        detail::raise_on_error(tw_manager_new(&manager_, &options), "tw_manager_new");
        note_clock(options.clock);
    }

    /* These two are templates so that braces which would also fit one above mean the one above. */
    template <typename = void>
    explicit Manager(tw_clock clock) : Manager(1, clock)
    {
    }

    template <typename = void>
    explicit Manager(const ManagerOptions &options) : Manager(detail::native(options))
    {
    }

    /* Instead of throwing, this sets `error` and leaves the manager empty. */
    Manager(const ManagerOptions &options, std::error_code &error)
    {
        const tw_manager_options native = detail::native(options);

        error = detail::error_code(tw_manager_new(&manager_, &native));
        note_clock(options.clock);
    }

    /* A manager whose one worker is `loop`. Make it and destroy it on the loop's thread. */
    static Manager attach(uv_loop_s *loop, const tw_manager_options &options = {})
    {
        return {loop, options, nullptr};
    }

    static Manager attach(uv_loop_s *loop, tw_clock clock)
    {
        return attach(loop, ManagerOptions{1, {}, clock});
    }

    template <typename = void>
    static Manager attach(uv_loop_s *loop, const ManagerOptions &options)
    {
        return {loop, detail::native(options), nullptr};
    }

    static Manager attach(uv_loop_s *loop, const ManagerOptions &options, std::error_code &error)
    {
        return {loop, detail::native(options), &error};
    }

    Manager(Manager &&other) noexcept
        : manager_(std::exchange(other.manager_, nullptr)), clock_(other.clock_),
          slow_hook_(std::move(other.slow_hook_))
    {
    }

    Manager &operator=(Manager &&other) noexcept
    {
        if (this == &other)
            return *this;

        /* Before the old captures go, because they may own `other`. */
        Manager incoming(std::move(other));

        tw_manager_free(manager_);
        manager_ = std::exchange(incoming.manager_, nullptr);
        clock_ = incoming.clock_;
        slow_hook_.swap(incoming.slow_hook_);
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
        tw_manager *const manager = usable();
        std::unique_ptr<Function> owned(new (std::nothrow) Function(std::move(function)));

        if (owned == nullptr)
            return {0, -ENOMEM};

        const tw_task task{delay.ns(),  period.ns(),    fire<Function>, owned.get(), drop<Function>,
                           options.key, options.missed, options.flags,  {}};
        tw_id id = 0;
        const int error = tw_manager_submit(manager, &task, 1, &id);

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

    /* The same at a time. A time_point of another clock than the manager's is -EINVAL. */
    template <typename Function>
    Scheduled schedule_at(Deadline deadline, Duration period, Function function,
                          TaskOptions options = {})
    {
        tw_manager *const manager = usable();

        if (!clock_.accepts(deadline))
            return {0, -EINVAL};

        const Nanoseconds time(clock_.time_of(deadline, [=] { return tw_manager_now(manager); }));

        options.flags |= TW_FLAG_ABSOLUTE;
        return schedule(time, period, std::move(function), options);
    }

    template <typename Function>
    Scheduled schedule_at(Deadline deadline, Function function)
    {
        return schedule_at(deadline, Duration(), std::move(function));
    }

    /* clang-format off */
    int reset(tw_id id, Duration delay) { return tw_manager_reset(usable(), id, delay.ns()); }
    int cancel(tw_id id) { return tw_manager_cancel(usable(), id); }
    int cancel_wait(tw_id id) { return tw_manager_cancel_wait(usable(), id); }
    int advance(Duration by) { return tw_manager_advance(usable(), by.ns()); }
    Nanoseconds now() const { return Nanoseconds(tw_manager_now(usable())); }

    /* For the rest of the C API, such as tw_manager_submit(). Null once moved from. */
    tw_manager *native_handle() const noexcept { return manager_; }
    /* clang-format on */

    /* `never` if the timer has ended. */
    Nanoseconds remaining(tw_id id) const
    {
        tw_ns left = 0;

        return tw_manager_remaining(usable(), id, &left) == 0 ? Nanoseconds(left) : never;
    }

    tw_stats stats() const
    {
        tw_stats result;

        tw_manager_stats(usable(), &result);
        return result;
    }

    /* Calls `function(tw_id, const tw_task &)` for each pending timer, and returns how many. */
    template <typename Function>
    size_t each(Function function) const
    {
        const auto visit = [](tw_id id, const tw_task *task, void *context) noexcept {
            (*static_cast<Function *>(context))(id, *task);
        };

        return tw_manager_each(usable(), visit, std::addressof(function));
    }

    /*
     * Calls `function(const tw_slow_call &)` after each slow callback, perhaps on several workers
     * at once. It is destroyed once it has been replaced, or the manager has gone, and its last
     * call has returned.
     */
    template <typename Function>
    void on_slow(Duration threshold, Function function)
    {
        tw_manager *const manager = usable();

        slow_hook_->replace(manager, detail::make_slow_hook(threshold.ns(), std::move(function)));
    }

    void on_slow(std::nullptr_t)
    {
        on_slow({}, nullptr);
    }

    int shutdown(tw_shutdown mode, Duration timeout = never)
    {
        return tw_manager_shutdown(usable(), mode, timeout.ns());
    }

private:
    Manager(uv_loop_s *loop, const tw_manager_options &options, std::error_code *error)
    {
        const int result = tw_manager_attach(&manager_, loop, &options);

        if (error != nullptr)
            *error = detail::error_code(result);
        else
            detail::raise_on_error(result, "tw_manager_attach");
        note_clock(options.clock);
    }

    void note_clock(tw_clock id)
    {
        if (manager_ != nullptr)
            clock_ = detail::Clock(id, [this] { return tw_manager_now(manager_); });
    }

    template <typename Function>
    /* NOLINTNEXTLINE(bugprone-exception-escape): a callback that throws is meant to terminate */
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

    tw_manager *usable() const
    {
        if (manager_ == nullptr)
            detail::raise<std::logic_error>("tickwheel::Manager is empty");
        return manager_;
    }

    /* Not a unique_ptr, which may be null already while the last callbacks still use it. */
    tw_manager *manager_ = nullptr;
    detail::Clock clock_;

    /* On the heap, because the workers hold its address while this object moves. */
    std::unique_ptr<detail::SharedSlowHook> slow_hook_ = std::make_unique<detail::SharedSlowHook>();
};

} // namespace tickwheel

#endif
