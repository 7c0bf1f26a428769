/* Queue and Timer. This program is linked without libtickwheel-uv. */
#include <vector>

#include "support.hpp"

static_assert(!std::is_copy_constructible_v<Queue> && !std::is_copy_constructible_v<Timer>);
static_assert(std::is_nothrow_move_constructible_v<Queue> &&
              std::is_nothrow_move_constructible_v<Timer>);

TEST(a_timer_fires_once_and_not_early)
{
    Queue queue(TW_CLOCK_MANUAL);
    int calls = 0;
    Timer timer(queue, [&] { calls++; });

    assert_false(timer.pending());
    timer.start(10ms + 0.1ns);
    assert_int_equal(queue.advance(10ms), 0);
    assert_int_equal(calls, 0);
    assert_duration_equal(timer.remaining(), 1ns);
    queue.advance(1h);
    assert_int_equal(calls, 1);
    assert_time_equal(timer.deadline(), never);
}

static void restart(Timer &timer)
{
    timer.start(1s);
}

TEST(any_callable_is_a_callback)
{
    Queue queue(TW_CLOCK_MANUAL);
    Timer timers[] = {{queue, restart},
                      {queue, std::function<void(Timer &)>(restart)},
                      {queue, [](auto &self) { restart(self); }},
                      {queue, std::bind(restart, std::placeholders::_1)}};

    for (Timer &timer : timers)
        timer.start(1s);
    queue.advance(2s);
    assert_int_equal(queue.stats().fired, 8);
}

TEST(deadlines_can_be_set_moved_and_cancelled)
{
    Queue queue(TW_CLOCK_MANUAL);
    Timer timer(queue, [] {});

    queue.advance(1s);
    timer.start_at(TimePoint(5s), 2s);
    assert_time_equal(timer.deadline(), 5s);
    timer.extend(5s);
    assert_time_equal(timer.deadline(), 6s);
    timer.extend_at(queue.now() + 7s);
    assert_time_equal(timer.deadline(), 8s);
    assert_duration_equal(timer.period(), 2s);
    timer.set_period(3s);
    assert_duration_equal(timer.period(), 3s);
    assert_true(timer.cancel());
    assert_false(timer.cancel());
}

TEST(a_stall_follows_the_missed_policy)
{
    Queue queue(TW_CLOCK_MANUAL);
    uint64_t missed = 0;
    Timer timer(queue, [&](const Timer &self) { missed = self.missed(); });

    timer.set_missed_policy(TW_MISSED_DELAY);
    timer.start(100ms, 100ms);
    assert_int_equal(queue.jump(550ms), 0);
    assert_int_equal(queue.run(), 1);
    assert_int_equal(missed, 4);
    assert_time_equal(timer.deadline(), 650ms);
}

TEST(clear_leaves_timers_idle_and_usable)
{
    Queue queue(TW_CLOCK_MANUAL);
    int calls = 0;
    Timer timer(queue, [&] { calls++; });

    timer.start(1s);
    queue.clear();
    assert_int_equal(queue.count(), 0);
    assert_time_equal(queue.next_wake(), never);
    timer.start(1s);
    queue.advance(1h);
    assert_int_equal(calls, 1);
}

TEST(find_leads_to_the_soonest_timer_that_matches)
{
    Queue queue(TW_CLOCK_MANUAL);
    Timer timers[] = {{queue, restart}, {queue, restart}, {queue, restart}};
    const auto matters = [](const tw_timer &timer) { return !tw_timer_background(&timer); };

    timers[0].start(1h);
    timers[1].start(1s);
    timers[2].start(1ms);
    timers[2].set_background(true);
    assert_ptr_equal(&Timer::from_native(*queue.find(matters)), &timers[1]);
    assert_true(timers[1].cancel());
    assert_true(Timer::from_native(*queue.find(matters)).cancel());
    assert_null(queue.find(matters));
}

TEST(options_and_slack_take_durations)
{
    Queue queue({0.25s, 0, TW_CLOCK_MANUAL});
    TimePoint fired;
    Timer timer(queue, [&] { fired = queue.now(); });

    timer.start(1ms);
    queue.advance(1s);
    assert_time_equal(fired, 250ms);
    timer.set_slack(2s);
    timer.start(1ms);
    queue.advance(1h);
    assert_in_range(fired.time_since_epoch().count(), TW_MS(1500), TW_MS(3001));
}

TEST(a_bad_option_throws_its_name)
{
    const tw_queue_options reserved{0, 0, TW_CLOCK_MANUAL, nullptr, {0, 1}};

    assert_throws(std::system_error, "`tick`", Queue({1, 0, TW_CLOCK_MANUAL, nullptr, {}}));
    assert_throws(std::system_error, "`tick`", Queue({2h}));
    assert_throws(std::system_error, "`reserved`", Queue(reserved));
}

TEST(an_exception_from_a_callback_terminates)
{
    assert_aborts("terminated", [] {
        Queue queue(TW_CLOCK_MANUAL);
        Timer timer(queue, std::function([] { throw std::runtime_error("on purpose"); }));

        std::set_terminate([] { require(!"terminated"); });
        timer.start(1s);
        thrown<std::exception>([&] { return queue.advance(1s); });
    });
}

TEST(a_callable_that_is_false_throws_at_once)
{
    Queue queue;
    void (*const null)(Timer &) = nullptr;
    const std::function<bool(const tw_timer &)> visitor;
    const std::function<void(const tw_slow_call &)> hook;

    assert_throws(std::invalid_argument, "empty", Timer(queue, null));
    assert_throws(std::invalid_argument, "empty", Timer(queue, std::function<void()>()));
    assert_throws(std::invalid_argument, "empty", queue.each(visitor));
    assert_throws(std::invalid_argument, "empty", queue.find(visitor));
    assert_throws(std::invalid_argument, "empty", queue.on_slow(1s, hook));
}

void use_an_older_release(int *calls);

TEST(code_built_on_an_older_release_shares_the_process)
{
    int older_calls = 0;
    Queue queue(TW_CLOCK_MANUAL);

    use_an_older_release(&older_calls);
    assert_int_equal(older_calls, 1);
    assert_int_equal(queue.run(), 0);
}

TEST(a_callback_that_destroys_its_timer_keeps_its_captures_until_it_returns)
{
    Queue queue(TW_CLOCK_MANUAL);
    std::atomic<int> deaths = 0;
    int deaths_in_callback = -1;
    std::optional<Timer> timer;

    timer.emplace(queue, [&, token = Token(&deaths)] {
        timer.reset();
        deaths_in_callback = *token;
    });
    timer->start(1s, 1s);
    queue.advance(1h);
    assert_int_equal(deaths_in_callback, 0);
    assert_int_equal(deaths, 1);
    assert_int_equal(queue.stats().fired, 1);
}

TEST(a_callback_can_replace_its_timer)
{
    Queue queue(TW_CLOCK_MANUAL);
    std::atomic<int> deaths = 0;
    int later_calls = 0;
    Timer timer(queue, [&, token = Token(&deaths)](Timer &self) {
        self = Timer(queue, [&later_calls] { later_calls++; });
        self.start(1s);
    });

    timer.start(1s, 1s);
    queue.advance(1h);
    assert_int_equal(deaths, 1);
    assert_int_equal(later_calls, 1);
}

TEST(pending_timers_survive_moves_and_callbacks_get_the_new_owner)
{
    Queue queue(TW_CLOCK_MANUAL);
    std::vector<Timer> timers;
    std::atomic<int> deaths = 0;
    size_t right_owners = 0;

    for (size_t i = 0; i < 100; i++) {
        auto check = [&, i, token = Token(&deaths)](Timer &self) {
            right_owners += &self == &timers[i];
        };

        timers.emplace_back(queue, std::move(check)).start(1s);
    }
    queue.advance(1s);
    assert_int_equal(right_owners, 100);
    timers.clear();
    assert_int_equal(deaths, 100);
}

TEST(a_callback_can_move_its_timer)
{
    Queue queue(TW_CLOCK_MANUAL);
    Timer second;
    Timer first(queue, [&](Timer &self) { second = std::move(self); });

    /* From the second call on, that is an assignment to itself. */
    first.start(1s, 1s);
    queue.advance(3s);
    assert_int_equal(queue.stats().fired, 3);
    assert_false(first.pending());
    assert_true(second.pending());
}

TEST(assigning_to_a_timer_ends_the_one_that_it_held)
{
    Queue queue(TW_CLOCK_MANUAL);
    std::atomic<int> deaths = 0;
    Timer timer(queue, [token = Token(&deaths)] {});
    Timer other(queue, [] {});

    timer.start(1s);
    other.start(2s);
    timer = std::move(other);
    assert_int_equal(deaths, 1);
    assert_int_equal(queue.count(), 1);
    assert_time_equal(timer.deadline(), 2s);
}

static void assert_empty(Timer &timer)
{
    assert_false(timer.pending());
    assert_false(timer.cancel());
    assert_throws(std::logic_error, "is empty", timer.start(1s));
    assert_throws(std::logic_error, "is empty", timer.remaining());
}

/* NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move): that is what is tested */
TEST(timers_follow_their_queue_when_it_moves_and_can_outlive_it)
{
    std::atomic<int> deaths = 0;
    Queue first(TW_CLOCK_MANUAL);
    Timer timer(first, [token = Token(&deaths)] {});

    timer.start(1s, 1s);

    Queue second(std::move(first));

    first.clear();
    assert_null(first.native_handle());
    assert_int_equal(first.count(), 0);
    assert_throws(std::logic_error, "is empty", first.run());
    assert_throws(std::logic_error, "is empty", first.on_slow(nullptr));
    timer.extend(2s);
    second.advance(2s);
    assert_int_equal(second.stats().fired, 1);

    second = Queue();
    assert_empty(timer);
    assert_int_equal(deaths, 0);
    timer = {};
    assert_empty(timer);
    assert_int_equal(deaths, 1);
}
/* NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move) */

TEST(a_callback_can_destroy_its_queue)
{
    int later_calls = 0;
    std::optional<Queue> queue(std::in_place, TW_CLOCK_MANUAL);
    Timer last(*queue, [&] { queue.reset(); });
    Timer due_too(*queue, [&] { later_calls++; });
    Timer due_later(*queue, [&] { later_calls++; });

    queue->on_slow(0s, [&](const tw_slow_call &) { later_calls++; });
    last.start(1s, 1s);
    due_too.start(1s);
    due_later.start(2s);
    assert_int_equal(queue->advance(1h), 0);
    assert_int_equal(later_calls, 0);
    assert_empty(due_later);
}

TEST(a_capture_can_be_the_last_owner_of_what_holds_the_queue)
{
    struct Service {
        Queue queue{TW_CLOCK_MANUAL};
        Timer timer;
    };
    auto service = std::make_shared<Service>();
    const std::weak_ptr<Service> life = service;
    Queue &queue = service->queue;

    service->timer = Timer(queue, [service] { service->timer = Timer(); });
    service->timer.start(0s);
    service.reset();
    assert_int_equal(queue.run(), 1);
    assert_true(life.expired());
}

TEST(a_queue_lists_its_pending_timers)
{
    Queue queue(TW_CLOCK_MANUAL);
    Timer timers[] = {{queue, [] {}}, {queue, [] {}}, {queue, [] {}}};
    const tw_timer *background = nullptr;
    tw_ns deadlines = 0;

    timers[0].start(1s);
    timers[1].start(1h);
    timers[1].set_background(true);

    const size_t count = queue.each([&](const tw_timer &timer) {
        deadlines += tw_timer_deadline(&timer);
        if (tw_timer_background(&timer))
            background = &timer;
    });

    assert_int_equal(count, 2);
    assert_int_equal(deadlines, TW_SEC(3601));
    assert_ptr_equal(background, timers[1].native_handle());
    assert_true(timers[1].background());
    assert_false(timers[0].background());
}

TEST(a_slow_hook_names_the_callback_follows_a_move_and_can_remove_itself)
{
    std::atomic<int> deaths = 0;
    std::vector<tw_slow_call> reports;
    Queue first;
    Queue queue;
    Timer timer(first, [] { std::this_thread::sleep_for(3ms); });

    first.on_slow(1h, [&](const tw_slow_call &) { fail(); });
    timer.start(0s);
    first.run();
    first.on_slow(2ms, [&, token = Token(&deaths)](const tw_slow_call &call) {
        queue.on_slow(nullptr);
        require(*token == 0);
        reports.push_back(call);
    });
    queue = std::move(first);
    for (int call = 0; call < 2; call++) {
        timer.start(0s);
        assert_int_equal(queue.run(), 1);
    }
    assert_int_equal(deaths, 1);
    assert_int_equal(reports.size(), 1);
    assert_ptr_equal(reports[0].data, timer.native_handle()->data);
    assert_at_least(reports[0].took, TW_MS(2));
}

TEST(count_within_takes_a_duration)
{
    Queue queue(TW_CLOCK_MANUAL);
    Timer timer(queue, [] {});

    timer.start(1s);
    queue.advance(1s);
    timer.start(1s);
    queue.jump(1s + 50ms);
    queue.run();
    assert_int_equal(tickwheel::count_within(queue.stats(), 10ms), 1);
    assert_int_equal(tickwheel::count_within(queue.stats(), 0.1s), 2);
}
