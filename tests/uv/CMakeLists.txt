foreach(name attach liveness orders passes teardown)
  tickwheel_test(${name} SOURCES ${name}.c fixture.c LIBRARIES tickwheel::uv)
endforeach()
