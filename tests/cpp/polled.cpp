/* A Manager on the caller's own loop. This program is linked without libuv. */
#ifdef HAS_TIMERFD
#include <poll.h>
#endif

#include "support.hpp"

TEST(the_descriptor_wakes_the_loop_for_another_threads_timer)
{
#ifndef HAS_TIMERFD
    skip();
#else
    std::thread::id fired_on;
    Manager manager = Manager::polled();
    pollfd wake{manager.fd(), POLLIN, 0};
    const auto deadline = std::chrono::steady_clock::now() + 2ms;

    std::thread([&] {
        accepted(manager.schedule_at(deadline, [&] { fired_on = std::this_thread::get_id(); }));
    }).join();
    do {
        assert_int_equal(poll(&wake, 1, 30'000), 1);
    } while (manager.run() == 0);
    assert_true(fired_on == std::this_thread::get_id());
    assert_true(std::chrono::steady_clock::now() >= deadline);
#endif
}

TEST(the_hook_tells_a_loop_that_its_timeout_is_shorter)
{
    int wakes = 0;
    tickwheel::ManagerOptions options;

    options.wake = [](void *count) { ++*static_cast<int *>(count); };
    options.data = &wakes;

    Manager manager = Manager::polled(options);

    assert_int_equal(manager.timeout_ms(), -1);
    std::thread([&] { accepted(manager.schedule(1h, std::abort)); }).join();
    assert_at_least(wakes, 1);
    assert_in_range(manager.timeout_ms(), 0, 3'600'002);
}

TEST(captures_are_destroyed_on_the_loop_and_at_the_latest_by_the_destructor)
{
    std::atomic<int> deaths = 0;
    int status = 0;
    std::optional<Manager> manager = Manager::polled(TW_CLOCK_MANUAL);
    const tw_id id = accepted(manager->schedule(1h, [token = Token(&deaths)] {}));

    accepted(manager->schedule(
        1h, [&, token = Token(&deaths)](const tw_event &event) { status = event.status; }));
    std::thread([&] { manager->cancel(id); }).join();
    assert_int_equal(deaths, 0);
    assert_int_equal(manager->advance(1s), 0);
    assert_int_equal(deaths, 1);
    manager.reset();
    assert_int_equal(deaths, 2);
    assert_int_equal(status, -ECANCELED);
}

TEST(a_callback_can_destroy_its_manager)
{
    std::atomic<int> deaths = 0;
    std::optional<Manager> manager = Manager::polled();
    ScopedTimer timer(*manager, [&] { manager.reset(); });

    manager->on_slow(0s, [token = Token(&deaths)](const tw_slow_call &) {});
    accepted(manager->schedule(1h, [token = Token(&deaths)] {}));
    accepted(timer.start(0s, 1s));
    assert_int_equal(manager->run(), -ESHUTDOWN);
    assert_int_equal(deaths, 2);
    assert_false(timer.pending());
}
