/* From a std::chrono::time_point to a time on a queue's or a manager's clock. */
#ifndef TICKWHEEL_DEADLINE_HPP
#define TICKWHEEL_DEADLINE_HPP

#include <chrono>

#include <tickwheel/nanoseconds.hpp>
#include <tickwheel/queue.h>

namespace tickwheel
{
namespace detail
{
class Clock;
}

/*
 * A parameter that says when. It takes a time on the owner's own clock, such as `now() + 1s`, a
 * steady_clock::time_point for TW_CLOCK_MONOTONIC, or a system_clock::time_point for
 * TW_CLOCK_WALL. The max() of a time_point is `never`.
 */
class Deadline
{
public:
    constexpr Deadline() = default;

    constexpr Deadline(Duration time) : time_(time.ns())
    {
    }

    template <typename Rep, typename Period>
    constexpr Deadline(std::chrono::duration<Rep, Period> time) : Deadline(Duration(time))
    {
    }

    template <typename Unit>
    constexpr Deadline(std::chrono::time_point<std::chrono::steady_clock, Unit> point)
        : time_(since_epoch(point.time_since_epoch())), source_(Source::steady)
    {
    }

    template <typename Unit>
    constexpr Deadline(std::chrono::time_point<std::chrono::system_clock, Unit> point)
        : time_(since_epoch(point.time_since_epoch())), source_(Source::system)
    {
    }

private:
    friend class detail::Clock;

    enum class Source { own, steady, system };

    template <typename Unit>
    static constexpr Nanoseconds since_epoch(Unit time)
    {
        return time == (Unit::max)() ? never : Nanoseconds(Duration(time).ns());
    }

    Nanoseconds time_{0};
    Source source_ = Source::own;
};

namespace detail
{

/* How a queue's or a manager's clock relates to those of std::chrono. `now()` reads it. */
class Clock
{
public:
    Clock() = default;

    template <typename Now>
    Clock(tw_clock id, Now now) : id_(id)
    {
        if (id != TW_CLOCK_MONOTONIC)
            return;

        const Nanoseconds before = steady_now();
        const Nanoseconds ours(now());

        is_steady_clock_ = before <= ours && ours <= steady_now();
    }

    bool accepts(Deadline deadline) const noexcept
    {
        if (deadline.source_ == Deadline::Source::steady)
            return id_ == TW_CLOCK_MONOTONIC;
        return deadline.source_ == Deadline::Source::own || id_ == TW_CLOCK_WALL;
    }

    /* The time on this clock of a deadline that it accepts. */
    template <typename Now>
    tw_ns time_of(Deadline deadline, Now now) const
    {
        if (deadline.source_ != Deadline::Source::steady || is_steady_clock_)
            return deadline.time_.count();

        /*
         * The gap between two different clocks may change in a suspend, so it is measured each
         * time. Ours is read last, so that the error makes the timer late and never early.
         */
        const Nanoseconds steady = steady_now();

        return (deadline.time_ + Nanoseconds(now()) - steady).count();
    }

private:
    static Nanoseconds steady_now()
    {
        return Deadline(std::chrono::steady_clock::now()).time_;
    }

    tw_clock id_ = TW_CLOCK_MONOTONIC;

    /* Usually true, but the standard leaves the epoch of steady_clock open. */
    bool is_steady_clock_ = false;
};

} // namespace detail
} // namespace tickwheel

#endif
