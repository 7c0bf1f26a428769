/* How Queue and Manager keep the callable of an on_slow() alive. All of it is private. */
#ifndef TICKWHEEL_SLOW_HOOK_HPP
#define TICKWHEEL_SLOW_HOOK_HPP

#include <cerrno>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

#include <tickwheel/manager.h>

namespace tickwheel::detail
{

/* A threshold and a callable. Unlike that of a std::function, the callable may be move-only. */
class SlowHook
{
public:
    virtual ~SlowHook() = default;
    virtual tw_ns threshold() const noexcept = 0;
    virtual void report(const tw_slow_call &call) = 0;
};

template <typename Function>
class SlowHookOf final : public SlowHook
{
public:
    SlowHookOf(tw_ns threshold, Function &&function)
        : threshold_(threshold), function_(std::move(function))
    {
    }

    /* clang-format off */
    tw_ns threshold() const noexcept override { return threshold_; }
    void report(const tw_slow_call &call) override { function_(call); }
    /* clang-format on */

private:
    tw_ns threshold_;
    Function function_;
};

template <typename Function>
std::shared_ptr<SlowHook> make_slow_hook([[maybe_unused]] tw_ns threshold,
                                         [[maybe_unused]] Function function)
{
    if constexpr (std::is_null_pointer_v<Function>)
        return nullptr;
    else
        return std::make_shared<SlowHookOf<Function>>(threshold, std::move(function));
}

/*
 * Holds a manager's slow hook. A worker that replaces the hook cannot wait for the others to leave
 * the old one, so each call shares the ownership of its hook, and the last owner destroys it.
 */
class SharedSlowHook
{
public:
    void replace(tw_manager *manager, std::shared_ptr<SlowHook> hook)
    {
        tw_ns ignored = 0;

        /* A forked child may have inherited the mutex locked, and has no worker to call a hook. */
        if (tw_manager_remaining(manager, 0, &ignored) == -ECHILD)
            return;

        /* The old hook goes last, because its captures may own the manager, and so this object. */
        const std::shared_ptr<SlowHook> old = exchange(std::move(hook));
        std::shared_ptr<SlowHook> told;

        /* The C call waits for hooks, so it is made unlocked, and again if we were overtaken. */
        do {
            told = current();
            if (told != nullptr)
                tw_manager_on_slow(manager, told->threshold(), report, this);
            else
                tw_manager_on_slow(manager, 0, nullptr, nullptr);
        } while (told != current());
    }

private:
    static void report(const tw_slow_call *call, void *self) noexcept
    {
        const std::shared_ptr<SlowHook> hook = static_cast<SharedSlowHook *>(self)->current();

        /* The worker may have judged this call by the threshold of the hook before. */
        if (hook != nullptr && call->took >= hook->threshold())
            hook->report(*call);
    }

    std::shared_ptr<SlowHook> current()
    {
        const std::lock_guard<std::mutex> lock(mutex_);

        return hook_;
    }

    std::shared_ptr<SlowHook> exchange(std::shared_ptr<SlowHook> hook)
    {
        const std::lock_guard<std::mutex> lock(mutex_);

        return std::exchange(hook_, std::move(hook));
    }

    std::mutex mutex_;
    std::shared_ptr<SlowHook> hook_;
};

} // namespace tickwheel::detail

#endif
