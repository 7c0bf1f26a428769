/* The least coroutine type, and a sleeper that records how it was resumed. */
#ifndef TICKWHEEL_TESTS_CPP_TASK_HPP
#define TICKWHEEL_TESTS_CPP_TASK_HPP

#include <tickwheel/coro.hpp>

#include "support.hpp"

/* It starts at once, and frees its frame when it ends. */
struct Task {
    struct promise_type {
        /* clang-format off */
        /* NOLINTBEGIN(readability-convert-member-functions-to-static): the language calls them */
        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::terminate(); }
        /* NOLINTEND(readability-convert-member-functions-to-static) */
        /* clang-format on */
    };

    std::coroutine_handle<> coroutine;
};

struct Outcome {
    std::atomic<int> resumptions = 0;
    int result = 1;
    std::thread::id thread;
};

template <typename Sleep>
Task await_once(Sleep sleep, Outcome &outcome)
{
    outcome.result = co_await std::move(sleep);
    outcome.thread = std::this_thread::get_id();
    outcome.resumptions++;
}

#define assert_resumed_once(outcome, expected)        \
    do {                                              \
        assert_int_equal((outcome).resumptions, 1);   \
        assert_int_equal((outcome).result, expected); \
    } while (0)

#endif
