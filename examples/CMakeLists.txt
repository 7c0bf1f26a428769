if(NOT CMAKE_CXX_STANDARD)
  set(CMAKE_CXX_STANDARD 17)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

pkg_check_modules(LIBEVENT QUIET IMPORTED_TARGET libevent_core)
pkg_check_modules(LIBEVENT_PTHREADS QUIET IMPORTED_TARGET libevent_core libevent_pthreads)
pkg_check_modules(GLIB QUIET IMPORTED_TARGET glib-2.0)
pkg_check_modules(LIBURING QUIET IMPORTED_TARGET liburing)

# Debian's standalone Asio is only headers, with no pkg-config file.
find_path(ASIO_INCLUDE_DIR asio.hpp)
if(ASIO_INCLUDE_DIR)
  add_library(Asio INTERFACE IMPORTED)
  target_include_directories(Asio INTERFACE ${ASIO_INCLUDE_DIR})
  target_link_libraries(Asio INTERFACE Threads::Threads)
endif()

# tickwheel_example(<name> [SOURCE <file>] [LIBRARY <target>] [EXPECTED <name>] [ANY_ORDER]
#                   [NEEDS_FD | NEEDS_LINUX] [NO_TEST])
#
# Makes <name>.c into the program "<name>" and the test "examples.<name>", which compares its
# output with expected/<name>.txt. If it cannot be built here, the test is skipped and says why.
# NO_TEST is for a program that never ends by itself.
function(tickwheel_example name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ANY_ORDER;NEEDS_FD;NEEDS_LINUX;NO_TEST"
                        "SOURCE;LIBRARY;EXPECTED" "")
  if(NOT arg_SOURCE)
    set(arg_SOURCE ${name}.c)
  endif()
  if(NOT arg_EXPECTED)
    set(arg_EXPECTED ${name})
  endif()

  set(test examples.${name})
  set(missing "")
  if(arg_NEEDS_FD AND NOT TICKWHEEL_TIMERFD)
    set(missing "a descriptor, which is Linux's timerfd")
  elseif(arg_NEEDS_LINUX AND NOT TICKWHEEL_LINUX)
    set(missing Linux)
  elseif(arg_LIBRARY AND NOT TARGET ${arg_LIBRARY})
    set(missing ${arg_LIBRARY})
  elseif(arg_SOURCE MATCHES "\\.cpp$" AND NOT CMAKE_CXX_COMPILER)
    set(missing "a C++ compiler")
  endif()

  if(missing)
    message(STATUS "Leaving out the example ${name}: it needs ${missing}")
    add_test(NAME ${test} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: it needs ${missing}")
  else()
    set(target example_${name})
    add_executable(${target} ${arg_SOURCE})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(${target} PRIVATE tickwheel::tickwheel ${arg_LIBRARY})
    if(WIN32)
      target_link_libraries(${target} PRIVATE ws2_32)
    endif()
    tickwheel_warnings(${target})
    if(arg_NO_TEST)
      return()
    endif()
    add_test(NAME ${test} COMMAND ${CMAKE_COMMAND}
      "-DCOMMAND=${CMAKE_CROSSCOMPILING_EMULATOR};$<TARGET_FILE:${target}>"
      -DEXPECTED=${CMAKE_CURRENT_SOURCE_DIR}/expected/${arg_EXPECTED}.txt
      -DANY_ORDER=${arg_ANY_ORDER}
      -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
  endif()
  set_tests_properties(${test} PROPERTIES TIMEOUT 60 SKIP_REGULAR_EXPRESSION "^Skipped: ")
endfunction()

tickwheel_example(static_wheel)
tickwheel_example(ttl_cache)
tickwheel_example(retry_backoff LIBRARY tickwheel::uv)
tickwheel_example(metrics LIBRARY tickwheel::uv)
tickwheel_example(daily_job NO_TEST LIBRARY tickwheel::uv) # see tests/examples/daily_job.c

tickwheel_example(idle_epoll NEEDS_LINUX EXPECTED idle)
tickwheel_example(idle_libuv EXPECTED idle LIBRARY tickwheel::uv)
tickwheel_example(idle_libevent NEEDS_FD EXPECTED idle LIBRARY PkgConfig::LIBEVENT)
tickwheel_example(idle_glib NEEDS_FD EXPECTED idle LIBRARY PkgConfig::GLIB)
tickwheel_example(idle_io_uring NEEDS_FD EXPECTED idle LIBRARY PkgConfig::LIBURING)

tickwheel_example(pool_epoll NEEDS_FD ANY_ORDER EXPECTED pool LIBRARY Threads::Threads)
tickwheel_example(pool_libevent NEEDS_LINUX ANY_ORDER EXPECTED pool
  LIBRARY PkgConfig::LIBEVENT_PTHREADS)
tickwheel_example(pool_glib NEEDS_LINUX ANY_ORDER EXPECTED pool LIBRARY PkgConfig::GLIB)

tickwheel_example(four_timers ANY_ORDER LIBRARY tickwheel::uv)
tickwheel_example(four_timers_cpp ANY_ORDER LIBRARY tickwheel::uv
  SOURCE four_timers.cpp EXPECTED four_timers)
tickwheel_example(session SOURCE session.cpp)
tickwheel_example(rethrow SOURCE rethrow.cpp)
tickwheel_example(deadlines_asio NEEDS_FD LIBRARY Asio SOURCE deadlines_asio.cpp)
tickwheel_example(request_deadlines ANY_ORDER LIBRARY tickwheel::uv)
tickwheel_example(slow_work ANY_ORDER LIBRARY tickwheel::uv)

# tests/examples/tutorial talks to the server.
tickwheel_example(tutorial_server NO_TEST LIBRARY tickwheel::uv SOURCE tutorial/server.c)
tickwheel_example(tutorial_test LIBRARY tickwheel::uv SOURCE tutorial/test.c)
