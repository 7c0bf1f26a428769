if(NOT TARGET tickwheel-cli OR NOT TICKWHEEL_TIMERFD OR CMAKE_CROSSCOMPILING)
  message(STATUS "Skipping the benchmark: it needs the program, on Linux's own back end")
  return()
endif()

pkg_check_modules(LIBEVENT_CORE QUIET libevent_core libevent_pthreads)
find_path(LIBEV_INCLUDE_DIR ev.h)
find_library(LIBEV_LIBRARY ev)
find_path(ASIO_INCLUDE_DIR asio.hpp)
find_program(PYTHON3 python3)
if(NOT LIBEVENT_CORE_FOUND OR NOT LIBEV_INCLUDE_DIR OR NOT LIBEV_LIBRARY OR NOT PYTHON3
   OR NOT ASIO_INCLUDE_DIR OR NOT CMAKE_CXX_COMPILER OR NOT BUILD_SHARED_LIBS)
  message(STATUS "Skipping the benchmark: it needs libevent, libev, Asio, C++, Python and shared "
                 "libraries")
  return()
endif()

add_library(tickwheel-bench-objects OBJECT
  clock.c main.c polled.c process.c cpp/lambda.cpp
  patterns/floor.c patterns/libevent.c patterns/manager.c patterns/patterns.c
  server/adapter_timers.c server/client.c server/scenarios.c server/server.c server/uv_timers.c
  single/evict.c single/libev.c single/libevent.c single/libuv.c single/queue.c single/queues.c
  single/wheel.c single/workloads.c
  threads/load.c threads/manager.c threads/plain_libuv.c threads/worker.c)
tickwheel_warnings(tickwheel-bench-objects)
set_target_properties(tickwheel-bench-objects PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_include_directories(tickwheel-bench-objects PRIVATE . ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(tickwheel-bench-objects SYSTEM PRIVATE
  ${LIBEVENT_CORE_INCLUDE_DIRS} ${LIBEV_INCLUDE_DIR} ${ASIO_INCLUDE_DIR})
target_link_libraries(tickwheel-bench-objects PUBLIC tickwheel-uv)

# libev exports its own imitation of libevent's functions, so libevent has to come first.
# CMake would put an imported target after the plain path.
set(peers ${LIBEVENT_CORE_LINK_LIBRARIES} ${LIBEV_LIBRARY})

add_executable(tickwheel-bench)
target_link_libraries(tickwheel-bench PRIVATE tickwheel-bench-objects ${peers} ${CMAKE_DL_LIBS})
add_dependencies(tickwheel-bench tickwheel-cli)

# Another release may have other sonames, so scripts/builds.py links the same objects for it.
file(GENERATE OUTPUT link-inputs.txt
  CONTENT "$<JOIN:$<TARGET_OBJECTS:tickwheel-bench-objects>;${peers},\n>\n")

# The first fails if a timer is lost or called twice. It looks at no figure.
set(run ${PYTHON3} ${CMAKE_CURRENT_SOURCE_DIR}/run)
add_test(NAME bench.smoke COMMAND ${run} --smoke --build ${PROJECT_BINARY_DIR})
add_test(NAME bench.tables COMMAND ${run} --check)
set_tests_properties(bench.smoke bench.tables PROPERTIES TIMEOUT 120)
