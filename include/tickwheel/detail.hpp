/* What Queue and Manager share: errors, and calling the user's callables. All of it is private. */
#ifndef TICKWHEEL_DETAIL_HPP
#define TICKWHEEL_DETAIL_HPP

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <type_traits>
#include <utility>

#include <tickwheel/queue.h>

/* Change the inner name with any layout, and with the meaning of any inline function. */
/* clang-format off */
#define TW_BEGIN_NAMESPACE_ namespace tickwheel { inline namespace v0_4 {
#define TW_END_NAMESPACE_ } }
/* clang-format on */

TW_BEGIN_NAMESPACE_
namespace detail
{

[[noreturn]] inline void abort_with(const char *reason) noexcept
{
    std::fprintf(stderr, "%s\n", reason);
    std::abort();
}

template <typename Exception, typename... Arguments>
[[noreturn]] void raise(Arguments... arguments)
{
#ifdef __cpp_exceptions
    throw Exception(arguments...);
#else
    abort_with(Exception(arguments...).what());
#endif
}

/*
 * Stores a constructor's result in `error`. Without one, a failure throws, and names the bad option
 * if it is one that queues and managers both have, or else says `otherwise`.
 */
template <typename Options>
void report(int result, std::error_code *error, const Options &options, const char *otherwise)
{
    const std::error_code code(-result, std::generic_category());

    if (error != nullptr)
        *error = code;
    if (error != nullptr || result == 0)
        return;
    if (options.tick != 0 && (options.tick < TW_US(1) || options.tick > TW_SEC(3600)))
        raise<std::system_error>(code, "tickwheel: `tick` must be from 1 us to 1 h");
    if (result == -ENOTSUP || static_cast<unsigned>(options.clock) > TW_CLOCK_WALL)
        raise<std::system_error>(code, "tickwheel: this system has no such `clock`");
    for (const uint64_t word : options.reserved) {
        if (word != 0)
            raise<std::system_error>(code, "tickwheel: `reserved` must be zero");
    }
    raise<std::system_error>(code, otherwise);
}

/* Refuses an empty callable now, which would otherwise crash when its timer is due. */
template <typename Function>
Function &&non_null(Function &function)
{
    if constexpr (std::is_constructible_v<bool, Function &>) {
        if (!static_cast<bool>(function))
            raise<std::invalid_argument>("tickwheel: the callback is empty");
    }
    return std::move(function);
}

/* Passes `argument` only if `function` needs it. A std::bind() would take one, and ignore it. */
template <typename Function, typename Argument>
auto call(Function &function, [[maybe_unused]] Argument &argument)
{
    if constexpr (std::is_invocable_v<Function &>)
        return function();
    else
        return function(argument);
}

/* What an on_slow() was given. Any thread may replace it while others call it. */
class SlowHook
{
public:
    /* Each call holds a copy, so a hook may be replaced as it runs. */
    using Shared = std::function<void(const tw_slow_call &)>;

    template <typename Function>
    static Shared share([[maybe_unused]] Function &from)
    {
        if constexpr (std::is_null_pointer_v<Function>)
            return nullptr;
        else
            return [one = std::make_shared<Function>(non_null(from))](auto &call) { (*one)(call); };
    }

    /* Leaves the old hook in `hook`. `on_slow` is the C call. */
    template <typename OnSlow, typename Owner>
    void swap(Shared &hook, tw_ns threshold, OnSlow on_slow, Owner *owner) noexcept
    {
        std::unique_lock lock(mutex_);
        uint64_t told = changes_++;

        hook_.swap(hook);
        threshold_ = threshold;

        /* The C call may wait for hooks, so it is made unlocked, and again if we were overtaken. */
        while (std::exchange(told, changes_) != changes_) {
            const tw_slow_fn function = hook_ ? report : nullptr;

            threshold = threshold_;
            lock.unlock();
            on_slow(owner, threshold, function, this);
            lock.lock();
        }
    }

private:
    static void report(const tw_slow_call *call, void *context) noexcept
    {
        auto *const self = static_cast<SlowHook *>(context);
        std::unique_lock lock(self->mutex_);

        /* A worker may have judged this call by the threshold of the hook before. */
        const Shared hook = call->took >= self->threshold_ ? self->hook_ : nullptr;

        lock.unlock();
        if (hook)
            hook(*call);
    }

    std::mutex mutex_;
    Shared hook_;
    tw_ns threshold_ = 0;
    uint64_t changes_ = 0;
};

} // namespace detail
TW_END_NAMESPACE_

#endif
