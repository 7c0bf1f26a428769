/* ScopedTimer on real threads, and owners that die at awkward moments. See also scoped_model.cpp.
 */
#include <deque>
#include <vector>

#include "support.hpp"

static_assert(!std::is_copy_constructible_v<ScopedTimer> &&
              std::is_nothrow_move_constructible_v<ScopedTimer>);

/* Keeps a callback running until the test lets it go. */
struct Gate {
    std::atomic<bool> entered = false;
    std::atomic<bool> opened = false;
};

static void pass(Gate &gate)
{
    gate.entered = true;
    wait_for(gate.opened);
}

TEST(a_flush_keeps_its_first_deadline_and_a_heartbeat_its_period)
{
    int flushes = 0;
    int beats = 0;
    Manager manager(TW_CLOCK_MANUAL);
    ScopedTimer flush(manager, [&] { flushes++; });
    ScopedTimer heartbeat(manager, [&] { beats++; });

    accepted(heartbeat.start(1s, 1s));
    for (int change = 0; change < 100; change++) {
        accepted(flush.pending() ? 0 : flush.start(100ms));
        accepted(heartbeat.extend(1s));
        manager.advance(10ms);
    }
    assert_int_equal(flushes, 10);
    assert_int_equal(beats, 0);
    manager.advance(3s);
    assert_int_equal(beats, 3);
}

TEST(only_an_idle_timer_needs_room_and_a_refusal_changes_nothing)
{
    int calls = 0;
    Manager manager({1, 1ms, TW_CLOCK_MANUAL, 1});
    ScopedTimer timer(manager, [&] { calls++; }, {{}, TW_MISSED_SKIP, TW_FLAG_ABSOLUTE});

    accepted(manager.schedule(10s, [] {}));
    assert_int_equal(timer.start(1s, 1s), -EAGAIN);
    assert_false(timer.pending());
    manager.advance(10s);
    assert_int_equal(timer.extend(1h), 0);
    assert_int_equal(timer.extend(11s), 0);
    manager.advance(5s);
    assert_int_equal(calls, 1);
}

TEST(it_follows_a_move_and_an_empty_one_is_inert)
{
    std::atomic<int> deaths = 0;
    Manager first(TW_CLOCK_MANUAL);
    std::vector<ScopedTimer> timers(1);

    assert_int_equal(timers[0].start(1s), -EINVAL);
    assert_int_equal(timers[0].cancel(), -ENOENT);
    assert_duration_equal(timers[0].remaining(), never);
    for (int i = 0; i < 10; i++)
        accepted(timers.emplace_back(first, [token = Token(&deaths)] {}).start(1s));

    Manager manager(std::move(first));

    timers[1] = std::move(timers[2]);
    assert_int_equal(deaths, 1);
    assert_int_equal(timers[1].start(2s), 0);
    manager.advance(2s);
    assert_int_equal(manager.stats().fired, 9);
    timers.clear();
    assert_int_equal(deaths, 10);
}

TEST(a_start_after_a_cancel_does_not_overlap_the_running_call)
{
    Gate gate;
    std::atomic<int> calls = 0;
    Manager manager(4);
    ScopedTimer timer(manager, [&] {
        if (++calls == 1)
            pass(gate);
    });

    accepted(timer.start(0s));
    wait_for(gate.entered);
    for (int i = 0; i < 4; i++) {
        assert_int_equal(timer.cancel(), TW_CANCEL_RUNNING);
        assert_int_equal(timer.start(0s), 0);
        std::this_thread::sleep_for(2ms);
    }
    assert_int_equal(calls, 1);
    gate.opened = true;
    assert_int_equal(manager.shutdown(TW_SHUTDOWN_JOIN, 30s), 0);
    assert_int_equal(calls, 2);
}

TEST(a_cancel_during_an_attempt_ends_a_retry)
{
    Gate gate;
    std::atomic<int> answer = 0;
    Manager manager;
    ScopedTimer timer(manager, [&] {
        pass(gate);
        answer = timer.start(0s);
    });

    accepted(timer.start(0s));
    wait_for(gate.entered);
    assert_int_equal(timer.cancel(), TW_CANCEL_RUNNING);
    gate.opened = true;
    assert_int_equal(manager.shutdown(TW_SHUTDOWN_JOIN, 30s), 0);
    assert_int_equal(answer, -ECANCELED);
}

/* Waits for a time that varies, so that the next step meets the worker at each point of a call. */
static void race_the_worker(int round)
{
    const auto until = std::chrono::steady_clock::now() + round % 64 * 500ns;

    while (std::chrono::steady_clock::now() < until) {
    }
}

TEST(no_start_is_lost_to_a_call_that_returns_done)
{
    Manager manager(tickwheel::ManagerOptions{1, 1us});
    ScopedTimer timer(manager, [] { return TW_TASK_DONE; });

    for (int round = 0; round < 5000 / SHORTEN_BY; round++) {
        accepted(timer.start(0s, 1h));
        race_the_worker(round);
        accepted(timer.start(1h, 1h));
        while (!manager.running().empty())
            std::this_thread::yield();
        assert_true(timer.pending());
    }
}

/* A worker that has taken the timer, but not yet entered its callback, must not enter it later. */
TEST(no_call_begins_after_a_cancel_and_its_answer_says_if_one_did)
{
    std::atomic<int> calls = 0;
    int expected = 0;
    Manager manager(tickwheel::ManagerOptions{1, 1us});
    ScopedTimer timer(manager, [&] { calls++; });

    for (int round = 0; round < 5000 / SHORTEN_BY; round++) {
        assert_int_equal(timer.start(0s), 0);
        race_the_worker(round);
        expected += timer.cancel() != TW_CANCEL_OK;
        while (timer.cancel() == TW_CANCEL_RUNNING)
            std::this_thread::yield();
        assert_int_equal(calls, expected);
    }
    assert_int_equal(manager.shutdown(TW_SHUTDOWN_JOIN, 30s), 0);
    assert_int_equal(calls, expected);
}

/* Has `destroy` called with a timer whose callback is running, and must see that call end. */
template <typename Destroy>
static void assert_the_destructor_waits(Destroy destroy)
{
    std::atomic<bool> running = false;
    std::atomic<int> deaths = 0;
    bool finished = false;
    bool clean = false;
    Manager manager(2);
    ScopedTimer *timer = nullptr;

    /* A start fails only once the destructor has begun. */
    timer = new ScopedTimer(
        manager,
        [&, token = Token(&deaths)] {
            running = true;
            while (timer->start(0s) == 0)
                std::this_thread::sleep_for(100us);
            std::this_thread::sleep_for(2ms);
            finished = *token == 0;
        },
        on_worker(0));
    accepted(timer->start(0s));
    wait_for(running);
    destroy(manager, [&] {
        delete timer;
        clean = finished && deaths == 1;
    });
    assert_int_equal(manager.shutdown(TW_SHUTDOWN_JOIN, 30s), 0);
    assert_true(clean);
}

TEST(on_a_foreign_thread_the_destructor_waits_and_destroys_the_captures)
{
    assert_the_destructor_waits([](Manager &, auto destroy) { destroy(); });
}

TEST(on_another_worker_the_destructor_waits_and_destroys_the_captures)
{
    assert_the_destructor_waits([](Manager &manager, auto destroy) {
        accepted(manager.schedule(0s, destroy, on_worker(1)));
    });
}

TEST(its_captures_can_be_its_last_owner)
{
    Manager manager(TW_CLOCK_MANUAL);

    for (const bool from_callback : {false, true}) {
        auto owner = std::make_shared<ScopedTimer>();
        const std::weak_ptr<ScopedTimer> life = owner;
        ScopedTimer &timer = *owner;

        timer = ScopedTimer(manager, [owner = std::move(owner)] { *owner = {}; });
        accepted(timer.start(1s));
        if (from_callback)
            manager.advance(1s);
        else
            timer.detach();
        assert_true(life.expired());
    }
}

TEST(it_can_outlive_its_manager)
{
    std::atomic<int> deaths = 0;
    int status = 0;
    std::optional<Manager> manager(std::in_place);
    ScopedTimer timer(
        *manager, [&, token = Token(&deaths)](const tw_event &event) { status = event.status; });

    accepted(timer.start(1h));
    manager.reset();
    assert_int_equal(status, -ECANCELED);
    assert_int_equal(timer.start(1s), -ESHUTDOWN);
    assert_int_equal(timer.cancel(), -ENOENT);
    assert_int_equal(deaths, 0);
    timer = {};
    assert_int_equal(deaths, 1);
}

/* Its count is not atomic, so ThreadSanitizer sees any call that overlaps another or the end. */
class Session
{
public:
    Session(Manager &manager, std::atomic<int> &deaths)
        : timer_(manager, [this, token = Token(&deaths)] {
              if (++*calls_ % 2 == 1)
                  require(timer_.start(0s) != -EINVAL);
          })
    {
    }

    int churn(int step)
    {
        if (step % 5 == 4)
            timer_.cancel();
        return timer_.start(step % 3 * 1us, step % 2 * 5us);
    }

private:
    std::unique_ptr<int> calls_ = std::make_unique<int>();
    ScopedTimer timer_;
};

/* Uses its own sessions and a shared one, and ends its own. Returns the count of odd results. */
static int use_and_end(std::deque<Session> &own, Session &shared, std::atomic<bool> &halfway)
{
    int surprises = 0;

    for (int step = 0; !own.empty(); step++) {
        const int result = (step % 3 == 0 ? shared : own.back()).churn(step);

        surprises += result != 0 && result != -ESHUTDOWN;
        if (step % 11 == 10) {
            std::this_thread::yield();
            own.pop_back();
        }
        if (step == 250)
            halfway = true;
    }
    return surprises;
}

TEST(owners_race_their_calls_each_other_and_the_managers_end)
{
    constexpr int threads = 4;
    constexpr int each = 50;

    for (int round = 0; round < 40 / SHORTEN_BY; round++) {
        std::atomic<int> deaths = 0;
        std::atomic<int> surprises = 0;
        std::atomic<bool> halfway = false;
        std::optional<Manager> manager(std::in_place, tickwheel::ManagerOptions{2, 1us});
        Session shared(*manager, deaths);
        std::deque<Session> sessions[threads];
        std::thread owners[threads];

        for (int i = 0; i < threads * each; i++)
            sessions[i % threads].emplace_back(*manager, deaths);
        for (int i = 0; i < threads; i++)
            owners[i] =
                std::thread([&, i] { surprises += use_and_end(sessions[i], shared, halfway); });
        wait_for(halfway);
        manager.reset();
        for (std::thread &owner : owners)
            owner.join();
        assert_int_equal(deaths, threads * each);
        assert_int_equal(surprises, 0);
    }
}
