foreach(name attach liveness orders passes teardown)
  tickwheel_test(${name} SOURCES ${name}.c fixture.c LIBRARIES tickwheel::uv)
endforeach()

if(TICKWHEEL_TIMERFD)
  tickwheel_test(busy SOURCES busy.c LIBRARIES tickwheel-objects tickwheel-uv-objects mock_clock)
endif()
