cmake_minimum_required(VERSION 3.21)
project(tickwheel VERSION 0.4.0 LANGUAGES C
        DESCRIPTION "Timers for servers that hold from ten to ten million of them")

option(TICKWHEEL_INSTALL "Install tickwheel along with this build" ${PROJECT_IS_TOP_LEVEL})
option(TICKWHEEL_BUILD_PROGRAM "Build the tickwheel program" ${PROJECT_IS_TOP_LEVEL})
option(TICKWHEEL_PORTABLE "On Linux, use the back end of the systems that have no timerfd" OFF)
option(TICKWHEEL_STRICT "Make strict compiler warnings errors, outside the tests" OFF)

# These settings hold for a whole build, so a parent project keeps its own.
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_SHARED_LIBS "Build shared libraries, not static ones" ON)
  option(BUILD_TESTING "Build the tests, the examples and the benchmark" ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  if(WIN32)
    # Windows has no run paths: a program finds the DLLs that are beside it.
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  endif()
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
if(TICKWHEEL_PORTABLE)
  add_compile_definitions(TW_PORTABLE)
endif()
if(CMAKE_C_COMPILER_ID STREQUAL MSVC)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:/experimental:c11atomics>) # for <stdatomic.h>
endif()
include(cmake/warnings.cmake)
include(cmake/dependencies.cmake)

# For leaving out what needs Linux, and what needs a queue's descriptor too.
string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME}" Linux TICKWHEEL_LINUX)
set(TICKWHEEL_TIMERFD FALSE)
if(TICKWHEEL_LINUX AND NOT TICKWHEEL_PORTABLE)
  set(TICKWHEEL_TIMERFD TRUE)
endif()

add_subdirectory(src)

# The libraries set their own feature macros. This one is for everything else.
add_compile_definitions(_GNU_SOURCE)

if(TICKWHEEL_BUILD_PROGRAM AND LIBUV_FOUND)
  add_subdirectory(cli)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  include(CheckLanguage)
  check_language(CXX)
  if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
  endif()
  find_package(PkgConfig QUIET)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()

if(TICKWHEEL_INSTALL)
  include(cmake/install.cmake)
  add_subdirectory(docs/man)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
endif()
