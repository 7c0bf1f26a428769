/* Arithmetic on Nanoseconds, which saturates, and what else std::chrono does with a duration. */
#include <algorithm>

#include "support.hpp"

using std::chrono::duration;
using std::chrono::steady_clock;
using tickwheel::Nanoseconds;
using tickwheel::never;

static constexpr Nanoseconds second = 1s;

static_assert(second - 2s == 0s && never + 1s == never, "constants stay constant");
static_assert(std::common_type_t<Nanoseconds, std::chrono::nanoseconds>(never) == never);
static_assert(std::common_type_t<std::chrono::seconds, Nanoseconds>(1).count() == 1);

static void the_time_left_until_a_deadline_that_has_passed_is_zero(void **state)
{
    tickwheel::Queue queue(TW_CLOCK_MANUAL);
    tickwheel::Timer timer(queue, [] {});
    const auto deadline = queue.now() + 1s;

    queue.advance(1s + 1ms);
    timer.start(deadline - queue.now());
    assert_int_equal(queue.run(), 1);
}

static void now_plus_never_is_never(void **state)
{
    tickwheel::Queue queue(TW_CLOCK_MANUAL);
    tickwheel::Timer timer(queue, [] {});

    queue.advance(1s);
    timer.start_at(queue.now() + never);
    queue.advance(1h);
    assert_true(timer.pending());
    assert_time_equal(timer.deadline(), never);
    assert_time_equal(timer.deadline() - queue.now(), never);
}

static void a_chrono_duration_saturates_on_either_side(void **state)
{
    assert_time_equal(second - 1001ms, 0s);
    assert_time_equal(999ms - second, 0s);
    assert_time_equal(second - 1.5s, 0s);
    assert_time_equal(second + std::chrono::hours::max(), never);
    assert_time_equal(std::chrono::hours::max() + second, never);
    assert_time_equal(1ns + never, never);
    assert_time_equal(1500ms - second, 500ms);
    assert_time_equal(second + 0.5s, 1500ms);
}

static void a_negative_duration_moves_the_other_way(void **state)
{
    assert_time_equal(second + -250ms, 750ms);
    assert_time_equal(second - -250ms, 1250ms);
    assert_time_equal(-2s + second, 0s);
    assert_time_equal(-2s - second, 0s);
    assert_time_equal(second - std::chrono::hours::min(), never);
    assert_time_equal(3 * second + -second, 2s);
    assert_int_equal(tickwheel::Duration(-second).ns(), 0);
    assert_int_equal(tickwheel::Duration(-never).ns(), 0);
}

static void a_fraction_in_a_sum_or_a_difference_rounds_up(void **state)
{
    assert_time_equal(second + 0.25ns, 1s + 1ns);
    assert_time_equal(second - 1.75ns, 1s - 1ns);
    assert_time_equal(second + -1.75ns, 1s - 1ns);
}

static void products_and_the_results_of_other_operators_saturate(void **state)
{
    assert_time_equal(second * UINT64_MAX, never);
    assert_time_equal(2 * never, never);
    assert_time_equal(second * -1, 0s);
    assert_time_equal(second * 3 - 4s, 0s);
    assert_time_equal(second / 2 - 1s, 0s);
    assert_time_equal(second % 300ms - 1s, 0s);
    assert_time_equal(Nanoseconds::max() + 1s, never);
    assert_time_equal(Nanoseconds::zero() - 1s, 0s);
}

static void assignments_saturate(void **state)
{
    Nanoseconds time = second;

    assert_time_equal(time *= 1.5, 1500ms);
    assert_time_equal(time -= 2s, 0s);
    assert_time_equal(--time, 0s);
    assert_time_equal(time += never, never);
    assert_time_equal(++time, never);
    assert_time_equal(time *= 2, never);
}

static void a_time_point_stops_at_its_limits(void **state)
{
    using Point = std::chrono::time_point<steady_clock, std::chrono::nanoseconds>;
    const Point point(5s);

    assert_true(point + second == Point(6s));
    assert_true(point - 7 * second == Point(-2s));
    assert_true(Point(-2s) + second == Point(-1s));
    assert_true(point + never == Point::max());
    assert_true(never + point == Point::max());
    assert_true(point - never == Point::min());
}

static void a_comparison_with_a_chrono_duration_does_not_wrap(void **state)
{
    using Picoseconds = duration<int64_t, std::pico>;

    assert_true(second > -1s && second >= -1s && -1s < second && -1s <= second);
    assert_false(second < -1s || second <= -1s || -1s > second || -1s >= second);
    assert_true(Nanoseconds(0) > -1ns && never != -1ns && !(-1ns == never));
    assert_true(second < std::chrono::hours::max() && never > std::chrono::nanoseconds::max());
    assert_true(second == 1000ms && second <= 1000ms && second >= 1000ms && !(second != 1000ms));
    assert_true(Nanoseconds(1) < Picoseconds(1001) && Picoseconds(999) < Nanoseconds(1));
    assert_true(second > -0.5s && second < 1.5s);
}

static void never_is_the_longest_of_signed_nanoseconds(void **state)
{
    const auto passed_on = [](std::chrono::nanoseconds time) { return time.count(); };

    assert_int_equal(passed_on(never), INT64_MAX);
    assert_int_equal(passed_on(second), TW_SEC(1));
}

static void it_still_serves_as_a_chrono_duration(void **state)
{
    const duration<tw_ns, std::nano> base = second;
    const duration<double> real = second;
    const std::chrono::nanoseconds with_sign = second;

    assert_true(base == 1s && real == 1s && with_sign == 1s && second < 2s);
    assert_true(second * 0.5 == 500ms && second / 4.0 == 250ms);
    assert_int_equal(second / 250ms, 4);
    assert_int_equal(3 * second / second, 3);
    assert_int_equal(std::chrono::duration_cast<std::chrono::milliseconds>(second).count(), 1000);
    assert_time_equal(std::chrono::duration_cast<Nanoseconds>(1.75ns), 1ns);
    assert_time_equal(std::chrono::floor<Nanoseconds>(1.75ns), 1ns);
    assert_time_equal(std::chrono::ceil<Nanoseconds>(1.25ns), 2ns);
    assert_time_equal(std::chrono::round<Nanoseconds>(1.75ns), 2ns);
    assert_time_equal(std::min(second + 1s, second), 1s);
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(the_time_left_until_a_deadline_that_has_passed_is_zero),
        cmocka_unit_test(now_plus_never_is_never),
        cmocka_unit_test(a_chrono_duration_saturates_on_either_side),
        cmocka_unit_test(a_negative_duration_moves_the_other_way),
        cmocka_unit_test(a_fraction_in_a_sum_or_a_difference_rounds_up),
        cmocka_unit_test(products_and_the_results_of_other_operators_saturate),
        cmocka_unit_test(assignments_saturate),
        cmocka_unit_test(a_time_point_stops_at_its_limits),
        cmocka_unit_test(a_comparison_with_a_chrono_duration_does_not_wrap),
        cmocka_unit_test(never_is_the_longest_of_signed_nanoseconds),
        cmocka_unit_test(it_still_serves_as_a_chrono_duration),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
