add_library(uv_guests STATIC guests.c neighbours.c)
target_link_libraries(uv_guests PUBLIC test_support tickwheel::uv)

tickwheel_test(adapter SOURCES attach.c liveness.c passes.c LIBRARIES uv_guests)
tickwheel_test(teardown SOURCES teardown.c LIBRARIES uv_guests)

if(TICKWHEEL_LINUX)
  tickwheel_test(mocked SOURCES mocked.c guests.c neighbours.c
    LIBRARIES tickwheel-objects tickwheel-uv-objects mock_clock)
endif()
