/* An owner for a tw_manager, with any callables as its callbacks. */
#ifndef TICKWHEEL_MANAGER_HPP
#define TICKWHEEL_MANAGER_HPP

#include <new>
#include <vector>

#include <tickwheel/manager.h>
#include <tickwheel/time.hpp>

/* Private. Keeps a mask from becoming an int, which no callback may return, but a key accepts. */
template <typename Mask,
          typename = std::enable_if_t<std::is_same_v<Mask, tw_task_result> ||
                                      std::is_same_v<Mask, decltype(TW_FLAG_ABSOLUTE)>>>
constexpr Mask operator|(Mask a, Mask b) noexcept
{
    return static_cast<Mask>(+a | +b);
}

TW_BEGIN_NAMESPACE_

/* The type of the TW_TASK_ values, and of their `|`. */
using TaskResult = tw_task_result;

/* A tw_manager_options whose tick is a duration. Zero in any field means its default. */
struct ManagerOptions {
    unsigned workers = 0; /* a tw_clock would pass for this number, so set `clock` by name */
    Duration tick{};
    tw_clock clock = TW_CLOCK_MONOTONIC;
    size_t max_pending = 0;
    tw_worker_fn on_worker_start = nullptr;
    tw_worker_fn on_worker_stop = nullptr;
    void *data = nullptr;
    size_t stack_size = 0;
    void (*wake)(void *data) = nullptr;
};

/* An optional key. It refuses a flag, a policy or a result, which `{flag}` would put here. */
struct TaskKey : std::optional<uint64_t> {
    using optional::optional;
    constexpr TaskKey(optional key = {}) : optional(key) {}
    TaskKey(decltype(TW_FLAG_BACKGROUND)) = delete;
    TaskKey(tw_missed) = delete;
    TaskKey(TaskResult) = delete;
};

/* The other fields of a tw_task. */
struct TaskOptions {
    TaskKey key{}; /* timers with the same key never overlap, and 0 is a key like any other */
    tw_missed missed = TW_MISSED_SKIP;
    unsigned flags = 0; /* such as TW_FLAG_RELEASE_ON_WORKER, to destroy the captures there */
};

/* A timer's id, or 0 and the negative errno with which it was refused. */
struct [[nodiscard]] Scheduled {
    tw_id id = 0;
    int error = 0;
};

namespace detail
{

class ManagerAwaiter;

/* The part of a Manager that other threads reach while it moves or ends. */
struct ManagerState {
    /* Threads count themselves on different cache lines, so that they do not slow each other. */
    struct alignas(64) Borrowers {
        std::atomic<unsigned> count{0};
    } borrowers[64];

    tw_manager *manager = nullptr; /* a unique_ptr may be null while last calls still use it */
    tw_clock clock = TW_CLOCK_MONOTONIC;
    std::atomic<int> refusal{0};
    std::optional<SlowHook> slow_hook{std::in_place}; /* it ends with the manager */
};

/* With no error, the manager stays until the loan ends. Run none of the user's code meanwhile. */
struct Loan {
    int error; /* -ESHUTDOWN, or -ECHILD in a forked child, where any mutex may be stuck */
    tw_manager *manager = nullptr;
    std::unique_ptr<std::atomic<unsigned>, void (*)(std::atomic<unsigned> *)> count{nullptr, {}};
};

/* Lends the manager to code that may run while it is being destroyed, or afterwards. */
inline Loan lend(ManagerState &state) noexcept
{
    static std::atomic<unsigned> threads{0};
    static thread_local const size_t stripe = threads++ % std::size(state.borrowers);

    /* Late callers stay out of the count, or enough of them would keep it from reaching 0. */
    if (state.refusal != 0)
        return {state.refusal};
    state.borrowers[stripe].count++;

    int error = state.refusal;

    if (error == 0 && tw_manager_worker(state.manager) == -ECHILD)
        error = -ECHILD;
    return {error, state.manager, {&state.borrowers[stripe].count, [](auto *count) { --*count; }}};
}

template <typename Function>
/* NOLINTNEXTLINE(bugprone-exception-escape): a callback that throws is meant to terminate */
unsigned call_task(const tw_event *event, void *data) noexcept
{
    Function &function = *static_cast<Function *>(data);
    using Result = decltype(detail::call(function, *event));

    static_assert(std::is_void_v<Result> || std::is_same_v<Result, TaskResult>,
                  "a callback returns void or tickwheel::TaskResult: any other result would be "
                  "misread, since 1 or true is TW_TASK_DONE and ends the timer");
    if (event->status != 0 && std::is_invocable_v<Function &>)
        return TW_TASK_DONE;
    if constexpr (std::is_same_v<Result, TaskResult>)
        return detail::call(function, *event);
    else
        detail::call(function, *event);
    return TW_TASK_CONTINUE;
}

/* Whether the options leave the choice of a worker open. */
inline bool has_any_worker(const TaskOptions &options) noexcept
{
    return !options.key && (options.flags & TW_FLAG_ON_WORKER) == 0;
}

inline tw_task make_task(tw_task_fn fn, void *data, void (*release)(void *), TaskOptions options)
{
    /* In C, 0 is no key. Any other can stand in for it, because keys may share a worker. */
    const bool is_key_0 = options.key == 0U && (options.flags & TW_FLAG_ON_WORKER) == 0;
    const uint64_t key = is_key_0 ? UINT64_MAX : options.key.value_or(0);

    return {0, 0, fn, data, release, key, options.missed, options.flags, {}};
}

} // namespace detail

/*
 * Owns a tw_manager, which any thread may use. Destroying it aborts the timers that are left and
 * waits for the workers, so declare it after what its callbacks use. It may be destroyed on a
 * worker, as when a capture is its last owner. From a callback or a release, and on an attached
 * loop, that thread's last calls come after the Manager has gone, so they must not use it.
 */
class Manager
{
public:
    /*
     * Starts the workers, by default one. A failure, as in polled() and attach(), throws a
     * std::system_error that names any bad option. With `error` it sets that, and leaves it empty.
     */
    Manager() : Manager(1) {}
    explicit Manager(unsigned workers, tw_clock clock = TW_CLOCK_MONOTONIC)
        : Manager(ManagerOptions{workers, {}, clock})
    {
    }
    explicit Manager(const tw_manager_options &options) : Manager(Threads(), options, nullptr) {}
    Manager(tw_clock clock, std::error_code &error) : Manager(Threads(), native(clock), &error) {}
    Manager(const ManagerOptions &options, std::error_code &error)
        : Manager(Threads(), native(options), &error)
    {
    }

    /* As templates they lose a tie, so braces that fit several forms are not ambiguous. */
    template <typename = void>
    explicit Manager(tw_clock clock) : Manager(1, clock)
    {
    }
    template <typename = void>
    explicit Manager(const ManagerOptions &options) : Manager(native(options))
    {
    }

    /*
     * Makes a manager with no thread and no libuv, whose worker is whichever calls run(). `options`
     * may be a tw_manager_options too. Wait for fd(), or else for timeout_ms() and their `wake`.
     */
    template <typename Options = ManagerOptions>
    [[nodiscard]] static Manager polled(const Options &options = {})
    {
        return {Polled(), native(options), nullptr};
    }

    [[nodiscard]] static Manager polled(tw_clock clock) { return polled(native(clock)); }
    [[nodiscard]] static Manager polled(const ManagerOptions &options, std::error_code &error)
    {
        return {Polled(), native(options), &error};
    }

    /* Makes a manager whose one worker is a libuv loop. After ~Manager(), let uv_run() finish. */
    [[nodiscard]] static Manager attach(uv_loop_s *loop, const tw_manager_options &options = {})
    {
        return {loop, options, nullptr};
    }

    template <typename Options = ManagerOptions>
    [[nodiscard]] static Manager attach(uv_loop_s *loop, const Options &options)
    {
        return {loop, native(options), nullptr};
    }

    [[nodiscard]] static Manager attach(uv_loop_s *loop, const ManagerOptions &options,
                                        std::error_code &error)
    {
        return {loop, native(options), &error};
    }

    Manager(Manager &&other) noexcept = default;
    ~Manager() { replace(nullptr); }

    Manager &operator=(Manager &&other) noexcept
    {
        replace(std::move(other.state_));
        return *this;
    }

    /*
     * Starts a timer, which is periodic if it has a `period`. Check the result: a refusal has the
     * errors of tw_manager_schedule(), and is no exception, since any callback may meet a shutdown.
     *
     * If `function` can be called with no argument, it is called so, and for expiries alone.
     * Otherwise it takes a `const tw_event &`, and must look at `status`, because it also gets a
     * last call at shutdown. It returns void or a TaskResult; nothing else compiles.
     *
     * It is destroyed on its worker after its last call, here if it is refused, or as cancel()
     * says. To be sure that it has gone, or to start the same callback again, use a ScopedTimer.
     */
    template <typename Function>
    Scheduled schedule(Duration delay, Function function, TaskOptions options = {}) &
    {
        return schedule(delay, Duration(), std::move(function), options);
    }

    template <typename Function>
    Scheduled schedule(Duration delay, Duration period, Function function,
                       TaskOptions options = {}) &
    {
        tw_manager *const manager = usable();
        auto *const owned = new (std::nothrow) Function(detail::non_null(function));
        const auto release = [](void *data) noexcept { delete static_cast<Function *>(data); };
        tw_task task = detail::make_task(detail::call_task<Function>, owned, release, options);
        tw_id id = 0;

        task.delay = delay.ns();
        task.period = period.ns();

        const int error = owned != nullptr ? tw_manager_submit(manager, &task, 1, &id) : -ENOMEM;

        if (error != 0)
            delete owned;
        return {error == 0 ? id : 0, error};
    }

    /* The same at a time. */
    template <typename Function>
    Scheduled schedule_at(Deadline time, Function function, TaskOptions options = {}) &
    {
        return schedule_at(time, Duration(), std::move(function), options);
    }

    template <typename Function>
    Scheduled schedule_at(Deadline time, Duration period, Function function,
                          TaskOptions options = {}) &
    {
        options.flags |= TW_FLAG_ABSOLUTE;
        return schedule(detail::from_ns(time_of(time)), period, std::move(function), options);
    }

    /*
     * With the answer TW_CANCEL_OK, these have destroyed the captures on the caller's thread, so
     * hold no lock that their destructors take. With TW_FLAG_RELEASE_ON_WORKER, on a polled or an
     * attached manager, or if a call is running, the worker does it, perhaps after these return.
     */
    int cancel(tw_id id) { return tw_manager_cancel(usable(), id); }
    int cancel_wait(tw_id id) { return tw_manager_cancel_wait(usable(), id); }

    int reset(tw_id id, Duration delay) { return tw_manager_reset(usable(), id, delay.ns()); }
    int reset_at(tw_id id, Deadline at) { return tw_manager_reset_at(usable(), id, time_of(at)); }
    int set_period(tw_id id, Duration to) { return tw_manager_set_period(usable(), id, to.ns()); }
    int advance(Duration by) { return tw_manager_advance(usable(), by.ns()); }
    int worker() const { return tw_manager_worker(usable()); }
    TimePoint now() const { return TimePoint(detail::from_ns(tw_manager_now(usable()))); }

    /* For the loop of a polled manager. */
    int fd() const { return tw_manager_fd(usable()); }
    int timeout_ms() const { return tw_manager_timeout_ms(usable()); }
    int run() { return tw_manager_run(usable()); }

    /* `never` if the timer has ended. */
    Nanoseconds remaining(tw_id id) const
    {
        tw_ns left = 0;

        return tw_manager_remaining(usable(), id, &left) == 0 ? detail::from_ns(left) : never;
    }

    tw_stats stats() const
    {
        tw_stats result;

        tw_manager_stats(usable(), &result);
        return result;
    }

    /* The callbacks and releases that are running now, for a watchdog. */
    std::vector<tw_slow_call> running() const
    {
        tw_slow_call calls[TW_MAX_WORKERS];

        return {calls, calls + tw_manager_running(usable(), calls, TW_MAX_WORKERS)};
    }

    /* Calls `function(tw_id, const tw_task &)` for each pending timer, and returns how many. */
    template <typename Function>
    size_t each(Function function) const
    {
        const auto visit = [](tw_id id, const tw_task *task, void *context) noexcept {
            (*static_cast<Function *>(context))(id, *task);
        };

        detail::non_null(function);
        return tw_manager_each(usable(), visit, std::addressof(function));
    }

    /*
     * Calls `function(const tw_slow_call &)` after each slow callback, perhaps on several workers
     * at once. It is destroyed once it has been replaced, or the manager has gone, and its last
     * call has returned. nullptr removes it. Once the destructor has begun, this changes nothing.
     */
    template <typename Function>
    void on_slow(Duration threshold, Function function)
    {
        /* It takes the old hook, which goes last because its captures may own this object. */
        auto hook = detail::SlowHook::share(function);

        if (const detail::Loan loan = lend(*state()); loan.error == 0)
            state_->slow_hook->swap(hook, threshold.ns(), tw_manager_on_slow, loan.manager);
    }

    void on_slow(std::nullptr_t) { on_slow({}, nullptr); }

    int shutdown(tw_shutdown mode, Duration timeout = never)
    {
        return tw_manager_shutdown(usable(), mode, timeout.ns());
    }

    /* For the rest of the C API, such as tw_manager_submit(). Null if the manager is empty. */
    tw_manager *native_handle() const noexcept { return state_ ? state_->manager : nullptr; }

private:
    friend class ScopedTimer;
    friend class detail::ManagerAwaiter;

    enum class Threads {};
    enum class Polled {};

    /* The C call is chosen by the type of `loop`, so that a polled manager links without libuv. */
    template <typename Loop>
    Manager(Loop loop, const tw_manager_options &options, std::error_code *error)
        : state_(std::make_shared<detail::ManagerState>())
    {
        const char *cause = "tickwheel: the manager could not be made";
        int result = 0;

        state_->clock = options.clock;
        if constexpr (std::is_same_v<Loop, Threads>)
            result = tw_manager_new(&state_->manager, &options);
        else if constexpr (std::is_same_v<Loop, Polled>)
            result = tw_manager_new_polled(&state_->manager, &options);
        else
            result = tw_manager_attach(&state_->manager, loop, &options);

        if (options.workers > (std::is_same_v<Loop, Threads> ? TW_MAX_WORKERS : 1U))
            cause = "tickwheel: `workers` must be at most TW_MAX_WORKERS, or 1 on your own loop";
        else if (options.wake != nullptr && !std::is_same_v<Loop, Polled>)
            cause = "tickwheel: `wake` is only for a polled manager";
        else if (std::is_pointer_v<Loop> && loop == Loop())
            cause = "tickwheel: the loop is null";
        else if (result == -EINVAL || result == -EAGAIN)
            cause = "tickwheel: a worker could not start, perhaps due to `stack_size`";
        detail::report(result, error, options, cause);
        if (result != 0)
            state_.reset();
    }

    static tw_manager_options native(const tw_manager_options &from) noexcept { return from; }
    static tw_manager_options native(tw_clock from) { return native(ManagerOptions{1, {}, from}); }

    static tw_manager_options native(const ManagerOptions &from) noexcept
    {
        const auto &[workers, tick, clock, limit, on_start, on_stop, data, stack, wake] = from;

        return {workers, tick.ns(), clock, limit, on_start, on_stop, data, stack, wake, {}};
    }

    /* `incoming` is taken before the old captures go, because they may own where it was. */
    void replace(std::shared_ptr<detail::ManagerState> incoming) noexcept
    {
        if (state_ == nullptr)
            return state_.swap(incoming);

        /* No loan may outlast the manager. In a forked child, their threads are gone. */
        state_->refusal = tw_manager_worker(state_->manager) == -ECHILD ? -ECHILD : -ESHUTDOWN;
        for (const auto &borrowers : state_->borrowers) {
            while (state_->refusal != -ECHILD && borrowers.count != 0)
                std::this_thread::yield();
        }
        tw_manager_free(state_->manager);
        std::exchange(state_, std::move(incoming))->slow_hook.reset();
    }

    const std::shared_ptr<detail::ManagerState> &state() const
    {
        if (state_ == nullptr)
            detail::raise<std::logic_error>("tickwheel::Manager is empty");
        return state_;
    }

    tw_manager *usable() const { return state()->manager; }
    tw_ns time_of(Deadline at) const { return at.ns(state()->clock, tw_manager_now, usable()); }

    std::shared_ptr<detail::ManagerState> state_;
};

TW_END_NAMESPACE_

#endif
