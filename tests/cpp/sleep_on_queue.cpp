/* Coroutines that sleep on a Queue. This program is linked without libtickwheel-uv. */
#include <cstdlib>
#include <new>

#include "task.hpp"

static std::atomic<int> allocations;

/* They are not inlined, or GCC would see free() given what `new` returned, and warn. */
[[gnu::noinline]] void *operator new(size_t size)
{
    allocations++;
    return std::malloc(size);
}

[[gnu::noinline]] void operator delete(void *memory) noexcept
{
    std::free(memory);
}

[[gnu::noinline]] void operator delete(void *memory, size_t /* size */) noexcept
{
    std::free(memory);
}

/* Sleeps for a second at a time, until a sleep fails. */
static Task beat(Queue &queue, int &beats, int &result, std::stop_token stop = {})
{
    int answer = 0;

    while ((answer = co_await sleep_for(queue, 1s, stop)) == 0)
        beats++;
    result = answer;
}

TEST(a_sleeper_is_resumed_at_its_time_and_not_before)
{
    Queue queue(TW_CLOCK_MANUAL);
    Outcome after;
    Outcome at;

    queue.advance(1s);
    await_once(sleep_for(queue, 2s), after);
    await_once(sleep_until(queue, TimePoint(3s)), at);
    queue.advance(2s - 1ns);
    assert_int_equal(after.resumptions + at.resumptions, 0);
    queue.advance(1ns);
    assert_resumed_once(after, 0);
    assert_resumed_once(at, 0);
    assert_throws(std::invalid_argument, "clock",
                  sleep_until(queue, std::chrono::steady_clock::now()));
}

TEST(a_sleep_allocates_nothing)
{
    Queue queue(TW_CLOCK_MANUAL);
    std::stop_source source;
    int beats = 0;
    int result = 0;
    const int before_frame = allocations;

    beat(queue, beats, result, source.get_token());
    assert_int_equal(allocations, before_frame + 1);
    queue.advance(1000s);
    source.request_stop();
    queue.run();
    assert_int_equal(beats, 1000);
    assert_int_equal(result, -ECANCELED);
    assert_int_equal(allocations, before_frame + 1);
}

TEST(a_stop_resumes_each_sleeper_once_and_not_inside_the_request)
{
    Queue queue(TW_CLOCK_MANUAL);
    std::stop_source source;
    Outcome ended;
    Outcome stopped;
    Outcome refused;

    await_once(sleep_for(queue, 0s, source.get_token()), ended);
    await_once(sleep_for(queue, never, source.get_token()), stopped);
    assert_int_equal(queue.run(), 1);
    source.request_stop();
    await_once(sleep_for(queue, 1s, source.get_token()), refused);
    assert_resumed_once(refused, -ECANCELED);
    assert_int_equal(stopped.resumptions, 0);
    assert_int_equal(queue.run(), 1);
    assert_resumed_once(ended, 0);
    assert_resumed_once(stopped, -ECANCELED);
    assert_int_equal(queue.count(), 0);
}

static Task sleep_twice(Queue &queue, Outcome &first, Outcome &second)
{
    first.result = co_await sleep_for(queue, 1s);
    first.resumptions++;
    second.result = co_await sleep_for(queue, 1s);
    second.resumptions++;
}

TEST(clear_resumes_each_sleeper_and_spares_the_sleeps_that_follow)
{
    Queue queue(TW_CLOCK_MANUAL);
    Outcome first[2];
    Outcome second[2];

    sleep_twice(queue, first[0], second[0]);
    sleep_twice(queue, first[1], second[1]);
    queue.clear();
    assert_resumed_once(first[0], -ECANCELED);
    assert_resumed_once(first[1], -ECANCELED);
    assert_int_equal(queue.count(), 2);
    queue.advance(1s);
    assert_resumed_once(second[0], 0);
    assert_resumed_once(second[1], 0);
}

TEST(a_queue_that_ends_resumes_its_sleepers_and_refuses_more)
{
    Outcome first[2];
    Outcome second[2];

    {
        Queue queue(TW_CLOCK_MANUAL);

        sleep_twice(queue, first[0], second[0]);
        queue = Queue(TW_CLOCK_MANUAL);
        assert_resumed_once(second[0], -ESHUTDOWN);
        sleep_twice(queue, first[1], second[1]);
    }
    assert_resumed_once(first[0], -ESHUTDOWN);
    assert_resumed_once(first[1], -ESHUTDOWN);
    assert_resumed_once(second[1], -ESHUTDOWN);
}

static Task sleep_and_destroy(std::optional<Queue> &queue)
{
    std::ignore = co_await sleep_for(*queue, 1s);
    queue.reset();
}

TEST(a_sleeper_can_destroy_the_queue_in_a_pass_or_in_clear)
{
    for (const bool by_clear : {false, true}) {
        std::optional<Queue> queue(std::in_place, TW_CLOCK_MANUAL);
        Outcome other;

        sleep_and_destroy(queue);
        await_once(sleep_for(*queue, 1s), other);
        if (by_clear)
            queue->clear();
        else
            queue->advance(1h);
        assert_resumed_once(other, -ESHUTDOWN);
    }
}

TEST(destroying_a_sleeper_cancels_its_sleep)
{
    Queue queue(TW_CLOCK_MANUAL);
    std::stop_source source;
    Outcome outcome;

    await_once(sleep_for(queue, 1s, source.get_token()), outcome).coroutine.destroy();
    source.request_stop();
    assert_int_equal(queue.count(), 0);
    queue.clear();
    assert_int_equal(outcome.resumptions, 0);
}

TEST(a_thread_that_takes_the_queue_over_can_stop_its_sleepers)
{
    Queue queue(TW_CLOCK_MANUAL);
    std::stop_source source;
    Outcome outcome;

    await_once(sleep_for(queue, 1h, source.get_token()), outcome);
    std::thread([&] {
        queue.run();
        source.request_stop();
        queue.run();
    }).join();
    assert_resumed_once(outcome, -ECANCELED);
}

/* The flag orders nothing, so ThreadSanitizer sees a race unless the queue orders the two. */
TEST(a_stop_just_before_a_thread_takes_the_queue_over_is_no_race)
{
    Queue queue(TW_CLOCK_MANUAL);
    std::stop_source source;
    std::atomic<bool> stopped = false;
    Outcome outcome;

    await_once(sleep_for(queue, 1h, source.get_token()), outcome);

    std::thread owner([&stopped, moved = std::move(queue)]() mutable {
        while (!stopped.load(std::memory_order_relaxed))
            std::this_thread::yield();
        moved.run();
    });

    source.request_stop();
    stopped.store(true, std::memory_order_relaxed);
    owner.join();
    assert_resumed_once(outcome, -ECANCELED);
}

TEST(a_stop_from_another_thread_aborts_and_says_why)
{
    assert_aborts("stopped from another thread", [] {
        std::atomic<bool> asleep = false;
        const std::jthread owner([&](std::stop_token stop) {
            Queue queue;
            Outcome outcome;

            await_once(sleep_for(queue, 1h, std::move(stop)), outcome);

            const std::chrono::milliseconds timeout(queue.timeout_ms());

            asleep = true;
            std::this_thread::sleep_for(timeout);
        });

        wait_for(asleep);
    });
}

TEST(a_callback_can_stop_a_sleeper_whichever_thread_c_runs_the_queue_on)
{
    Queue queue(TW_CLOCK_MANUAL);
    std::stop_source source;
    Timer stopper(queue, [&] { source.request_stop(); });
    Outcome outcome;

    await_once(sleep_for(queue, 1h, source.get_token()), outcome);
    stopper.start(1s);
    std::thread(tw_queue_advance, queue.native_handle(), TW_SEC(2)).join();
    assert_resumed_once(outcome, -ECANCELED);
}
