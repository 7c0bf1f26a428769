/*
 * Owning C++17 types for the queue and the manager. Each method keeps the contract of the C call
 * of the same name, negative errnos included; a constructor that fails throws std::system_error.
 * Under -fno-exceptions, whatever would throw aborts instead.
 *
 * An exception that leaves a callback calls std::terminate(), as one that leaves a std::thread
 * does: it cannot unwind through C, and a worker or a libuv loop has no caller to give it to.
 *
 * Queue and Timer need only libtickwheel. Manager needs libtickwheel-uv.
 * Coroutines need C++20, and are in <tickwheel/coro.hpp>.
 */
#ifndef TICKWHEEL_TICKWHEEL_HPP
#define TICKWHEEL_TICKWHEEL_HPP

#include <tickwheel/manager.hpp>
#include <tickwheel/queue.hpp>
#include <tickwheel/timer.hpp>

#endif
