// A table of sessions under a mutex, each with an idle timeout, and its test on the manual clock.
#include <cstdio>
#include <map>
#include <mutex>

#include <tickwheel/tickwheel.hpp>

using namespace std::chrono_literals;

// Any thread may call its methods.
class Sessions
{
public:
    explicit Sessions(tickwheel::Manager &manager) : manager_(manager) {}

    ~Sessions()
    {
        Table ending; // destroyed after `lock`
        const std::lock_guard lock(mutex_);

        ending.swap(table_);
    }

    // Opens the session if it is new. After a refusal it has no timeout, so close it.
    [[nodiscard]] int on_request(int id)
    {
        const std::lock_guard lock(mutex_);
        Session &session = table_[id];

        if (session.requests++ == 0)
            session.idle = tickwheel::ScopedTimer(manager_, [this, id] { on_idle(id); });
        return session.idle.start(30s);
    }

    void close(int id)
    {
        Table::node_type ending; // destroyed after `lock`
        const std::lock_guard lock(mutex_);

        ending = table_.extract(id);
    }

    bool is_open(int id)
    {
        const std::lock_guard lock(mutex_);

        return table_.count(id) != 0;
    }

private:
    struct Session {
        long requests = 0;
        tickwheel::ScopedTimer idle; // last, so that it ends before what its callback uses
    };

    using Table = std::map<int, Session>;

    void on_idle(int id)
    {
        Table::node_type ending;
        const std::lock_guard lock(mutex_);
        const auto found = table_.find(id);

        // While this waited for the lock, the session may have been closed, or had a request.
        if (found != table_.end() && !found->second.idle.pending())
            ending = table_.extract(found);
    }

    tickwheel::Manager &manager_;
    std::mutex mutex_;
    Table table_;
};

static void expect(bool condition, const char *what)
{
    std::printf("%s: %s\n", condition ? "ok" : "FAILED", what);
}

int main()
try {
    tickwheel::Manager manager = tickwheel::Manager::polled(TW_CLOCK_MANUAL);
    Sessions sessions(manager);

    expect(sessions.on_request(1) == 0 && sessions.on_request(2) == 0, "two sessions open");
    manager.advance(20s);
    expect(sessions.on_request(2) == 0, "one has a request");
    manager.advance(10s);
    expect(!sessions.is_open(1) && sessions.is_open(2), "only the idle one closes");
    sessions.close(2);
    expect(manager.stats().pending == 0, "a closed session leaves no timer");
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
