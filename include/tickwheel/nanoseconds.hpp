/* The times that the library returns, and their arithmetic, which saturates. */
#ifndef TICKWHEEL_NANOSECONDS_HPP
#define TICKWHEEL_NANOSECONDS_HPP

#include <chrono>
#include <cstdint>
#include <type_traits>

#include <tickwheel/duration.hpp>
#include <tickwheel/stats.h>

namespace tickwheel
{
namespace detail
{

template <typename Type>
inline constexpr bool is_integer_duration = false;

template <typename Rep, typename Period>
inline constexpr bool is_integer_duration<std::chrono::duration<Rep, Period>> =
    std::is_integral_v<Rep>;

} // namespace detail

/*
 * A duration, or a time on a queue's or a manager's clock. It is unsigned, like tw_ns, so its
 * arithmetic stops at 0 and at `never` instead of wrapping, and `deadline - now` is 0 once the
 * deadline has passed. A fraction of a nanosecond in a sum or a difference rounds up.
 *
 * Its base, Nanoseconds::duration, serves where a template needs a true std::chrono::duration.
 */
class Nanoseconds : public std::chrono::duration<tw_ns, std::nano>
{
    template <typename Rep, typename Period>
    using Any = std::chrono::duration<Rep, Period>;

    template <typename Clock, typename Unit>
    using Point = std::chrono::time_point<Clock, Unit>;

    /* `Result`, if a `From` becomes a count or a duration of ours without loss. */
    template <typename From, typename Result = Nanoseconds>
    using IfWhole = std::enable_if_t<std::is_constructible_v<duration, From>, Result>;

    template <typename From, typename Result = Nanoseconds>
    using IfCount = std::enable_if_t<std::is_convertible_v<From, tw_ns>, IfWhole<From, Result>>;

    /* `bool`, if one side is ours and the other a std::chrono duration with an integer count. */
    template <typename A, typename B>
    using IfMixed =
        std::enable_if_t<(std::is_same_v<A, Nanoseconds> && detail::is_integer_duration<B>) ||
                             (std::is_same_v<B, Nanoseconds> && detail::is_integer_duration<A>),
                         bool>;

public:
    Nanoseconds() = default;

    template <typename Count, IfCount<Count, int> = 0>
    constexpr explicit Nanoseconds(const Count &ns) : duration(ns)
    {
    }

    template <typename Rep, typename Period, IfWhole<Any<Rep, Period>, int> = 0>
    constexpr Nanoseconds(Any<Rep, Period> from) : duration(Duration(from).ns())
    {
    }

    /* Other libraries take this type, in which `never` would otherwise be -1 ns. */
    constexpr operator std::chrono::nanoseconds() const noexcept
    {
        return std::chrono::nanoseconds(count() > INT64_MAX ? INT64_MAX
                                                            : static_cast<int64_t>(count()));
    }

    /* As in tw_ns_sub(), the time left until `never` is `never`. */
    friend constexpr Nanoseconds operator-(Nanoseconds left, Nanoseconds right)
    {
        return left.count() == TW_NEVER ? left : left.moved(0, right.count());
    }

    template <typename Rep, typename Period>
    friend constexpr Nanoseconds operator-(Any<Rep, Period> left, Nanoseconds right)
    {
        return Nanoseconds(Duration(left).ns()) - right;
    }

    template <typename Rep, typename Period>
    friend constexpr Nanoseconds operator-(Nanoseconds left, Any<Rep, Period> right)
    {
        return left.moved(detail::below_zero(right, detail::Round::up),
                          detail::above_zero(right, detail::Round::down));
    }

    template <typename Rep, typename Period>
    friend constexpr Nanoseconds operator+(Nanoseconds left, Any<Rep, Period> right)
    {
        return left.moved(detail::above_zero(right, detail::Round::up),
                          detail::below_zero(right, detail::Round::down));
    }

    template <typename Rep, typename Period>
    friend constexpr Nanoseconds operator+(Any<Rep, Period> left, Nanoseconds right)
    {
        return right + left;
    }

    friend constexpr Nanoseconds operator+(Nanoseconds left, Nanoseconds right)
    {
        return left.moved(right.count(), 0);
    }

    /* A floating-point factor is left to std::chrono, whose floating-point result cannot wrap. */
    template <typename Count>
    friend constexpr IfCount<Count> operator*(Nanoseconds left, const Count &factor)
    {
        if (factor <= Count(0))
            return zero();

        const auto times = static_cast<tw_ns>(factor);

        return Nanoseconds(left.count() > TW_NEVER / times ? TW_NEVER : left.count() * times);
    }

    /* A time_point stops at its max(), which as a deadline is `never`. */
    template <typename Clock, typename Unit>
    friend constexpr IfWhole<Unit, Point<Clock, std::chrono::nanoseconds>>
    operator+(Point<Clock, Unit> point, Nanoseconds right)
    {
        return move_later<Clock>(point, right.count());
    }

    template <typename Clock, typename Unit>
    friend constexpr IfWhole<Unit, Point<Clock, std::chrono::nanoseconds>>
    operator-(Point<Clock, Unit> point, Nanoseconds right)
    {
        return move_earlier<Clock>(point, right.count());
    }

    template <typename Clock, typename Unit>
    friend constexpr IfWhole<Unit, Point<Clock, std::chrono::nanoseconds>>
    operator+(Nanoseconds left, Point<Clock, Unit> point)
    {
        return point + left;
    }

    /* The opposite is signed, so that as a delay it is 0, and adding it subtracts. */
    constexpr std::chrono::nanoseconds operator-() const
    {
        return std::chrono::nanoseconds(count() > INT64_MAX ? INT64_MIN
                                                            : -static_cast<int64_t>(count()));
    }

    /* std::chrono would compare without a sign, and so find -1 s longer than an hour. */

    /* clang-format off */
    template <typename A, typename B>
    friend constexpr IfMixed<A, B> operator<(const A &a, const B &b) { return less(a, b); }
    template <typename A, typename B>
    friend constexpr IfMixed<A, B> operator>(const A &a, const B &b) { return b < a; }
    template <typename A, typename B>
    friend constexpr IfMixed<A, B> operator<=(const A &a, const B &b) { return !(b < a); }
    template <typename A, typename B>
    friend constexpr IfMixed<A, B> operator>=(const A &a, const B &b) { return !(a < b); }
    template <typename A, typename B>
    friend constexpr IfMixed<A, B> operator!=(const A &a, const B &b) { return a < b || b < a; }
    template <typename A, typename B>
    friend constexpr IfMixed<A, B> operator==(const A &a, const B &b) { return !(a != b); }
    /* clang-format on */

    /* The rest would otherwise give a plain duration, whose own arithmetic wraps. */

    /* clang-format off */
    template <typename Count>
    friend constexpr IfCount<Count> operator*(const Count &n, Nanoseconds a) { return a * n; }
    template <typename Count>
    friend constexpr IfCount<Count> operator/(Nanoseconds a, const Count &n) { return a /= n; }
    template <typename Divisor>
    friend constexpr IfWhole<Divisor> operator%(Nanoseconds a, const Divisor &b) { return a %= b; }

    template <typename Other>
    constexpr Nanoseconds &operator+=(const Other &other) { return *this = *this + other; }
    template <typename Other>
    constexpr Nanoseconds &operator-=(const Other &other) { return *this = *this - other; }
    template <typename Number>
    constexpr Nanoseconds &operator*=(Number n) { return set(Duration(*this * n).ns()); }
    template <typename Count>
    constexpr Nanoseconds &operator/=(Count n) { return set(count() / static_cast<tw_ns>(n)); }
    template <typename Divisor>
    constexpr Nanoseconds &operator%=(Divisor b) { return set(count() % Nanoseconds(b).count()); }

    constexpr Nanoseconds &operator++() { return *this = moved(1, 0); }
    constexpr Nanoseconds &operator--() { return *this = moved(0, 1); }
    /* NOLINTBEGIN(cert-dcl21-cpp): as in std::chrono, the result is not const */
    constexpr Nanoseconds operator++(int) { const auto before = *this; ++*this; return before; }
    constexpr Nanoseconds operator--(int) { const auto before = *this; --*this; return before; }
    /* NOLINTEND(cert-dcl21-cpp) */
    constexpr Nanoseconds operator+() const { return *this; }

    static constexpr Nanoseconds zero() noexcept { return Nanoseconds(0); }
    static constexpr Nanoseconds(min)() noexcept { return zero(); }
    static constexpr Nanoseconds(max)() noexcept { return Nanoseconds(TW_NEVER); }
    /* clang-format on */

private:
    template <typename Rep, typename Period>
    static constexpr bool less(Nanoseconds left, Any<Rep, Period> right)
    {
        return left.count() < detail::above_zero(right, detail::Round::up);
    }

    template <typename Rep, typename Period>
    static constexpr bool less(Any<Rep, Period> left, Nanoseconds right)
    {
        return left < left.zero() || detail::above_zero(left, detail::Round::down) < right.count();
    }

    constexpr Nanoseconds &set(tw_ns ns)
    {
        return *this = Nanoseconds(ns);
    }

    constexpr Nanoseconds moved(tw_ns later, tw_ns earlier) const
    {
        const tw_ns sum = later > TW_NEVER - count() ? TW_NEVER : count() + later;

        return Nanoseconds(sum > earlier ? sum - earlier : 0);
    }

    /* In unsigned arithmetic, `room` and `to` are right for a point before the epoch too. */
    template <typename Clock>
    static constexpr auto move_later(Point<Clock, std::chrono::nanoseconds> point, tw_ns by)
    {
        const auto from = static_cast<tw_ns>(point.time_since_epoch().count());
        const tw_ns room = static_cast<tw_ns>(INT64_MAX) - from;
        const int64_t to = by < room ? static_cast<int64_t>(from + by) : INT64_MAX;

        return decltype(point)(std::chrono::nanoseconds(to));
    }

    template <typename Clock>
    static constexpr auto move_earlier(Point<Clock, std::chrono::nanoseconds> point, tw_ns by)
    {
        const auto from = static_cast<tw_ns>(point.time_since_epoch().count());
        const tw_ns room = from - static_cast<tw_ns>(INT64_MIN);
        const int64_t to = by < room ? static_cast<int64_t>(from - by) : INT64_MIN;

        return decltype(point)(std::chrono::nanoseconds(to));
    }
};

inline constexpr Nanoseconds never{TW_NEVER};

/* The number of calls that are known to have been at most `limit` late. */
inline uint64_t count_within(const tw_stats &stats, Duration limit) noexcept
{
    return tw_stats_count_within(&stats, limit.ns());
}

namespace detail
{

template <typename To>
using IfNanoseconds = std::enable_if_t<std::is_same_v<To, Nanoseconds>, Nanoseconds>;

} // namespace detail
} // namespace tickwheel

/* Generic code asks for these, and the standard gives them only for a true duration. */
template <typename Rep, typename Period>
struct std::common_type<tickwheel::Nanoseconds, std::chrono::duration<Rep, Period>>
    : std::common_type<tickwheel::Nanoseconds::duration, std::chrono::duration<Rep, Period>> {
};

template <typename Rep, typename Period>
struct std::common_type<std::chrono::duration<Rep, Period>, tickwheel::Nanoseconds>
    : std::common_type<tickwheel::Nanoseconds::duration, std::chrono::duration<Rep, Period>> {
};

/*
 * The standard's casts refuse a target that only derives from a duration, and a qualified call
 * such as std::chrono::ceil<Nanoseconds>(x) can find an overload in no other namespace. These exist
 * for that one target, so they change no other call.
 */
namespace std::chrono /* NOLINT(cert-dcl58-cpp) */
{

template <typename To, typename Rep, typename Period>
constexpr tickwheel::detail::IfNanoseconds<To> ceil(const duration<Rep, Period> &from)
{
    return To(tickwheel::detail::above_zero(from, tickwheel::detail::Round::up));
}

template <typename To, typename Rep, typename Period>
constexpr tickwheel::detail::IfNanoseconds<To> floor(const duration<Rep, Period> &from)
{
    return To(tickwheel::detail::above_zero(from, tickwheel::detail::Round::down));
}

template <typename To, typename Rep, typename Period>
constexpr tickwheel::detail::IfNanoseconds<To> duration_cast(const duration<Rep, Period> &from)
{
    return chrono::floor<To>(from);
}

template <typename To, typename Rep, typename Period>
constexpr tickwheel::detail::IfNanoseconds<To> round(const duration<Rep, Period> &from)
{
    const To below = chrono::floor<To>(from);

    return below == chrono::ceil<To>(from) ? below : To(chrono::round<typename To::duration>(from));
}

} // namespace std::chrono

#endif
