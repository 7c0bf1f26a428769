// Carries an exception from a timer's callback, past the C queue, to whoever runs the queue.
#include <cstdio>
#include <exception>

#include <tickwheel/tickwheel.hpp>

using namespace std::chrono_literals;

static void save()
{
    throw std::runtime_error("the disk is full");
}

static void run(tickwheel::Queue &queue, std::exception_ptr &failure)
{
    queue.run();
    if (failure)
        std::rethrow_exception(std::exchange(failure, nullptr));
}

int main()
try {
    tickwheel::Queue queue;
    std::exception_ptr failure;
    tickwheel::Timer saver(queue, [&] {
        try {
            save();
        } catch (...) {
            failure = std::current_exception();
            tw_queue_break(queue.native_handle());
        }
    });
    tickwheel::Timer next(queue, [] { std::puts("the next timer fires in the next pass"); });

    saver.start(0s);
    next.start(0s);
    while (queue.count() > 0) {
        try {
            run(queue, failure);
        } catch (const std::runtime_error &error) {
            std::printf("caught: %s\n", error.what());
        }
    }
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
