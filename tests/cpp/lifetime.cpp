/* Moving and destroying timers and queues, at every awkward moment. */
#include <optional>
#include <vector>

#include "support.hpp"

using tickwheel::Queue;
using tickwheel::Timer;

static_assert(!std::is_copy_constructible_v<Queue> && !std::is_copy_constructible_v<Timer>);
static_assert(std::is_nothrow_move_constructible_v<Queue> &&
              std::is_nothrow_move_constructible_v<Timer>);

static void destroying_a_timer_cancels_it_and_destroys_its_captures(void **state)
{
    Queue queue(TW_CLOCK_MANUAL);
    std::atomic<int> deaths = 0;

    {
        Timer timer(queue, [token = Token(&deaths)] {});

        timer.start(1s);
        queue.advance(1s);
        timer.start(1s);
        assert_int_equal(deaths, 0);
    }
    assert_int_equal(deaths, 1);
    assert_int_equal(queue.count(), 0);
}

static void a_callback_that_destroys_its_timer_keeps_its_captures_until_it_returns(void **state)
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

static void a_callback_can_destroy_a_timer_that_is_due_with_it(void **state)
{
    Queue queue(TW_CLOCK_MANUAL);
    auto second = std::make_unique<Timer>(queue, [] {});
    Timer first(queue, [&] { second.reset(); });

    first.start(1s);
    second->start(1s);
    queue.advance(1s);
    assert_int_equal(queue.stats().fired, 1);
}

static void a_callback_can_replace_its_timer(void **state)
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

static void a_timer_can_be_owned_by_its_own_captures(void **state)
{
    Queue queue(TW_CLOCK_MANUAL);
    std::atomic<int> deaths = 0;
    auto timer = std::make_shared<Timer>();

    *timer = Timer(queue, [timer, token = Token(&deaths)] { *timer = Timer(); });
    timer->start(1s, 1s);
    timer.reset();
    assert_int_equal(deaths, 0);
    queue.advance(1h);
    assert_int_equal(deaths, 1);
}

static void pending_timers_survive_moves_and_callbacks_get_the_new_owner(void **state)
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

static void a_callback_can_move_its_timer(void **state)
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

static void assigning_to_a_timer_ends_the_one_that_it_held(void **state)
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

static void timers_follow_their_queue_when_it_moves(void **state)
{
    auto first = std::make_unique<Queue>(TW_CLOCK_MANUAL);
    Timer timer(*first, [] {});

    timer.start(1s);

    Queue second(std::move(*first));

    first.reset();
    timer.extend(2s);
    second.advance(2s);
    assert_int_equal(second.stats().fired, 1);
}

static void assert_inert(Timer &timer)
{
    assert_false(timer.pending());
    assert_false(timer.cancel());
    assert_true(throws<std::logic_error>([&] { timer.start(1s); }));
    assert_true(throws<std::logic_error>([&] { timer.extend(1s); }));
    assert_true(throws<std::logic_error>([&] { timer.remaining(); }));
}

static void a_timer_can_outlive_its_queue(void **state)
{
    std::atomic<int> deaths = 0;
    auto queue = std::make_unique<Queue>(TW_CLOCK_MANUAL);
    auto timer = std::make_unique<Timer>(*queue, [token = Token(&deaths)] {});

    timer->start(1s, 1s);
    queue.reset();
    assert_inert(*timer);
    assert_int_equal(deaths, 0);
    timer.reset();
    assert_int_equal(deaths, 1);
}

static void assigning_to_a_queue_ends_the_one_that_it_held(void **state)
{
    Queue queue(TW_CLOCK_MANUAL);
    Timer timer(queue, [] {});

    timer.start(1s);
    queue = Queue(TW_CLOCK_MANUAL);
    assert_inert(timer);
}

static void an_empty_timer_is_inert(void **state)
{
    Timer timer;

    assert_inert(timer);
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(destroying_a_timer_cancels_it_and_destroys_its_captures),
        cmocka_unit_test(a_callback_that_destroys_its_timer_keeps_its_captures_until_it_returns),
        cmocka_unit_test(a_callback_can_destroy_a_timer_that_is_due_with_it),
        cmocka_unit_test(a_callback_can_replace_its_timer),
        cmocka_unit_test(a_timer_can_be_owned_by_its_own_captures),
        cmocka_unit_test(pending_timers_survive_moves_and_callbacks_get_the_new_owner),
        cmocka_unit_test(a_callback_can_move_its_timer),
        cmocka_unit_test(assigning_to_a_timer_ends_the_one_that_it_held),
        cmocka_unit_test(timers_follow_their_queue_when_it_moves),
        cmocka_unit_test(a_timer_can_outlive_its_queue),
        cmocka_unit_test(assigning_to_a_queue_ends_the_one_that_it_held),
        cmocka_unit_test(an_empty_timer_is_inert),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
