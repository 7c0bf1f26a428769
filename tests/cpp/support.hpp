/* What the C++ tests share. */
#ifndef TICKWHEEL_TESTS_CPP_SUPPORT_HPP
#define TICKWHEEL_TESTS_CPP_SUPPORT_HPP

#include <csignal>
#include <cstring>

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <tickwheel/tickwheel.hpp>

/* Last, because cmocka's fail() macro would break the standard headers. */
#include "support/test.h"

using namespace std::chrono_literals;
using tickwheel::Manager, tickwheel::Queue, tickwheel::ScopedTimer, tickwheel::Timer;
using tickwheel::Nanoseconds, tickwheel::never, tickwheel::TimePoint;

#define assert_duration_equal(actual, expected) \
    assert_int_equal((actual).count(), Nanoseconds(expected).count())
#define assert_time_equal(actual, since_epoch) \
    assert_duration_equal((actual).time_since_epoch(), since_epoch)

/* An assertion for a worker or a child process, where cmocka's own would jump to the wrong place.
 */
#define require(condition) ((condition) ? void() : give_up(__FILE__, __LINE__, #condition))

[[noreturn]] inline void give_up(const char *file, int line, const char *condition)
{
    std::fprintf(stderr, "%s:%d: %s is false\n", file, line, condition);
    std::abort();
}

inline void accepted(int result)
{
    require(result == 0);
}

inline tw_id accepted(tickwheel::Scheduled timer)
{
    require(timer.error == 0 && timer.id != 0);
    return timer.id;
}

struct CountDeath {
    void operator()(std::atomic<int> *deaths) const { ++*deaths; }
};

/* A move-only capture that counts its destruction. */
using Token = std::unique_ptr<std::atomic<int>, CountDeath>;

inline tickwheel::TaskOptions on_worker(unsigned worker)
{
    return {worker, TW_MISSED_SKIP, TW_FLAG_ON_WORKER};
}

inline void wait_for(const std::atomic<bool> &flag)
{
    while (!flag)
        std::this_thread::sleep_for(100us);
}

/* Runs `function` in a child, which must abort with `text` on its standard error. */
inline void assert_aborts(const char *text, void (*function)())
{
#ifdef _WIN32
    skip(); /* there is no fork() */
#else
    char message[512] = {};
    int ends[2];
    int status = 0;

    assert_int_equal(pipe(ends), 0);

    const pid_t child = fork();

    if (child == 0) {
        alarm(30);
        dup2(ends[1], STDERR_FILENO);
        function();
        _exit(0);
    }
    close(ends[1]);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(read(ends[0], message, sizeof message - 1) > 0);
    close(ends[0]);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    assert_non_null(std::strstr(message, text));
#endif
}

#ifdef __cpp_exceptions

/* What `function` says when it throws an Exception, or "nothing" if it does not. */
template <typename Exception, typename Function>
std::string thrown(Function function)
{
    try {
        static_cast<void>(function());
    } catch (const Exception &error) {
        return error.what();
    }
    return "nothing";
}

#define assert_throws(Exception, text, ...) \
    assert_non_null(std::strstr(thrown<Exception>([&] { return __VA_ARGS__; }).c_str(), text))

#endif

#endif
