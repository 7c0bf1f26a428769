/* From any std::chrono::duration to tw_ns. */
#include <limits>

#include "support.hpp"

using std::chrono::duration;

static constexpr tw_ns ns(tickwheel::Duration duration)
{
    return duration.ns();
}

static_assert(ns(5ms) == 5'000'000 && ns(1.5s) == 1'500'000'000, "constants stay constant");
static_assert(!std::is_convertible_v<int, tickwheel::Duration>, "a bare number has no unit");

static void whole_units_are_exact(void **state)
{
    assert_int_equal(ns({}), 0);
    assert_int_equal(ns(1ns), 1);
    assert_int_equal(ns(7us), 7'000);
    assert_int_equal(ns(2h), 7'200'000'000'000);
    assert_int_equal(ns(duration<int8_t>(127)), 127'000'000'000);
    assert_int_equal(ns(std::chrono::nanoseconds::max()), INT64_MAX);
    assert_int_equal(ns(tickwheel::never - 1ns), TW_NEVER - 1);
}

static void negative_and_nan_become_zero(void **state)
{
    assert_int_equal(ns(-1ns), 0);
    assert_int_equal(ns(std::chrono::hours::min()), 0);
    assert_int_equal(ns(-0.5ns), 0);
    assert_int_equal(ns(duration<double>(-std::numeric_limits<double>::infinity())), 0);
    assert_int_equal(ns(duration<double>(std::numeric_limits<double>::quiet_NaN())), 0);
}

static void huge_durations_saturate(void **state)
{
    assert_int_equal(ns(18'446'744'073s), 18'446'744'073'000'000'000U);
    assert_int_equal(ns(18'446'744'074s), TW_NEVER);
    assert_int_equal(ns(std::chrono::hours::max()), TW_NEVER);
    assert_int_equal(ns(duration<uint64_t, std::micro>::max()), TW_NEVER);
    assert_int_equal(ns(duration<int, std::exa>(1)), TW_NEVER);
    assert_int_equal(ns(duration<double, std::nano>(0x1p64)), TW_NEVER);
    assert_int_equal(ns(duration<float>::max()), TW_NEVER);
    assert_int_equal(ns(duration<double>(std::numeric_limits<double>::infinity())), TW_NEVER);
    assert_int_equal(ns(tickwheel::never), TW_NEVER);
}

static void fractions_of_a_nanosecond_round_up(void **state)
{
    using Picoseconds = duration<uint64_t, std::pico>;

    assert_int_equal(ns(Picoseconds(1)), 1);
    assert_int_equal(ns(Picoseconds(1000)), 1);
    assert_int_equal(ns(Picoseconds(1001)), 2);
    assert_int_equal(ns(Picoseconds::max()), UINT64_MAX / 1000 + 1);
    assert_int_equal(ns(1.25ns), 2);
    assert_int_equal(ns(duration<double, std::atto>(std::numeric_limits<double>::denorm_min())), 1);
}

static void odd_periods_are_exact(void **state)
{
    using Frames = duration<int64_t, std::ratio<1001, 30000>>;
    using Ticks = duration<int64_t, std::ratio<1, INT64_MAX>>;

    assert_int_equal(ns(Frames(1)), 33'366'667);
    assert_int_equal(ns(Frames(3)), 100'100'000);
    assert_int_equal(ns(Frames(300'000'000'001)), 10'010'000'000'033'366'667U);
    assert_int_equal(ns(Frames::max()), TW_NEVER);
    assert_int_equal(ns(Ticks(1)), 1);
    assert_int_equal(ns(Ticks(INT64_MAX / 3)), 333'333'334);
}

static void everyday_decimals_gain_no_nanosecond(void **state)
{
    assert_int_equal(ns(duration<double>(0.1)), 100'000'000);
    assert_int_equal(ns(duration<double, std::milli>(2.5)), 2'500'000);
    assert_int_equal(ns(duration<float>(1000.25F)), 1'000'250'000'000);
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(whole_units_are_exact),
        cmocka_unit_test(negative_and_nan_become_zero),
        cmocka_unit_test(huge_durations_saturate),
        cmocka_unit_test(fractions_of_a_nanosecond_round_up),
        cmocka_unit_test(odd_periods_are_exact),
        cmocka_unit_test(everyday_decimals_gain_no_nanosecond),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
