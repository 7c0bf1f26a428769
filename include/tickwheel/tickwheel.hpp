/*
 * Timers for C++17: a thin layer over the C calls, in the standard library's own types.
 *
 *     time.hpp          how times go in and come out
 *     queue.hpp         Queue, for the one thread of your own event loop
 *     timer.hpp         Timer, a timer of a Queue
 *     manager.hpp       Manager, for any thread
 *     scoped_timer.hpp  ScopedTimer, a timer of a Manager that is a member of what it calls
 *     coro.hpp          sleeps for C++20 coroutines; this header includes all but that one
 *
 * Link with -ltickwheel. A Manager that is not polled needs -ltickwheel-uv -ltickwheel -luv.
 *
 * A method keeps the contract of the C call of the same name, negative errnos included:
 * Queue::run() is tw_queue_run(). native_handle() leads to the rest of the C API.
 *
 * Objects can be moved, also while timers are pending, and may be static. One that was moved from
 * is empty, and its calls throw std::logic_error unless its class says otherwise.
 *
 * A callback is any callable, move-only ones too. One that is false, as a null pointer or an empty
 * std::function is, throws std::invalid_argument at once. An exception that leaves a callback, a
 * visitor or a hook calls std::terminate(), as with std::thread, because it cannot unwind through
 * C. Under -fno-exceptions, whatever would throw prints its reason and aborts.
 *
 * The names are in an inline namespace, which changes whenever a layout or an inline function's
 * meaning does. So code built on two releases' headers can share a process. Do not forward-declare
 * the classes.
 */
#ifndef TICKWHEEL_TICKWHEEL_HPP
#define TICKWHEEL_TICKWHEEL_HPP

#include <tickwheel/scoped_timer.hpp>
#include <tickwheel/timer.hpp>

#endif
