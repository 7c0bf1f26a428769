/*
 * Times. A duration and a time are different types, and both are std::chrono's, so arithmetic is
 * the standard library's: `deadline - now` is negative once the deadline has passed.
 */
#ifndef TICKWHEEL_TIME_HPP
#define TICKWHEEL_TIME_HPP

#include <chrono>
#include <ratio>

#include <tickwheel/detail.hpp>

TW_BEGIN_NAMESPACE_

/* A duration that comes out. */
using Nanoseconds = std::chrono::nanoseconds;

/*
 * A time on the clock of the queue or the manager that it came from, whichever clock that is. For a
 * tw_ns from C, or a time on the manual clock, write `TimePoint(Nanoseconds(ns))`.
 */
using TimePoint = std::chrono::time_point<struct OwnerClock, Nanoseconds>;

/*
 * TW_NEVER, as is any duration that is as long. As a time it is `TimePoint(never)`. It is 146
 * years, half the range, so that adding it to a time cannot overflow. The wall clock ends in 2116.
 */
inline constexpr Nanoseconds never = (Nanoseconds::max)() / 2;

/*
 * A parameter that takes any std::chrono::duration. Negative and NaN become 0, too long becomes
 * `never`, and a fraction of a nanosecond rounds up, so that nothing is early.
 */
class Duration
{
public:
    constexpr Duration() = default;

    template <typename Rep, typename Period>
    constexpr Duration(std::chrono::duration<Rep, Period> from)
        : ns_(from.count() > Rep(0) ? scale<Period>(from.count()) : 0)
    {
    }

    /* The value for a C call. */
    constexpr tw_ns ns() const noexcept { return ns_ < limit ? ns_ : TW_NEVER; }

private:
    static constexpr auto limit = static_cast<tw_ns>(never.count());

    /* std::chrono::ceil() would overflow where this saturates. `count` is positive. */
    template <typename Period, typename Rep>
    static constexpr tw_ns scale(Rep count)
    {
        /* One count is Period::num * factor / divisor nanoseconds. */
        using Reduced = std::ratio<std::nano::den, Period::den>;
        constexpr tw_ns factor = Reduced::num;
        constexpr tw_ns divisor = Reduced::den;

        if constexpr (std::is_integral_v<Rep> && sizeof(Rep) <= sizeof(tw_ns) &&
                      Period::num < limit / factor / divisor) {
            constexpr tw_ns multiplier = Period::num * factor;
            const tw_ns whole = static_cast<tw_ns>(count) / divisor;
            const tw_ns part = static_cast<tw_ns>(count) % divisor * multiplier;
            const tw_ns rest = (part + divisor - 1) / divisor;

            return whole > limit / multiplier ? limit : whole * multiplier + rest;
        } else {
            /* More precision than the count has would find a fraction to round up in 0.1 s. */
            using Real = std::conditional_t<std::is_same_v<Rep, double>, double, long double>;
            const Real ns = Real(count) * (Real(Period::num) * Real(factor)) / Real(divisor);
            const tw_ns whole = ns < Real(limit) ? static_cast<tw_ns>(ns) : limit;

            return whole == 0 || Real(whole) < ns ? whole + 1 : whole;
        }
    }

    tw_ns ns_ = 0;
};

/* See tw_stats_count_within(). */
inline uint64_t count_within(const tw_stats &stats, Duration limit) noexcept
{
    return tw_stats_count_within(&stats, limit.ns());
}

namespace detail
{

constexpr Nanoseconds from_ns(tw_ns ns) noexcept
{
    return ns < static_cast<tw_ns>(never.count()) ? Nanoseconds(static_cast<int64_t>(ns)) : never;
}

template <typename Clock>
inline constexpr bool is_known =
    std::is_same_v<Clock, OwnerClock> || std::is_same_v<Clock, std::chrono::steady_clock> ||
    std::is_same_v<Clock, std::chrono::system_clock>;

} // namespace detail

/*
 * A parameter that says when. It takes a TimePoint, such as `now() + 1s`, and no duration. It also
 * takes a steady_clock's time_point on TW_CLOCK_MONOTONIC, or a system_clock's on TW_CLOCK_WALL.
 * With any other pairing the call throws std::invalid_argument. A time_point's max() never comes.
 */
class Deadline
{
public:
    constexpr Deadline() = default;

    template <typename Clock, typename Unit, typename = std::enable_if_t<detail::is_known<Clock>>>
    constexpr Deadline(std::chrono::time_point<Clock, Unit> point)
        : time_(point == (point.max)() ? Duration(never) : Duration(point.time_since_epoch())),
          is_steady_(std::is_same_v<Clock, std::chrono::steady_clock>),
          is_system_(std::is_same_v<Clock, std::chrono::system_clock>)
    {
    }

private:
    friend class Queue;
    friend class Timer;
    friend class Manager;
    friend class ScopedTimer;

    /* The value for a C call on an owner that has `clock`, which `now(owner)` reads. */
    template <typename Owner>
    tw_ns ns(tw_clock clock, tw_ns (*now)(Owner *), Owner *owner) const
    {
        const auto steady = [] { return Deadline(std::chrono::steady_clock::now()).time_.ns(); };

        if ((is_steady_ && clock != TW_CLOCK_MONOTONIC) || (is_system_ && clock != TW_CLOCK_WALL))
            detail::raise<std::invalid_argument>("tickwheel: the time_point is of another clock");
        if (!is_steady_)
            return time_.ns();

        /* The standard leaves the epoch of steady_clock open, but it is usually ours. */
        static const tw_ns readings[] = {steady(), now(owner), steady()};

        if (readings[0] <= readings[1] && readings[1] <= readings[2])
            return time_.ns();

        /*
         * The gap between two different clocks may change in a suspend, so it is measured each
         * time. Ours is read last, so that the error makes the timer late and never early.
         */
        const tw_ns theirs = steady();

        return tw_ns_sub(tw_ns_add(time_.ns(), now(owner)), theirs);
    }

    Duration time_;
    bool is_steady_ = false;
    bool is_system_ = false;
};

TW_END_NAMESPACE_

#endif
