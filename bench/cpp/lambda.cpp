/*
 * A start and cancel in C++. One thread keeps deadlines in flight, and each step replaces the
 * oldest with a lambda that owns a new shared_ptr. The figure is the whole process's CPU per step.
 */
#include <map>
#include <vector>

#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <err.h>
#include <tickwheel/tickwheel.hpp>

extern "C" {
#include "job.h"
#include "process.h"
}

namespace
{

constexpr size_t full_steps = 1'000'000;
constexpr std::chrono::seconds delay(60);

size_t requests_made;
size_t requests_ended; /* each subject destroys all its captures on one thread */

struct Request {
    Request() { requests_made++; }
    Request(Request &&) = delete;
    ~Request() { requests_ended++; }
};

auto on_deadline()
{
    return [request = std::make_shared<Request>()] { errx(EXIT_FAILURE, "a deadline fired"); };
}

class Schedule
{
public:
    using Handle = tw_id;

    void cancel(Handle id) { require(manager_.cancel(id), "cancel"); }

    void start(Handle &id)
    {
        const tickwheel::Scheduled timer = manager_.schedule(delay, on_deadline());

        require(timer.error, "schedule");
        id = timer.id;
    }

private:
    tickwheel::Manager manager_;
};

class Scoped
{
public:
    using Handle = std::optional<tickwheel::ScopedTimer>;

    static void cancel(Handle &timer) { timer.reset(); }
    void start(Handle &timer)
    {
        require(timer.emplace(manager_, on_deadline()).start(delay), "start");
    }

private:
    tickwheel::Manager manager_;
};

/* It is only the list: no thread waits to fire it. */
class Multimap
{
public:
    using Timers = std::multimap<std::chrono::steady_clock::time_point, std::function<void()>>;
    using Handle = Timers::iterator;

    /* The C library leaves out atomic instructions until a process has had a second thread. */
    Multimap()
    {
        std::thread([] {}).join();
    }

    void cancel(Handle timer)
    {
        const std::lock_guard lock(mutex_);

        timers_.erase(timer);
    }

    void start(Handle &timer)
    {
        const std::lock_guard lock(mutex_);

        timer = timers_.emplace(std::chrono::steady_clock::now() + delay, on_deadline());
    }

private:
    std::mutex mutex_;
    Timers timers_;
};

/* Its thread calls each cancelled handler, and destroys it. */
class Asio
{
public:
    using Handle = std::optional<asio::steady_timer>;

    ~Asio()
    {
        keep_running_.reset();
        thread_.join();
    }

    static void cancel(Handle &timer) { timer.reset(); }

    void start(Handle &timer)
    {
        timer.emplace(io_, delay).async_wait([call = on_deadline()](std::error_code error) {
            if (!error)
                call();
        });
    }

private:
    asio::io_context io_;
    asio::executor_work_guard<asio::io_context::executor_type> keep_running_{io_.get_executor()};
    std::thread thread_{[this] { io_.run(); }};
};

template <typename Keeper>
void replace_deadlines(size_t in_flight, size_t steps)
{
    Keeper keeper;
    std::vector<typename Keeper::Handle> handles(in_flight);

    for (auto &handle : handles)
        keeper.start(handle);
    for (size_t done = 0; done < steps; done += in_flight) {
        for (auto &handle : handles) {
            keeper.cancel(handle);
            keeper.start(handle);
        }
    }
    for (auto &handle : handles)
        keeper.cancel(handle);
}

struct Subject {
    void (*run)(size_t in_flight, size_t steps);
};

/* The time runs until the keeper has gone, so that it counts the work left to other threads. */
void measure(const job *job)
{
    const double began = cpu_ns();

    static_cast<const Subject *>(job->subject)->run(job->timers, full_steps / job->shorten);
    report_figure("cpu_ns", (cpu_ns() - began) / static_cast<double>(requests_made));
    if (requests_ended != requests_made)
        errx(EXIT_FAILURE, "the captures were not each destroyed once");
}

template <typename Keeper>
constexpr Subject subject{replace_deadlines<Keeper>};

constexpr named_subject subjects[] = {
    {"schedule", &subject<Schedule>},
    {"scoped-timer", &subject<Scoped>},
    {"multimap", &subject<Multimap>},
    {"asio", &subject<Asio>},
    {},
};

} // namespace

const workload cpp_workloads[] = {{"lambda", measure, subjects}, {}};
