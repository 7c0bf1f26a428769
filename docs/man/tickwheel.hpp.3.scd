tickwheel.hpp(3)

# NAME

tickwheel.hpp - timers for C++17, and sleeps for C++20 coroutines

# SYNOPSIS

```
#include <tickwheel/tickwheel.hpp>

tickwheel::Queue queue;
tickwheel::Timer timer(queue, [] { std::puts("tick"); });
timer.start(100ms, 1s);

tickwheel::Manager manager(2);
auto [id, error] = manager.schedule(1.5s, [] { std::puts("once"); });

#include <tickwheel/coro.hpp>

int result = co_await tickwheel::sleep_for(queue, 1s, stop_token);
```

Link with *-ltickwheel*, and for *Manager* with *-ltickwheel-uv -luv* too.

# DESCRIPTION

*Queue*, *Timer* and *Manager* own a *tw_queue*, a *tw_timer* and a
*tw_manager*. They can be moved, also while timers are pending, but not copied.
Each method keeps the contract of the C function of the same name, and
*native_handle*() leads to the rest of the C API.

A callback is any callable, move-only ones too. It is destroyed exactly once.

A queue or a manager is made from a *tw_clock*, from the C options, or from
*QueueOptions* or *ManagerOptions*, whose _tick_ is a duration.

All three may be static. A forked child calls *reopen*() on a queue that it will
use, and gets *-ECHILD* from a manager that it has inherited.

## Times

A duration is any *std::chrono::duration*. Negative and NaN count as 0, one that
is too long as *tickwheel::never*, and a fraction of a nanosecond rounds up.

Times come back as *tickwheel::Nanoseconds*, an unsigned duration whose
arithmetic stops at 0 and at *never*, whichever side another duration is on. So
_deadline_ - *now*() is 0 once the deadline has passed, and *now*() + *never* is
*never*. The time left until *never* is *never* too, but *never* - 1s is only a
very long time. A negative duration compares as less than any *Nanoseconds*.

For a signed difference, assign both times to *std::chrono::nanoseconds* first.
That turns *never* into its *max*(), whereas a cast would give -1 ns. Where a
template needs a true duration type, as *time_point* and *std::format* do, use
*Nanoseconds::duration*.

*start_at*(), *extend_at*(), *schedule_at*() and *sleep_until*() take a time on
their owner's own clock, such as *now*() + 1s, or a *time_point*: one of
*steady_clock* on *TW_CLOCK_MONOTONIC*, and one of *system_clock* on
*TW_CLOCK_WALL*. Any other pairing is refused. The *max*() of a *time_point* is
*never*.

## Timer

The callback takes a *Timer &* or nothing, and returns nothing. Destroying a
timer cancels it. That is safe from its own callback, whose captures then last
until it returns.

A callback may not run or advance its queue. It may destroy the queue, which
ends the pass; with the libuv adapter, call *tw_uv_detach*(3) first.

## Manager

*schedule*(_delay_, _callback_) starts a one-shot timer. The longer form is
*schedule*(_delay_, _period_, _callback_, _options_), where the optional
*TaskOptions* holds a key, a missed-period policy and flags. *schedule_at*() has
the same two forms.

The callback takes a *const tw_event &* or nothing, and returns a mask of
*TW_TASK_DONE* and *TW_TASK_SLOW* or nothing. Only one that takes the event is
called with *-ECANCELED* at shutdown. It is destroyed on its worker after its
last call, or inside *schedule*() if the timer is refused.

*remaining*() returns *tickwheel::never* for a timer that has ended.

*Manager::attach*(_loop_, _options_) makes a manager whose callbacks run on your
own libuv loop. The _options_ may be left out, or be just a *tw_clock*. Make it
and destroy it on that loop's thread, and then let *uv_run*() finish.

The destructor aborts the timers that are left and waits for the workers, so
declare a manager after what its callbacks use. It may run on a worker, as when
a capture is the manager's last owner. There, and on an attached loop, that
thread's remaining callbacks and sleepers end after the *Manager* has gone, so
they must not use it.

## Seeing inside

*each*(_visitor_) lists the pending timers and returns how many. A queue's
visitor takes a *const tw_timer &*, and a manager's a *tw_id* and a
*const tw_task &*.

*on_slow*(_threshold_, _hook_) calls _hook_ with a *const tw_slow_call &* after
each slow callback, and *on_slow*(*nullptr*) removes it. Its _id_ names a
manager's timer, and its _data_ equals the *native_handle*()->_data_ of a
*Timer*. A manager's hook may run on several workers at once.

*count_within*(_stats_, _limit_) counts the calls known to be at most that late.

## Coroutines

*sleep_for*(_owner_, _delay_, _stop_) and *sleep_until*(_owner_, _deadline_,
_stop_) can be awaited by any coroutine type. The _owner_ is a queue or a
manager, and _stop_ an optional *std::stop_token*. A manager also takes
*TaskOptions*. A sleeper is resumed exactly once, with one of these:

*0*
	The time has come.

*-ECANCELED*
	A stop was requested, or *Queue::clear*() was called.

*-ESHUTDOWN*
	The queue is being destroyed, or the manager has shut down. Use it no more.

*-EINVAL*
	The *time_point* is of another clock.

A manager may also refuse, with the errors of *schedule*(). After a refusal, or
a stop that was requested beforehand, the coroutine goes on at once.

On a queue, a sleep allocates nothing. The stop must be requested on the queue's
thread, and the next pass then resumes the sleeper.

On a manager, any thread may sleep and any thread may request the stop. The
sleeper is resumed on its timer's worker, whatever the result. With MinGW's GCC
12, compile all your C++ with *-D\_GLIBCXX_USE_POSIX_SEMAPHORE=1*, or a stop can
hang that worker in the destructor of *std::stop_callback*.

Destroying a suspended coroutine cancels its sleep. That is not safe while a
worker may be resuming it.

# ERRORS

Methods return negative errnos as in C. *schedule*() returns an _id_, or 0 and
an _error_. The constructors of *Queue* and *Manager* throw *std::system_error*,
and that of *Timer* *std::bad_alloc*.

An object that was moved from is empty, as is a timer that is
default-constructed or has outlived its queue. A timer's *cancel*() and
*pending*() still work then, as do a queue's *count*() and *clear*(). Any other
use throws *std::logic_error*.

A *time_point* of another clock makes a timer throw *std::invalid_argument*, and
*schedule_at*() return *-EINVAL*.

An exception that leaves a callback, a visitor or a hook calls
*std::terminate*(), as with *std::thread*. Catch it there.

Under *-fno-exceptions*, what would throw prints its reason and aborts. Give a
constructor or *attach*() a *std::error_code &* after its *QueueOptions* or
*ManagerOptions* to get the error there instead, and an empty object.

# NOTES

GCC 12.2 miscompiles a coroutine that has *co_await* in a condition and no local
variable. Store the result in a variable first.

# EXAMPLE

A heartbeat on a queue, and a job at a time of the wall clock:

```
#include <cstdio>

#include <tickwheel/tickwheel.hpp>

using namespace std::chrono_literals;

int main()
{
    tickwheel::Queue queue(TW_CLOCK_MANUAL);
    int beats = 0;
    tickwheel::Timer heartbeat(queue, [&] { beats++; });

    heartbeat.start(1s, 1s);
    queue.advance(1min);
    std::printf("%d beats\\n", beats);

    tickwheel::Manager manager(TW_CLOCK_WALL);
    const auto expiry = std::chrono::system_clock::now() + 50ms;
    const auto job = [] { std::puts("the token has expired"); };

    if (manager.schedule_at(expiry, job).error != 0)
        return 1;
    return manager.shutdown(TW_SHUTDOWN_JOIN) == 0 ? 0 : 1;
}
```

A coroutine that polls once a second until it is stopped:

```
#include <cstdio>
#include <exception>

#include <tickwheel/coro.hpp>

using namespace std::chrono_literals;

// The least coroutine type. Your own library's will do as well.
struct Task {
    struct promise_type {
        Task get_return_object() { return {}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::terminate(); }
    };
};

Task keep_polling(tickwheel::Queue &queue, std::stop_token stop)
{
    for (;;) {
        const int why = co_await tickwheel::sleep_for(queue, 1s, stop);

        if (why != 0)
            break;
        std::puts("poll");
    }
    std::puts("stopped");
}

int main()
{
    tickwheel::Queue queue(TW_CLOCK_MANUAL);
    std::stop_source source;

    keep_polling(queue, source.get_token());
    queue.advance(3s);
    source.request_stop();
    queue.run();
}
```

# SEE ALSO

*tickwheel*(7), *tw_queue*(3), *tw_manager*(3)
