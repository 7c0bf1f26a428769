/* Durations and times as they go in and come out. This program is linked without libtickwheel-uv.
 */
#include <limits>

#include "support.hpp"

using std::chrono::duration, std::chrono::steady_clock, std::chrono::system_clock;
using tickwheel::Deadline, tickwheel::Duration;

struct GameClock {
    using duration = std::chrono::milliseconds;
};

static_assert(!std::is_convertible_v<int, Duration>, "a bare number has no unit");
static_assert(!std::is_convertible_v<TimePoint, Duration>, "a time is no delay");
static_assert(!std::is_convertible_v<steady_clock::time_point, Duration>);
static_assert(!std::is_convertible_v<Nanoseconds, Deadline>, "a delay is no time");
static_assert(!std::is_convertible_v<Duration, Deadline>);
static_assert(!std::is_convertible_v<std::chrono::time_point<GameClock>, Deadline>);

static constexpr tw_ns ns(Duration duration)
{
    return duration.ns();
}

static_assert(ns(5ms) == 5'000'000 && ns(1.5s) == 1'500'000'000, "constants stay constant");

TEST(whole_units_are_exact)
{
    assert_int_equal(ns({}), 0);
    assert_int_equal(ns(1ns), 1);
    assert_int_equal(ns(7us), 7'000);
    assert_int_equal(ns(2h), 7'200'000'000'000);
    assert_int_equal(ns(duration<int8_t>(127)), 127'000'000'000);
    assert_int_equal(ns(never - 1ns), never.count() - 1);
}

TEST(negative_and_nan_become_zero)
{
    assert_int_equal(ns(-1ns), 0);
    assert_int_equal(ns(std::chrono::hours::min()), 0);
    assert_int_equal(ns(-0.5ns), 0);
    assert_int_equal(ns(duration<double>(-std::numeric_limits<double>::infinity())), 0);
    assert_int_equal(ns(duration<double>(std::numeric_limits<double>::quiet_NaN())), 0);
}

TEST(huge_durations_saturate)
{
    assert_int_equal(ns(4'611'686'018s), 4'611'686'018'000'000'000);
    assert_int_equal(ns(4'611'686'019s), TW_NEVER);
    assert_int_equal(ns(18'446'744'074s), TW_NEVER);
    assert_int_equal(ns(Nanoseconds::max()), TW_NEVER);
    assert_int_equal(ns(std::chrono::hours::max()), TW_NEVER);
    assert_int_equal(ns(duration<uint64_t, std::micro>::max()), TW_NEVER);
    assert_int_equal(ns(duration<int, std::exa>(1)), TW_NEVER);
    assert_int_equal(ns(duration<double, std::nano>(0x1p64)), TW_NEVER);
    assert_int_equal(ns(duration<float>::max()), TW_NEVER);
    assert_int_equal(ns(duration<double>(std::numeric_limits<double>::infinity())), TW_NEVER);
    assert_int_equal(ns(never), TW_NEVER);
}

TEST(fractions_of_a_nanosecond_round_up)
{
    using Picoseconds = duration<uint64_t, std::pico>;

    assert_int_equal(ns(Picoseconds(1)), 1);
    assert_int_equal(ns(Picoseconds(1000)), 1);
    assert_int_equal(ns(Picoseconds(1001)), 2);
    assert_int_equal(ns(Picoseconds::max()), UINT64_MAX / 1000 + 1);
    assert_int_equal(ns(1.25ns), 2);
    assert_int_equal(ns(duration<double, std::atto>(std::numeric_limits<double>::denorm_min())), 1);
}

TEST(odd_periods_are_exact)
{
    using Frames = duration<int64_t, std::ratio<1001, 30000>>;
    using Ticks = duration<int64_t, std::ratio<1, INT64_MAX>>;

    assert_int_equal(ns(Frames(1)), 33'366'667);
    assert_int_equal(ns(Frames(3)), 100'100'000);
    assert_int_equal(ns(Frames(30'000'000'001)), 1'001'000'000'033'366'667);
    assert_int_equal(ns(Frames::max()), TW_NEVER);
    assert_int_equal(ns(Ticks(1)), 1);
    assert_int_equal(ns(Ticks(INT64_MAX / 3)), 333'333'334);
}

TEST(everyday_decimals_gain_no_nanosecond)
{
    assert_int_equal(ns(duration<double>(0.1)), 100'000'000);
    assert_int_equal(ns(duration<double, std::milli>(2.5)), 2'500'000);
    assert_int_equal(ns(duration<float>(1000.25F)), 1'000'250'000'000);
}

TEST(what_is_as_large_as_never_is_never_both_ways)
{
    Queue queue;
    Timer timer(queue, [] {});
    const Deadline times[] = {queue.now() + never, TimePoint::max(), steady_clock::now() + never,
                              std::chrono::time_point<steady_clock, duration<int8_t>>::max()};

    for (const Deadline time : times) {
        timer.start_at(time, never + 1h);
        assert_int_equal(tw_timer_deadline(timer.native_handle()), TW_NEVER);
        assert_time_equal(timer.deadline(), never);
        assert_duration_equal(timer.remaining(), never);
        assert_duration_equal(timer.period(), never);
    }
    timer.start(never - 1ns);
    assert_time_equal(timer.deadline(), never);
}

TEST(a_standard_time_point_is_a_time_on_the_clock_of_its_kind)
{
    constexpr auto new_year_2040 = 2'208'988'800s;
    Queue wall(TW_CLOCK_WALL);
    Queue monotonic;
    Timer dated(wall, [] {});
    Timer steady(monotonic, [] {});
    const TimePoint before = monotonic.now();

    dated.start_at(system_clock::time_point(new_year_2040));
    assert_time_equal(dated.deadline(), new_year_2040);
    dated.extend_at(system_clock::time_point(-1h));
    assert_time_equal(dated.deadline(), 0s);
    steady.start_at(steady_clock::now() + 1h);
    assert_true(before + 1h <= steady.deadline() && steady.deadline() <= monotonic.now() + 61min);
}

static void assert_refused(tw_clock clock, Deadline deadline)
{
    std::atomic<int> deaths = 0;
    Queue queue(clock);
    Timer timer(queue, [] {});
    Manager manager = Manager::polled(clock);
    ScopedTimer scoped(manager, [] {});

    timer.start_at(TimePoint(5s));
    assert_throws(std::invalid_argument, "another clock", timer.start_at(deadline));
    assert_throws(std::invalid_argument, "another clock", timer.extend_at(deadline));
    assert_throws(std::invalid_argument, "another clock", scoped.start_at(deadline));
    assert_throws(std::invalid_argument, "another clock", manager.reset_at(1, deadline));
    assert_throws(std::invalid_argument, "another clock",
                  manager.schedule_at(deadline, [token = Token(&deaths)] {}));
    assert_time_equal(timer.deadline(), 5s);
    assert_int_equal(manager.stats().started, 0);
    assert_int_equal(deaths, 1);
}

TEST(a_time_point_of_another_clock_throws)
{
    assert_refused(TW_CLOCK_MONOTONIC, system_clock::now());
    assert_refused(TW_CLOCK_WALL, steady_clock::now());
    assert_refused(TW_CLOCK_MANUAL, steady_clock::now());
    assert_refused(TW_CLOCK_MANUAL, system_clock::now());
}
