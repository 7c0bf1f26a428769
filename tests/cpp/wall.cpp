/* Standard time_points, while the library reads a mock clock that they know nothing of. */
#include "support.hpp"

#include "support/mock_clock.h"

TEST(a_system_time_point_stays_put_when_the_wall_clock_steps)
{
    const std::chrono::time_point<std::chrono::system_clock, Nanoseconds> new_year{
        Nanoseconds(MOCK_YEAR_2040)};

    mock_clock_freeze(TW_SEC(1), MOCK_YEAR_2040);

    Manager manager = Manager::polled(TW_CLOCK_WALL);
    ScopedTimer timer(manager, [] {});

    accepted(timer.start(1h));
    accepted(timer.start_at(new_year + 1min, 1min));
    mock_clock_set_wall(MOCK_YEAR_2040 - TW_SEC(3600));
    assert_duration_equal(timer.remaining(), 61min);
    mock_clock_set_wall(MOCK_YEAR_2040 + TW_SEC(200));
    while (manager.stats().fired == 0)
        manager.run();
    assert_duration_equal(timer.remaining(), 40s);
}

TEST(a_steady_time_point_is_translated_where_the_epochs_differ)
{
    mock_clock_freeze(TW_SEC(1'000'000'000), MOCK_YEAR_2040);

    Queue queue;
    Timer timer(queue, [] {});

    timer.start_at(std::chrono::steady_clock::now() + 1h);
    assert_in_range(timer.remaining().count(), TW_SEC(3500), TW_SEC(3600));
    timer.start_at(std::chrono::steady_clock::time_point::max());
    assert_duration_equal(timer.remaining(), never);
}
