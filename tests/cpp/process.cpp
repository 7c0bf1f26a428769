/* Static objects, as a process exits and forks. Each case runs in a child, and ends in exit(). */
#include <poll.h>

#include "support.hpp"

template <typename Function>
static bool exits_cleanly(Function function)
{
    std::fflush(nullptr);

    const pid_t child = fork();
    int status = -1;

    if (child == 0) {
        alarm(30);
        function();
        std::exit(0);
    }
    return waitpid(child, &status, 0) == child && status == 0;
}

/* Requires a number of captures to have been destroyed once the statics made after it have been. */
template <int expected>
static std::atomic<int> *deaths_by_exit()
{
    static std::atomic<int> deaths;

    std::atexit([] { require(deaths == expected); });
    return &deaths;
}

TEST(statics_with_pending_timers_end_at_exit_in_either_order)
{
    assert_true(exits_cleanly([] {
        std::atomic<int> *const deaths = deaths_by_exit<3>();
        static Timer outlives_queue;
        static Queue queue;
        static Timer timer(queue, [token = Token(deaths)] {});
        static Manager manager(2);

        outlives_queue = Timer(queue, [token = Token(deaths)] {});
        outlives_queue.start(1h);
        timer.start(1h);
        accepted(manager.schedule(0s, 1ms, [token = Token(deaths)] {}));
    }));
}

TEST(a_callback_of_a_static_queue_can_exit)
{
    assert_true(exits_cleanly([] {
        static Queue queue(TW_CLOCK_MANUAL);
        static Timer timer(queue, [] { std::exit(0); });
        static Timer due_too(queue, std::abort);

        timer.start(1s, 1s);
        due_too.start(1s);
        queue.advance(1s);
        std::abort();
    }));
}

TEST(a_callback_of_a_static_manager_can_exit)
{
    assert_true(exits_cleanly([] {
        static Manager manager(2);
        static std::atomic<bool> scheduled;

        accepted(manager.schedule(0s, 1ms, [] {}));
        accepted(manager.schedule(0s, [] {
            wait_for(scheduled);
            std::exit(0);
        }));
        scheduled = true;
        std::this_thread::sleep_for(1h);
    }));
}

TEST(a_child_is_refused_by_an_inherited_manager_and_exits_past_it)
{
    assert_true(exits_cleanly([] {
        static std::atomic<int> calls;
        static Manager manager(2);
        const tw_id id = accepted(manager.schedule(1h, [] { calls++; }));

        require(exits_cleanly([id] {
            std::atomic<int> deaths = 0;

            require(manager.schedule(0s, [token = Token(&deaths)] {}).error == -ECHILD);
            manager.on_slow(0s, [token = Token(&deaths)](const tw_slow_call &) {});
            require(deaths == 2);
            require(manager.cancel(id) == -ECHILD);
        }));
        require(manager.reset(id, 0s) == 0);
        require(manager.shutdown(TW_SHUTDOWN_JOIN) == 0 && calls == 1);
    }));
}

/* Runs a queue through its descriptor, where it has one, until a timer has fired. */
static void run_until_fired(Queue &queue, const Timer &timer)
{
    pollfd wake{queue.fd(), POLLIN, 0};

    while (timer.pending()) {
        poll(&wake, 1, wake.fd >= 0 ? -1 : queue.timeout_ms());
        queue.run();
    }
}

TEST(a_parents_timer_outlasts_a_child_that_exits_or_reopens_the_queue)
{
    assert_true(exits_cleanly([] {
        static Queue queue;
        static Timer timer(queue, [] {});
        const int fd = queue.fd();

        timer.start(20ms);
        require(exits_cleanly([] {}));
        require(exits_cleanly([fd] {
            require(queue.reopen() == 0 && queue.fd() == fd);
            run_until_fired(queue, timer);
        }));
        run_until_fired(queue, timer);
    }));
}

TEST(a_child_does_not_wait_for_a_scoped_timers_call_in_its_parent)
{
    assert_true(exits_cleanly([] {
        static std::atomic<bool> running;
        static std::atomic<bool> finish;
        static ScopedTimer outlives_manager;
        static Manager manager;
        static ScopedTimer idle(manager, [] {});

        outlives_manager = {manager, [] {
                                running = true;
                                wait_for(finish);
                            }};
        require(outlives_manager.start(0s) == 0);
        wait_for(running);
        require(exits_cleanly([] { require(idle.start(0s) == -ECHILD); }));
        finish = true;
    }));
}
