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

} // namespace tickwheel::detail

#endif
