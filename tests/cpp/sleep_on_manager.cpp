/* Coroutines that sleep on a Manager. The races are written for ThreadSanitizer to watch. */
#include "task.hpp"

TEST(a_sleeper_is_resumed_at_its_time_on_the_worker_of_its_key)
{
    Outcome after;
    Outcome at;
    Manager manager({.workers = 2, .tick = 1ms, .clock = TW_CLOCK_MANUAL});

    manager.advance(1s);
    await_once(sleep_for(manager, 2s, {}, {.key = 0}), after);
    await_once(sleep_until(manager, TimePoint(3s), {}, {.key = 0}), at);
    manager.advance(2s - 1ns);
    assert_int_equal(after.resumptions + at.resumptions, 0);
    manager.advance(1ns);
    assert_resumed_once(after, 0);
    assert_resumed_once(at, 0);
    assert_true(after.thread == at.thread && at.thread != std::this_thread::get_id());
}

TEST(a_stop_from_any_thread_resumes_the_sleeper_on_its_worker)
{
    std::stop_source sources[2];
    Outcome outcomes[2];
    Manager manager;

    await_once(sleep_for(manager, 1h, sources[0].get_token()), outcomes[0]);
    await_once(sleep_for(manager, 1h, sources[1].get_token()), outcomes[1]);
    sources[0].request_stop();
    accepted(manager.schedule(0s, [&] { sources[1].request_stop(); }));
    assert_int_equal(manager.shutdown(TW_SHUTDOWN_JOIN, 30s), 0);
    assert_resumed_once(outcomes[0], -ECANCELED);
    assert_resumed_once(outcomes[1], -ECANCELED);
    assert_true(outcomes[0].thread == outcomes[1].thread);
}

TEST(a_shutdown_or_the_destructor_resumes_the_sleepers)
{
    Outcome joined;
    Outcome background;
    Outcome destroyed;
    Manager manager;

    await_once(sleep_for(manager, 2ms), joined);
    await_once(sleep_for(manager, 1h, {}, {.flags = TW_FLAG_BACKGROUND}), background);
    manager.shutdown(TW_SHUTDOWN_JOIN);
    assert_resumed_once(joined, 0);
    assert_resumed_once(background, -ESHUTDOWN);

    manager = Manager();
    await_once(sleep_for(manager, 1h), destroyed);
    manager = Manager();
    assert_resumed_once(destroyed, -ESHUTDOWN);
}

TEST(a_refused_sleeper_goes_on_at_once)
{
    std::stop_source source;
    Outcome stopped;
    Outcome full;
    Outcome too_late;
    Manager manager(tickwheel::ManagerOptions{.max_pending = 1});

    source.request_stop();
    await_once(sleep_for(manager, 1h, source.get_token()), stopped);
    accepted(manager.schedule(1h, [] {}));
    await_once(sleep_for(manager, 1h), full);
    manager.shutdown(TW_SHUTDOWN_ABORT);
    await_once(sleep_for(manager, 1h), too_late);
    assert_resumed_once(stopped, -ECANCELED);
    assert_resumed_once(full, -EAGAIN);
    assert_resumed_once(too_late, -ESHUTDOWN);
    assert_true(full.thread == std::this_thread::get_id());
}

TEST(destroying_a_sleeper_cancels_its_sleep)
{
    Outcome outcome;
    Manager manager;

    await_once(sleep_for(manager, 1h), outcome).coroutine.destroy();
    assert_int_equal(manager.shutdown(TW_SHUTDOWN_JOIN, 30s), 0);
    assert_int_equal(outcome.resumptions, 0);
}

TEST(stops_that_race_the_start_and_the_expiry_resume_each_sleeper_once)
{
    constexpr size_t count = 3000;
    std::vector<std::stop_source> sources(count);
    std::vector<Outcome> outcomes(count);
    std::atomic<size_t> begun = 0;
    Manager manager({.workers = 2, .tick = 1us});
    std::thread stopper([&] {
        for (size_t i = 0; i < count; i++) {
            while (begun.load(std::memory_order_relaxed) <= i)
                std::this_thread::yield();
            sources[i].request_stop();
        }
    });

    /* A third of the sleeps can end only by their stop, so a stop that is lost hangs the join. */
    for (size_t i = 0; i < count; i++) {
        const auto delay = i % 3 == 0 ? never : Nanoseconds(TW_US(i % 50));

        begun.store(i + 1, std::memory_order_relaxed);
        await_once(sleep_for(manager, delay, sources[i].get_token()), outcomes[i]);
    }
    stopper.join();
    assert_int_equal(manager.shutdown(TW_SHUTDOWN_JOIN, 60s), 0);
    for (size_t i = 0; i < count; i++) {
        const bool expired = i % 3 != 0 && outcomes[i].result == 0;

        assert_resumed_once(outcomes[i], expired ? 0 : -ECANCELED);
    }
}

TEST(stops_that_race_the_destructor_resume_each_sleeper_once)
{
    for (int round = 0; round < 50; round++) {
        std::stop_source source;
        Outcome outcomes[50];
        auto manager = std::make_unique<Manager>(2);

        for (Outcome &outcome : outcomes)
            await_once(sleep_for(*manager, 1h, source.get_token()), outcome);

        std::thread stopper([&] { source.request_stop(); });

        manager.reset();
        stopper.join();
        for (const Outcome &outcome : outcomes)
            assert_resumed_once(outcome, outcome.result == -ESHUTDOWN ? -ESHUTDOWN : -ECANCELED);
    }
}

static Task own_a_manager(Outcome &other, std::atomic<bool> &stopped)
{
    const auto note_stop = [](unsigned, uv_loop_s *, void *flag) {
        *static_cast<std::atomic<bool> *>(flag) = true;
    };
    Manager manager(tickwheel::ManagerOptions{.on_worker_stop = note_stop, .data = &stopped});

    await_once(sleep_for(manager, 1h), other);
    std::ignore = co_await sleep_for(manager, 0s);
}

TEST(a_sleeper_can_own_its_manager)
{
    /* They are static because a worker that has freed its manager cannot be joined. */
    static Outcome other;
    static std::atomic<bool> stopped;

    own_a_manager(other, stopped);
    while (!stopped)
        std::this_thread::sleep_for(1ms);
    assert_resumed_once(other, -ESHUTDOWN);
}

TEST(the_loop_resumes_the_sleepers_of_a_polled_manager)
{
    std::stop_source source;
    Outcome stopped;
    Outcome left;
    std::optional<Manager> manager = Manager::polled({.clock = TW_CLOCK_MANUAL});

    await_once(sleep_for(*manager, 1h), left);
    await_once(sleep_for(*manager, 1h, source.get_token()), stopped);
    std::thread([&] { source.request_stop(); }).join();
    manager->advance(1s);
    assert_resumed_once(stopped, -ECANCELED);
    assert_true(stopped.thread == std::this_thread::get_id());
    manager.reset();
    assert_resumed_once(left, -ESHUTDOWN);
}

static Task sleep_often(Manager &manager, unsigned worker, std::atomic<int> &as_expected)
{
    int result = co_await sleep_for(manager, 1ms, {}, on_worker(worker));

    for (int i = 0; i < 10; i++) {
        result |= co_await sleep_until(manager, manager.now() + 1ms);
        as_expected += result == 0 && manager.worker() == static_cast<int>(worker);
    }
    result |= co_await sleep_for(manager, 1ms, {}, on_worker(0));
    as_expected += result == 0 && manager.worker() == 0;
}

TEST(four_sleepers_fit_a_limit_of_four_and_each_wakes_where_it_slept_unless_it_chooses)
{
    std::atomic<int> as_expected = 0;
    Manager manager({.workers = 4, .tick = 1ms, .clock = TW_CLOCK_MANUAL, .max_pending = 4});

    for (unsigned worker = 0; worker < 4; worker++)
        sleep_often(manager, worker, as_expected);
    manager.advance(1s);
    assert_int_equal(as_expected, 4 * 11);
}
