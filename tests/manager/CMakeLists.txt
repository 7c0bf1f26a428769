add_library(manager_harness STATIC harness.c host.c)
target_include_directories(manager_harness PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(manager_harness PUBLIC test_support tickwheel::libuv)

# Makes the tests "manager.<name>" and "manager.<name>_attached" from one program, which is linked
# with the libraries that follow `source`.
function(test_both_drivers name source)
  tickwheel_test(${name} SOURCES ${source} LIBRARIES manager_harness ${ARGN})
  add_test(NAME manager.${name}_attached COMMAND test_manager_${name} attached)
  set_tests_properties(manager.${name}_attached PROPERTIES TIMEOUT 120)
endfunction()

foreach(topic workers schedule batch cancel reset manual modes shutdown loop races volume
              order each slow model stress releases)
  test_both_drivers(${topic} ${topic}.c tickwheel-uv)
endforeach()

# In this build a few timers take the paths that otherwise need thousands, and threads share shards.
add_library(manager_low_thresholds STATIC ${PROJECT_SOURCE_DIR}/src/tickwheel-uv.c)
tickwheel_warnings(manager_low_thresholds)
target_compile_definitions(manager_low_thresholds PRIVATE TW__LOW_THRESHOLDS)
target_compile_options(manager_low_thresholds PRIVATE -UNDEBUG)
target_link_libraries(manager_low_thresholds PUBLIC
  tickwheel-low-thresholds tickwheel::libuv Threads::Threads ${TICKWHEEL_LIBATOMIC})

foreach(topic order model stress)
  test_both_drivers(${topic}_low_thresholds ${topic}.c manager_low_thresholds)
endforeach()

add_library(manager_static STATIC
  ${PROJECT_SOURCE_DIR}/src/tickwheel.c ${PROJECT_SOURCE_DIR}/src/tickwheel-uv.c)
target_link_libraries(manager_static PUBLIC manager_harness)
test_both_drivers(locks locks.c manager_static)
target_include_directories(test_manager_locks PRIVATE ${PROJECT_SOURCE_DIR}/src)

tickwheel_test(attach SOURCES attach.c LIBRARIES manager_harness tickwheel-uv)

if(TICKWHEEL_LINUX)
  test_both_drivers(linux linux.c tickwheel-uv)
  tickwheel_test(freeing SOURCES freeing.c
                 LIBRARIES manager_harness tickwheel-objects tickwheel-uv-objects)
  target_link_options(test_manager_freeing PRIVATE LINKER:--wrap=uv_mutex_unlock)
endif()

# Only a timerfd follows the mock clock.
set(on_mock_clock tickwheel-objects tickwheel-uv-objects mock_clock)
if(TICKWHEEL_TIMERFD)
  test_both_drivers(wall wall.c ${on_mock_clock})
  test_both_drivers(odd_clocks odd_clocks.c ${on_mock_clock})
  target_include_directories(test_manager_odd_clocks PRIVATE ${PROJECT_SOURCE_DIR}/src)
  test_both_drivers(crosstalk crosstalk.c ${on_mock_clock})
endif()

# These need crowds, and their threads take turns, so ThreadSanitizer would be slow for nothing.
if(TICKWHEEL_TIMERFD AND NOT CMAKE_C_FLAGS MATCHES "sanitize=thread")
  test_both_drivers(busy busy.c ${on_mock_clock})
  test_both_drivers(memory memory.c ${on_mock_clock})
  target_link_options(test_manager_memory PRIVATE LINKER:--wrap=mmap,--wrap=munmap)
endif()
