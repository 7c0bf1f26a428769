cmake_minimum_required(VERSION 3.21)
project(tickwheel VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Timers for servers that hold from ten to ten million of them")

option(BUILD_SHARED_LIBS "Build shared libraries, not static ones" ON)
option(TICKWHEEL_STRICT "Make strict compiler warnings errors, outside the tests" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_definitions(_GNU_SOURCE)
include(cmake/warnings.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(LIBUV IMPORTED_TARGET libuv>=1.44)
endif()

add_subdirectory(src)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, the examples and the benchmark" ON)
  if(LIBUV_FOUND)
    add_subdirectory(cli)
  endif()
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(examples)
    add_subdirectory(bench)
  endif()
endif()
