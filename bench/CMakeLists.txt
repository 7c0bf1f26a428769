if(NOT TARGET tickwheel-cli OR NOT TICKWHEEL_TIMERFD)
  message(STATUS "Skipping the benchmark: it needs the program, and Linux's own back end")
  return()
endif()

add_subdirectory(idle)

if(CMAKE_CROSSCOMPILING)
  message(STATUS "Skipping the benchmark: cross-compiling")
  return()
endif()

pkg_check_modules(LIBEVENT_CORE QUIET libevent_core libevent_pthreads)
find_path(LIBEV_INCLUDE_DIR ev.h)
find_library(LIBEV_LIBRARY ev)
if(NOT LIBUV_FOUND OR NOT LIBEVENT_CORE_FOUND OR NOT LIBEV_INCLUDE_DIR OR NOT LIBEV_LIBRARY)
  message(STATUS "Skipping the benchmark: it needs libuv, libevent and libev")
  return()
endif()

add_executable(tickwheel-bench
  clear.c clock.c job.c loopback.c main.c options.c plan.c process.c report.c single.c targets.c
  deadlines/deadlines.c deadlines/libevent.c deadlines/manager.c
  server/adapter_timers.c server/client.c server/scenarios.c server/server.c server/uv_timers.c
  subjects/floor.c subjects/hashed.c subjects/libev.c subjects/libevent.c subjects/libuv.c
  subjects/queue.c subjects/wheel.c
  threads/flood.c threads/idle.c threads/load.c threads/manager.c threads/plain_libuv.c)
tickwheel_warnings(tickwheel-bench)
target_include_directories(tickwheel-bench PRIVATE . ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(tickwheel-bench SYSTEM PRIVATE
  ${LIBEVENT_CORE_INCLUDE_DIRS} ${LIBEV_INCLUDE_DIR})

# libev exports its own imitation of libevent's functions, so libevent has to come first.
# CMake would put an imported target after the plain path.
target_link_libraries(tickwheel-bench PRIVATE
  cli_common tickwheel-uv ${LIBEVENT_CORE_LINK_LIBRARIES} ${LIBEV_LIBRARY} ${CMAKE_DL_LIBS})

find_path(ASIO_INCLUDE_DIR asio.hpp)
if(ASIO_INCLUDE_DIR AND CMAKE_CXX_COMPILER)
  target_sources(tickwheel-bench PRIVATE subjects/asio.cpp)
  target_compile_features(tickwheel-bench PRIVATE cxx_std_17)
  target_include_directories(tickwheel-bench SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
  target_compile_definitions(tickwheel-bench PRIVATE BENCH_HAS_ASIO)
endif()

# This checks that every subject fires each timer on its tick. It looks at no figure.
add_test(NAME bench.tiny COMMAND tickwheel-bench
  --sizes 100 --load-size 1000 --starters 2 --workers 2 --in-flight 50 --rounds 1 --shorten 100)
set_tests_properties(bench.tiny PROPERTIES TIMEOUT 120)

find_program(PYTHON3 python3)
if(PYTHON3)
  add_test(NAME bench.tables
           COMMAND ${PYTHON3} -B ${CMAKE_CURRENT_SOURCE_DIR}/tables/update.py --check)
  set_tests_properties(bench.tables PROPERTIES TIMEOUT 60)
endif()
