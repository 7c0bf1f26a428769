// The threads of a pool start and cancel deadlines, which fire on an Asio io_context. The manager
// has no thread of its own, and the program does not link libuv.
#include <cstdio>

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <tickwheel/tickwheel.hpp>

using namespace std::chrono_literals;

static int checked(int result)
{
    if (result < 0)
        throw std::system_error(-result, std::generic_category());
    return result;
}

// Runs a polled manager in an io_context, which it keeps running until a shutdown has ended.
// Destroy it before the manager, and once the io_context runs no more.
class Driver
{
public:
    Driver(asio::io_context &io, tickwheel::Manager &manager)
        : manager_(manager), descriptor_(io, checked(manager.fd()))
    {
        wait();
    }

    Driver(Driver &&) = delete;

    // The manager owns the descriptor. Without this, Asio would close it too.
    ~Driver() { descriptor_.release(); }

private:
    void wait()
    {
        descriptor_.async_wait(asio::posix::descriptor_base::wait_read,
                               [this](std::error_code error) {
                                   if (error)
                                       throw std::system_error(error);
                                   if (manager_.run() != -ESHUTDOWN)
                                       wait();
                               });
    }

    tickwheel::Manager &manager_;
    asio::posix::stream_descriptor descriptor_;
};

// Only the loop's thread changes these, so they need no lock.
struct Counts {
    int timed_out = 0;
    int off_the_loop = 0;
};

// Stands in for a thread that serves ten requests, of which the last is never answered.
static void serve(tickwheel::Manager &manager, asio::io_context &io, Counts &counts)
{
    const auto time_out = [&] {
        counts.timed_out++;
        counts.off_the_loop += io.get_executor().running_in_this_thread() ? 0 : 1;
    };

    for (int request = 1; request <= 10; request++) {
        const bool is_answered = request < 10;
        const tickwheel::Scheduled deadline = manager.schedule(is_answered ? 30s : 20ms, time_out);

        if (deadline.error != 0)
            std::printf("request %d has no deadline: error %d\n", request, deadline.error);
        else if (is_answered && manager.cancel(deadline.id) != TW_CANCEL_OK)
            std::printf("request %d was answered too late\n", request);
    }
}

int main()
try {
    asio::io_context io;
    Counts counts;
    tickwheel::Manager manager = tickwheel::Manager::polled();
    Driver driver(io, manager);
    std::thread pool([&] {
        std::thread threads[4];

        for (std::thread &thread : threads)
            thread = std::thread([&] { serve(manager, io, counts); });
        for (std::thread &thread : threads)
            thread.join();
        manager.shutdown(TW_SHUTDOWN_JOIN, 0s); // the loop ends when the last deadline has fired
    });

    io.run();
    pool.join();
    std::printf("%d requests timed out, %d of them off the loop\n", counts.timed_out,
                counts.off_the_loop);
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
