# Each C test includes an example's source, to try it in ways that its main() does not. The tests
# that compare the examples' output are in examples/CMakeLists.txt.
if(NOT TICKWHEEL_LINUX)
  return()
endif()

tickwheel_test(calendar SOURCES daily_job.c
               LIBRARIES tickwheel-objects tickwheel-uv-objects mock_clock)

add_test(NAME examples.tutorial_server
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tutorial ${CMAKE_CROSSCOMPILING_EMULATOR}
                 $<TARGET_FILE:example_tutorial_server>)
set_tests_properties(examples.tutorial_server PROPERTIES TIMEOUT 60)

tickwheel_test(stalled_epoll SOURCES idle_epoll.c LIBRARIES tickwheel)
tickwheel_test(stalled_libuv SOURCES idle_libuv.c LIBRARIES tickwheel-uv)

# These loops need the queue's descriptor.
set(loops glib io_uring libevent)
set(modules glib-2.0 liburing libevent_core)
foreach(loop module IN ZIP_LISTS loops modules)
  pkg_check_modules(${loop} QUIET IMPORTED_TARGET ${module})
  if(TICKWHEEL_TIMERFD AND ${loop}_FOUND)
    tickwheel_test(stalled_${loop} SOURCES idle_${loop}.c LIBRARIES tickwheel PkgConfig::${loop})
  endif()
endforeach()
