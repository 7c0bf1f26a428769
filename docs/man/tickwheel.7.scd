tickwheel(7)

# NAME

tickwheel - timers for servers that hold from ten to ten million of them

# DESCRIPTION

tickwheel starts, moves and cancels a timer in constant time, and never calls
one early. Choose the layer that fits your program.

*tw_queue*(3)
	Timers in nanoseconds for one thread, in any event loop. Start here.

*tw_uv*(3)
	A queue inside your own libuv loop.

*tw_manager*(3)
	Timers that any thread may start, called on worker threads.

*tw_wheel*(3)
	The bare timing wheel, with no clock, system call or allocation.

*tw_ns*(3) covers durations, *tw_stats*(3) counters and lateness, and
*tickwheel.hpp*(3) the C++ types.

# LINKING

The wheel and the queue are in the library *tickwheel*, which needs only libc.
The adapter and the manager are in *tickwheel-uv*, which needs libuv 1.44 or
later. pkg-config knows both by those names:

```
cc server.c $(pkg-config --cflags --libs tickwheel)
```

In CMake:

```
find_package(tickwheel 0.1 REQUIRED)
target_link_libraries(server PRIVATE tickwheel::tickwheel)
```

The target for the second library is *tickwheel::uv*.

# CONVENTIONS

- A call that fails returns a negative errno value, or NULL for a wheel, and
  changes nothing. But a cancel or a shutdown takes effect even if waiting for
  it fails.
- In an options struct, zero means the default, and a NULL pointer means all the
  defaults. Reserved fields must be zero.
- Times saturate at *TW_NEVER*. A timer due then is pending, and never fires.
- Every function that frees accepts NULL.
- The library prints nothing, has no global state and sets no signal handler.

# LIMITS

The wheel is portable C11. The other layers need Linux.

Timers belong to one process and end with it. There is no calendar and no wall
clock.

Make queues and managers after *fork*(2), not before: a child would share its
parent's timer descriptor, and have no workers. No function is
async-signal-safe.

# SEE ALSO

*tickwheel*(1), *timerfd_create*(2), *epoll*(7)
