tickwheel(7)

# NAME

tickwheel - timers for servers that hold from ten to ten million of them

# DESCRIPTION

tickwheel keeps timers on a timing wheel, and never calls one early. Deadlines
round up to a tick, which is 1 ms unless you choose another. Each call, type and
C++ class has a page, which is made from its header. These pages list them:

*tw_queue*(3)
	The timers of one thread, in any event loop. Start here.

*tw_manager*(3)
	Timers that any thread starts or cancels. They are called on your own event
	loop, or on worker threads.

*tw_uv*(3)
	A queue inside your own libuv loop.

*tw_wheel*(3)
	The bare timing wheel, for your own ticks or no operating system.

*tw_ns*(3) covers durations, and *tw_stats*(3) counters and lateness. For C++,
see *tickwheel.hpp*(3), and pages such as *tickwheel::ScopedTimer*(3). The
tutorials, the examples and the changelog are in _share/doc/tickwheel_.

# LINKING

The library *tickwheel* needs only libc and its threads. *tw_manager_new*(3),
*tw_manager_attach*(3) and *tw_uv*(3) are in *tickwheel-uv*, which needs libuv
1.44 or later. pkg-config knows both by those names. In CMake they are
*tickwheel::tickwheel* and *tickwheel::uv*, from *find_package(tickwheel)*.

# CONVENTIONS

- A call that fails returns a negative errno value, or NULL for a wheel, and
  changes nothing, unless its page says so. Print it with strerror(-error).
- In an options struct, zero means the default, and a NULL pointer means all the
  defaults. Reserved fields must be zero.
- Times saturate at *TW_NEVER*. A timer due then is pending, and never fires.
- Every function that frees accepts NULL.
- The library prints nothing and sets no signal handler. Its only global state
  tells threads apart, notices a fork, and keeps libuv off closed standard
  streams.
- Its descriptors are closed on exec, and none is 0, 1 or 2.

# LIMITS

Timers belong to one process and end with it. Calendars and time zones are left
to you. No function is async-signal-safe. Only on Linux does a queue or a
manager have a descriptor. _guarantees.md_, beside the tutorials, has the other
limits, what you must do, and what cannot be made safe.

# SEE ALSO

*tickwheel*(1), *timerfd_create*(2), *epoll*(7)
