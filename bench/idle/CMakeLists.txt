add_executable(tickwheel-bench-idle client.c main.c server.c timeouts.c ../loopback.c)
target_include_directories(tickwheel-bench-idle PRIVATE ..)
target_compile_definitions(tickwheel-bench-idle PRIVATE
  TICKWHEEL_PROGRAM="$<TARGET_FILE:tickwheel-cli>")
target_link_libraries(tickwheel-bench-idle PRIVATE cli_common)
add_dependencies(tickwheel-bench-idle tickwheel-cli)
tickwheel_warnings(tickwheel-bench-idle)

# This fails only if a connection or a byte is mishandled, never for a figure.
add_test(NAME bench.idle
         COMMAND tickwheel-bench-idle --connections 100 --ramp 0 --idle 1s --rest 100ms --echoes 0)
set_tests_properties(bench.idle PROPERTIES TIMEOUT 120)
