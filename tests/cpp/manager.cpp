/* Manager: the forms of a callback, who destroys its captures, and who destroys the manager. */
#include <uv.h>

#include "support.hpp"

using tickwheel::ManagerOptions, tickwheel::TaskOptions;

static_assert(!std::is_copy_constructible_v<Manager> &&
              std::is_nothrow_move_constructible_v<Manager>);

TEST(callbacks_need_neither_the_event_nor_a_result)
{
    int calls[4] = {};
    Manager manager(1, TW_CLOCK_MANUAL);

    accepted(manager.schedule(1s, 1s, [&] { calls[0]++; }));
    accepted(manager.schedule(1s, 1s, [&](const tw_event &) { calls[1]++; }));
    accepted(manager.schedule(1s, 1s,
                              [&] { return ++calls[2] == 2 ? TW_TASK_DONE : TW_TASK_CONTINUE; }));
    accepted(manager.schedule(1s, 1s, [&](const auto &) {
        calls[3]++;
        return TW_TASK_DONE | TW_TASK_SLOW;
    }));
    assert_int_equal(manager.advance(5s), 0);
    assert_int_equal(calls[0], 5);
    assert_int_equal(calls[1], 5);
    assert_int_equal(calls[2], 2);
    assert_int_equal(calls[3], 1);
}

TEST(only_a_callback_that_needs_the_event_hears_of_a_shutdown)
{
    int status = 0;
    const auto note = [&](const tw_event &event) { status += event.status; };
    Manager manager;

    accepted(manager.schedule(1h, note));
    accepted(manager.schedule(1h, std::bind(note, std::placeholders::_1)));
    accepted(manager.schedule(1h, std::abort));
    accepted(manager.schedule(1h, std::bind(std::abort)));
    accepted(manager.schedule(1h, [](auto &&...) { std::abort(); }));
    assert_int_equal(manager.shutdown(TW_SHUTDOWN_ABORT), 0);
    assert_int_equal(status, 2 * -ECANCELED);
}

TEST(the_id_reaches_the_timer)
{
    tw_id seen = 0;
    Manager manager(2, TW_CLOCK_MANUAL);
    const auto [id, error] = manager.schedule(1s, [&](const tw_event &event) { seen = event.id; });

    assert_int_equal(error, 0);
    assert_int_equal(manager.reset(id, 5s), 0);
    manager.advance(2s);
    assert_time_equal(manager.now(), 2s);
    assert_duration_equal(manager.remaining(id), 3s);
    assert_int_equal(manager.reset_at(id, TimePoint(3s)), 0);
    assert_int_equal(manager.set_period(id, 5s), 0);
    manager.advance(2s);
    assert_int_equal(seen, id);
    assert_duration_equal(manager.remaining(id), 4s);
    assert_int_equal(manager.cancel_wait(id), TW_CANCEL_OK);
    assert_duration_equal(manager.remaining(id), never);
}

TEST(options_and_times_are_passed_on)
{
    Manager manager({2, 100ms, TW_CLOCK_MANUAL});
    const auto nothing = [] {};

    manager.advance(1s);
    accepted(manager.schedule_at(manager.now() + 1s, 10ms, nothing, {7, TW_MISSED_BURST}));
    accepted(manager.schedule_at(TimePoint(2s), nothing, {{}, TW_MISSED_SKIP, TW_FLAG_BACKGROUND}));
    manager.advance(1s + 199ms);
    assert_int_equal(manager.stats().fired, 11 + 1);
    manager.each([&](tw_id id, const tw_task &) { manager.cancel(id); });
    accepted(manager.schedule(1s, std::abort, {{}, TW_MISSED_SKIP, TW_FLAG_BACKGROUND}));
    assert_int_equal(manager.shutdown(TW_SHUTDOWN_JOIN, 30s), 0);
}

/* The workers on which 16 timers with these options run, as a mask. */
static unsigned workers_for(TaskOptions options)
{
    std::atomic<unsigned> workers = 0;
    Manager manager(4, TW_CLOCK_MANUAL);
    const auto note = [&] { workers |= 1U << manager.worker(); };
    ScopedTimer scoped(manager, note, options);

    accepted(scoped.start(1s));
    for (int i = 1; i < 16; i++)
        accepted(manager.schedule(1s, note, options));
    manager.advance(1s);
    return workers;
}

TEST(timers_with_the_same_key_share_a_worker_even_if_it_is_0)
{
    for (const unsigned key : {0U, 7U})
        assert_int_equal(__builtin_popcount(workers_for({key})), 1);
    assert_int_equal(workers_for({}), 0xf);
    assert_int_equal(workers_for({std::optional<uint64_t>()}), 0xf);
    assert_int_equal(workers_for(on_worker(0)), 1);
    assert_int_equal(workers_for(on_worker(2)), 4);
}

TEST(a_cancel_destroys_the_captures_unless_the_flag_keeps_that_on_the_worker)
{
    int destroyed_on = 1;
    Manager manager(TW_CLOCK_MANUAL);
    const auto schedule_one = [&](unsigned flags) {
        const std::shared_ptr<void> capture(nullptr,
                                            [&](void *) { destroyed_on = manager.worker(); });

        return manager.schedule(1h, [capture] {}, {{}, TW_MISSED_SKIP, flags});
    };

    assert_int_equal(manager.cancel(accepted(schedule_one(0))), TW_CANCEL_OK);
    assert_int_equal(destroyed_on, -ENOENT);
    assert_int_equal(manager.cancel(accepted(schedule_one(TW_FLAG_RELEASE_ON_WORKER))),
                     TW_CANCEL_OK);
    manager.advance(1s);
    assert_int_equal(destroyed_on, 0);
}

TEST(captures_are_destroyed_once_however_the_timer_ends_or_is_refused)
{
    std::atomic<int> deaths = 0;
    Manager manager({2, 1ms, TW_CLOCK_MANUAL, 3});

    accepted(manager.schedule(1s, [token = Token(&deaths)] {}));
    accepted(manager.schedule(1s, 1s, [token = Token(&deaths)] { return TW_TASK_DONE; }));
    accepted(manager.schedule(1s, 1s, [token = Token(&deaths)] {}));

    const tickwheel::Scheduled refused = manager.schedule(0s, [token = Token(&deaths)] {});

    assert_int_equal(refused.error, -EAGAIN);
    assert_int_equal(refused.id, 0);
    assert_int_equal(deaths, 1);
    manager.advance(10s);
    assert_int_equal(deaths, 3);
    assert_int_equal(manager.shutdown(TW_SHUTDOWN_JOIN, 1ms), -ETIMEDOUT);
    manager = Manager();
    assert_int_equal(deaths, 4);
}

TEST(callbacks_can_use_the_manager_while_it_is_destroyed)
{
    int error = 0;

    {
        Manager manager;

        accepted(manager.schedule(
            1h, [&](const tw_event &) { error = manager.schedule(0s, [] {}).error; }));
    }
    assert_int_equal(error, -ESHUTDOWN);
}

/* NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move): that is what is tested */
TEST(timers_follow_a_manager_and_leave_the_old_one_empty)
{
    Manager first(TW_CLOCK_MANUAL);

    accepted(first.schedule(1s, [] {}));

    Manager second(std::move(first));

    assert_null(first.native_handle());
    assert_throws(std::logic_error, "is empty", first.schedule(1s, [] {}));
    assert_throws(std::logic_error, "is empty", first.on_slow(nullptr));
    assert_throws(std::logic_error, "is empty", ScopedTimer(first, [] {}));
    first = std::move(second);
    assert_int_equal(first.advance(1s), 0);
    assert_int_equal(first.stats().fired, 1);
}
/* NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move) */

TEST(a_clock_alone_in_braces_is_no_number_of_workers)
{
    std::error_code error;

#pragma GCC diagnostic push
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wbraced-scalar-init"
#endif
    Manager threaded({TW_CLOCK_MANUAL}, error);
    Manager polled = Manager::polled({TW_CLOCK_MANUAL});
#pragma GCC diagnostic pop

    assert_int_equal(error.value(), 0);
    assert_int_equal(threaded.advance(1s), 0);
    assert_int_equal(polled.advance(1s), 0);
}

TEST(a_bad_option_throws_its_name)
{
    ManagerOptions small_stack;
    ManagerOptions woken;

    small_stack.stack_size = 100;
    woken.wake = [](void *) {};
    assert_throws(std::system_error, "`workers`", Manager(TW_MAX_WORKERS + 1));
    assert_throws(std::system_error, "`workers`", Manager::polled({2}));
    assert_throws(std::system_error, "`workers`", Manager::attach(nullptr, {2, 1ms}));
    assert_throws(std::system_error, "loop is null", Manager::attach(nullptr));
    assert_throws(std::system_error, "`tick`", Manager({1, 1ns}));
    assert_throws(std::system_error, "`stack_size`", Manager(small_stack));
    assert_throws(std::system_error, "`wake`", Manager(woken));
}

TEST(a_callable_that_is_false_throws_at_once)
{
    const std::function<void()> empty;
    const std::function<void(tw_id, const tw_task &)> visitor;
    Manager manager({});

    assert_throws(std::invalid_argument, "empty", manager.schedule(1h, empty));
    assert_throws(std::invalid_argument, "empty", ScopedTimer(manager, empty));
    assert_throws(std::invalid_argument, "empty", manager.each(visitor));
}

TEST(an_exception_from_a_callback_terminates)
{
    assert_aborts("terminated", [] {
        Manager manager = Manager::polled(TW_CLOCK_MANUAL);

        std::set_terminate([] { require(!"terminated"); });
        accepted(manager.schedule(1s, [] { throw std::runtime_error("on purpose"); }));
        thrown<std::exception>([&] { return manager.advance(1s); });
    });
}

TEST(a_capture_can_be_the_last_owner_of_the_manager_and_last_calls_can_still_use_it)
{
    /* They are static because a worker that has freed its manager cannot be joined. */
    static std::atomic<int> stopped;
    static std::atomic<int> deaths;
    static std::atomic<bool> sole_owner;
    ManagerOptions options{2};

    options.on_worker_stop = [](unsigned, uv_loop_t *, void *) { stopped++; };

    auto owner = std::make_shared<Manager>(options);
    const auto set_hook = [manager = owner.get()](const tw_event &) {
        manager->on_slow(0s, [token = Token(&deaths)](const tw_slow_call &) { std::abort(); });
    };

    owner->on_slow(0s, [](const tw_slow_call &) {});
    accepted(owner->schedule(1h, set_hook, on_worker(1)));
    accepted(owner->schedule(
        1h, [token = Token(&deaths)] {}, on_worker(0)));
    accepted(owner->schedule(
        0s, [owner] { wait_for(sole_owner); }, on_worker(0)));
    owner.reset();
    sole_owner = true;
    while (stopped < 2)
        std::this_thread::sleep_for(1ms);
    assert_int_equal(deaths, 2);
}

TEST(the_loop_ends_the_timers_of_an_attached_manager_that_has_gone)
{
    uv_loop_t loop;
    std::atomic<int> deaths = 0;
    int statuses = 0;
    const auto note = [&](const tw_event &event) { statuses += event.status; };

    assert_int_equal(uv_loop_init(&loop), 0);

    std::optional<Manager> manager = Manager::attach(&loop, TW_CLOCK_WALL);
    ScopedTimer cancelled(*manager, note);
    ScopedTimer destroyed(*manager, note);
    ScopedTimer left(*manager, note);

    manager->on_slow(0s, [token = Token(&deaths)](const tw_slow_call &) {});
    accepted(manager->schedule_at(std::chrono::system_clock::now() + 1h, note));
    accepted(cancelled.start(1h) | destroyed.start(1h) | left.start(1h));
    manager.reset();
    assert_int_equal(deaths, 1);
    cancelled.cancel();
    destroyed = {};
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(statuses, 2 * -ECANCELED);
    assert_int_equal(uv_loop_close(&loop), 0);
}

TEST(a_managers_slow_hook_outlives_its_calls_whoever_replaces_it)
{
    std::atomic<int> made = 0;
    std::atomic<int> deaths = 0;
    std::atomic<int> reports = 0;
    Manager manager(2);
    const auto replace = [&] {
        made++;
        manager.on_slow(0s, [&reports, one = 1, token = Token(&deaths)](const tw_slow_call &) {
            std::this_thread::yield();
            reports += one;
        });
    };

    for (int i = 0; i < 200; i++) {
        replace();
        accepted(manager.schedule(0s, replace));
        accepted(manager.schedule(0s, replace));
    }
    assert_int_equal(manager.shutdown(TW_SHUTDOWN_JOIN), 0);
    assert_int_equal(reports, 400);
    assert_int_equal(deaths, made - 1);
    manager.on_slow(nullptr);
    assert_int_equal(deaths, made);
}

TEST(a_manager_shows_a_stuck_callback_and_then_reports_it_as_slow)
{
    std::atomic<bool> stuck = false;
    std::atomic<bool> freed = false;
    tw_slow_call slow{};
    Manager manager;

    assert_true(manager.running().empty());
    manager.on_slow(2ms, [&](const tw_slow_call &call) { slow = call; });

    const tw_id id = accepted(manager.schedule(0s, [&] {
        stuck = true;
        wait_for(freed);
    }));

    wait_for(stuck);
    std::this_thread::sleep_for(3ms);

    const std::vector<tw_slow_call> running = manager.running();

    freed = true;
    assert_int_equal(manager.shutdown(TW_SHUTDOWN_JOIN), 0);
    assert_int_equal(running.size(), 1);
    assert_int_equal(running[0].id, id);
    assert_int_equal(slow.id, id);
    assert_at_least(slow.took, TW_MS(2));
}
