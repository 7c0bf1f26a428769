add_library(manager_harness OBJECT harness.c)
target_include_directories(manager_harness PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(manager_harness PUBLIC test_support)

tickwheel_test(polled SOURCES polled.c users_loop.c LIBRARIES manager_harness tickwheel)

if(NOT LIBUV_FOUND)
  return()
endif()

tickwheel_test(attach SOURCES attach.c users_loop.c LIBRARIES manager_harness tickwheel-uv)

add_library(manager_drivers OBJECT drivers.c)
target_link_libraries(manager_drivers PUBLIC manager_harness tickwheel::libuv)

# Takes the arguments of tickwheel_test(). The test "manager.<name>" runs the program on the
# manager's own threads, and "manager.<name>_<driver>" on each of the other drivers in drivers.h.
function(test_each_driver name)
  tickwheel_test(${name} ${ARGN} manager_harness manager_drivers)
  foreach(driver attached polled)
    add_test(NAME manager.${name}_${driver} COMMAND test_manager_${name} ${driver})
    set_tests_properties(manager.${name}_${driver} PROPERTIES TIMEOUT 120)
  endforeach()
endfunction()

test_each_driver(calls
  SOURCES batch.c cancel.c each.c loop.c manual.c modes.c releases.c schedule.c shutdown.c
          slow.c workers.c
  LIBRARIES tickwheel-uv)

# Without a timerfd, the driver `polled` goes by the timeout already.
if(TICKWHEEL_TIMERFD)
  add_test(NAME manager.calls_timeout COMMAND test_manager_calls timeout)
  set_tests_properties(manager.calls_timeout PROPERTIES TIMEOUT 120)
endif()

test_each_driver(races SOURCES freeing.c ledger.c model.c order.c races.c LIBRARIES tickwheel-uv)

# In this build a few timers take the paths that otherwise need thousands, and threads share shards.
add_library(manager_low_thresholds STATIC ${PROJECT_SOURCE_DIR}/src/tickwheel-uv.c)
tickwheel_warnings(manager_low_thresholds)
target_link_libraries(manager_low_thresholds PUBLIC tickwheel-low-thresholds tickwheel::libuv)

test_each_driver(low_thresholds
  SOURCES ids.c invariants.c ledger.c model.c order.c
  LIBRARIES manager_low_thresholds)

# Only a timerfd follows the mock clock.
if(TICKWHEEL_TIMERFD)
  test_each_driver(mocked
    SOURCES clocks.c locks.c
    LIBRARIES tickwheel-objects tickwheel-uv-objects mock_clock)
endif()

# These need crowds, and their threads take turns, so ThreadSanitizer would be slow for nothing.
if(TICKWHEEL_TIMERFD AND NOT CMAKE_C_FLAGS MATCHES "sanitize=thread")
  target_sources(test_manager_mocked PRIVATE busy.c memory.c)
  target_link_options(test_manager_mocked PRIVATE LINKER:--wrap=mmap,--wrap=munmap,--wrap=madvise)
endif()
