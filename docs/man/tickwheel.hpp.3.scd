tickwheel.hpp(3)

# NAME

tickwheel.hpp - timers for C++17

# SYNOPSIS

```
#include <tickwheel/tickwheel.hpp>

tickwheel::Queue queue;
tickwheel::Timer timer(queue, [] { std::puts("tick"); });
timer.start(100ms, 1s);

tickwheel::Manager manager(2);
auto [id, error] = manager.schedule(1.5s, [] { std::puts("once"); });
```

Link with *-ltickwheel*, and for *Manager* with *-ltickwheel-uv -luv* too.

# DESCRIPTION

*Queue*, *Timer* and *Manager* own a *tw_queue*, a *tw_timer* and a
*tw_manager*. They can be moved, also while timers are pending, but not copied.
Each method keeps the contract of the C function of the same name, and
*native_handle*() leads to the rest of the C API.

A duration is any *std::chrono::duration*. Negative and NaN count as 0, one that
is too long as *tickwheel::never*, and a fraction of a nanosecond rounds up.
Times come back as *tickwheel::Nanoseconds*, which is unsigned.

A callback is any callable, move-only ones too. It is destroyed exactly once.

## Timer

The callback takes a *Timer &* or nothing, and returns nothing. Destroying a
timer cancels it. That is safe from its own callback, whose captures then last
until it returns. A callback may not run, advance or destroy its queue.

A timer that is default-constructed, moved from or has outlived its queue is
idle. Only *cancel*() and *pending*() work on it.

## Manager

*schedule*(_delay_, _callback_) starts a one-shot timer. The longer form is
*schedule*(_delay_, _period_, _callback_, _options_), where the optional
*TaskOptions* holds a key, a missed-period policy and flags.

The callback takes a *const tw_event &* or nothing, and returns a mask of
*TW_TASK_DONE* and *TW_TASK_SLOW* or nothing. Only one that takes the event is
called with *-ECANCELED* at shutdown. It is destroyed on its worker after its
last call, or inside *schedule*() if the timer is refused.

*remaining*() returns *tickwheel::never* for a timer that has ended.

The destructor aborts the timers that are left and waits for the workers, so
declare a manager after what its callbacks use, and never destroy it from one.

# ERRORS

Methods return negative errnos as in C. *schedule*() returns an _id_, or 0 and
an _error_. The constructors of *Queue* and *Manager* throw *std::system_error*,
and that of *Timer* *std::bad_alloc*. Using a timer that has no queue throws
*std::logic_error*.

An exception that leaves a callback calls *std::terminate*(), as with
*std::thread*. Catch it in the callback.

# SEE ALSO

*tickwheel*(7), *tw_queue*(3), *tw_manager*(3)
