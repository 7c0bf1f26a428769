# A project that makes its libuv's target only after tickwheel has had to choose one.
cmake_minimum_required(VERSION 3.21)
project(user LANGUAGES C)

add_subdirectory(${TICKWHEEL} tickwheel)
add_library(uv_a INTERFACE)
