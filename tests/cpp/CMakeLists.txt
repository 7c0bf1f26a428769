# Each public header, included twice by a file that holds only the declaration that C demands.
file(GLOB headers RELATIVE ${PROJECT_SOURCE_DIR}/include CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/include/tickwheel/*)
foreach(header IN LISTS headers)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${header}.alone)
  file(CONFIGURE OUTPUT ${source} CONTENT "#include <${header}>\n#include <${header}>\nextern int x;\n")
  list(APPEND cxx_sources ${source})
  if(header MATCHES "\\.h$")
    list(APPEND c_sources ${source})
  endif()
endforeach()

# Tests that a compiler accepts some sources, with the warnings that a strict user might turn on.
function(tickwheel_header_test compiler standard)
  set(test cpp.headers.${compiler}.${standard})
  find_program(path_of_${compiler} ${compiler})
  mark_as_advanced(path_of_${compiler})
  if(path_of_${compiler})
    add_test(NAME ${test} COMMAND ${path_of_${compiler}} -fsyntax-only -std=${standard}
      -I${PROJECT_SOURCE_DIR}/include -Werror -Wall -Wextra -Wpedantic -Wconversion
      -Wsign-conversion -Wshadow -Wcast-qual -Wundef ${ARGN})
  else()
    add_test(NAME ${test} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: ${compiler} is missing")
  endif()
  set_tests_properties(${test} PROPERTIES TIMEOUT 120 SKIP_REGULAR_EXPRESSION "^Skipped: ")
endfunction()

foreach(compiler gcc clang)
  tickwheel_header_test(${compiler} c11 -Wstrict-prototypes -x c ${c_sources})
endforeach()

# A C++ header is slow to compile, so only one compiler takes each of them alone.
set(coro ${CMAKE_CURRENT_BINARY_DIR}/tickwheel/coro.hpp.alone)
tickwheel_header_test(g++ c++17 -Wold-style-cast -x c++ ${cxx_sources})
tickwheel_header_test(clang++ c++17 -Wold-style-cast -x c++ ${c_sources} ${coro})
foreach(compiler g++ clang++)
  tickwheel_header_test(${compiler} c++20 -Wold-style-cast -x c++ ${coro})
endforeach()

if(NOT CMAKE_CXX_COMPILER)
  return()
endif()
if(NOT CMAKE_CXX_STANDARD)
  set(CMAKE_CXX_STANDARD 17)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

add_test(NAME cpp.headers.misuse COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/misuse ${CMAKE_CXX_COMPILER})

# These tests compile three times as fast without -O1. Release builds optimise them.
add_compile_options($<$<CONFIG:Debug>:-O0>)

tickwheel_test(times SOURCES times.cpp LIBRARIES tickwheel::tickwheel)
target_compile_options(test_cpp_times PRIVATE -Wconversion -Wsign-conversion)

# Unoptimised, so that no use of libtickwheel-uv can be dropped before the link would catch it,
# and so that an older release's inline functions could take the place of today's.
tickwheel_test(timer SOURCES older_release.cpp timer.cpp LIBRARIES tickwheel::tickwheel)
tickwheel_test(polled SOURCES polled.cpp LIBRARIES tickwheel::tickwheel)
target_compile_options(test_cpp_timer PRIVATE -O0)
target_compile_options(test_cpp_polled PRIVATE -O0)

tickwheel_test(scoped_model SOURCES scoped_model.cpp LIBRARIES tickwheel::tickwheel)
if(TICKWHEEL_TIMERFD)
  tickwheel_test(wall SOURCES wall.cpp LIBRARIES tickwheel-objects mock_clock)
endif()

if(NOT TARGET tickwheel::uv)
  return()
endif()

tickwheel_test(manager SOURCES manager.cpp LIBRARIES tickwheel::uv tickwheel::libuv)
tickwheel_test(scoped_timer SOURCES scoped_timer.cpp LIBRARIES tickwheel::uv)
if(UNIX)
  tickwheel_test(process SOURCES process.cpp LIBRARIES tickwheel::uv)
endif()

if(NOT cxx_std_20 IN_LIST CMAKE_CXX_COMPILE_FEATURES)
  return()
endif()
if(CMAKE_CXX_STANDARD LESS 20)
  set(CMAKE_CXX_STANDARD 20)
endif()

# With no futex, GCC 12's default semaphore can lose a wake-up, which hangs ~stop_callback().
if(MINGW)
  add_compile_definitions(_GLIBCXX_USE_POSIX_SEMAPHORE=1)
endif()

tickwheel_test(sleep_on_queue SOURCES sleep_on_queue.cpp LIBRARIES tickwheel::tickwheel)
tickwheel_test(sleep_on_manager SOURCES sleep_on_manager.cpp LIBRARIES tickwheel::uv)
tickwheel_test(no_exceptions SOURCES no_exceptions.cpp LIBRARIES tickwheel::uv)
target_compile_options(test_cpp_no_exceptions PRIVATE -fno-exceptions -fno-rtti)
