/* From any std::chrono::duration to the nanoseconds of the C calls. */
#ifndef TICKWHEEL_DURATION_HPP
#define TICKWHEEL_DURATION_HPP

#include <chrono>
#include <numeric>
#include <type_traits>

#include <tickwheel/ns.h>

namespace tickwheel
{
namespace detail
{

enum class Round { down, up };

/* count * multiplier / divisor, given that multiplier * divisor fits. */
constexpr tw_ns scale_exactly(tw_ns count, tw_ns multiplier, tw_ns divisor, Round round)
{
    const tw_ns whole = count / divisor;
    const tw_ns part = count % divisor * multiplier;
    const tw_ns rest = part / divisor + (round == Round::up && part % divisor != 0);

    return whole > (TW_NEVER - rest) / multiplier ? TW_NEVER : whole * multiplier + rest;
}

/* `ns` stands for a positive length, even if it has underflowed to 0. */
constexpr tw_ns round_real(long double ns, Round round)
{
    if (ns >= static_cast<long double>(TW_NEVER))
        return TW_NEVER;

    const auto whole = static_cast<tw_ns>(ns);
    const bool has_fraction = whole == 0 || static_cast<long double>(whole) < ns;

    return round == Round::up && has_fraction ? whole + 1 : whole;
}

/*
 * The length of a duration that is not 0 or NaN, whatever its sign. std::chrono::ceil() would
 * overflow where this saturates.
 */
template <typename Rep, typename Period>
constexpr tw_ns magnitude(std::chrono::duration<Rep, Period> duration, Round round)
{
    /* One count is Period::num * factor / divisor nanoseconds. */
    constexpr tw_ns common = std::gcd(std::nano::den, Period::den);
    constexpr tw_ns factor = std::nano::den / common;
    constexpr tw_ns divisor = Period::den / common;
    const bool positive = duration.count() > Rep(0);

    /* The sign goes after the conversion, because the least signed integer has no opposite. */
    if constexpr (std::is_integral_v<Rep> && sizeof(Rep) <= sizeof(tw_ns) &&
                  Period::num < TW_NEVER / factor / divisor) {
        /* NOLINTNEXTLINE(bugprone-signed-char-misuse,cert-str34-c): an int8_t is a number here */
        const auto count = static_cast<tw_ns>(duration.count());

        return scale_exactly(positive ? count : 0 - count, Period::num * factor, divisor, round);
    } else {
        /* More precision than the count has would find a fraction to round up in 0.1 s. */
        using Real = std::conditional_t<std::is_same_v<Rep, double>, double, long double>;
        const Real ns = static_cast<Real>(duration.count()) * (Real(Period::num) * Real(factor)) /
                        Real(divisor);

        return round_real(positive ? ns : -ns, round);
    }
}

/* How far a duration is above zero. Negative and NaN give 0. */
template <typename Rep, typename Period>
constexpr tw_ns above_zero(std::chrono::duration<Rep, Period> duration, Round round)
{
    return duration.count() > Rep(0) ? magnitude(duration, round) : 0;
}

/* How far a duration is below zero. Positive and NaN give 0. */
template <typename Rep, typename Period>
constexpr tw_ns below_zero(std::chrono::duration<Rep, Period> duration, Round round)
{
    return Rep(0) > duration.count() ? magnitude(duration, round) : 0;
}

} // namespace detail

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
        : ns_(detail::above_zero(duration, detail::Round::up))
    {
    }

    constexpr tw_ns ns() const noexcept
    {
        return ns_;
    }

private:
    tw_ns ns_ = 0;
};

} // namespace tickwheel

#endif
