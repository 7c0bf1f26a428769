# A user's project that carries its own libuv, from the folder LIBUV, and tickwheel beside it.
cmake_minimum_required(VERSION 3.21)
project(parent LANGUAGES C)

set(tickwheel ${CMAKE_CURRENT_SOURCE_DIR}/../../..)

if(CMAKE_SYSTEM_NAME STREQUAL NetBSD)
  add_library(kvm_names SHARED kvm.c)
  add_library(kvm INTERFACE IMPORTED)
  target_link_libraries(kvm INTERFACE kvm_names)
endif()
add_subdirectory(${LIBUV} libuv EXCLUDE_FROM_ALL)
add_subdirectory(${tickwheel} tickwheel)

add_executable(four_timers ${tickwheel}/examples/four_timers.c)
target_link_libraries(four_timers PRIVATE tickwheel::uv)
