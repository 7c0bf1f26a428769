function(tickwheel_fuzzer name library)
  add_executable(fuzz_${name} ${ARGN})
  target_include_directories(fuzz_${name} PRIVATE ..)
  target_link_libraries(fuzz_${name} PRIVATE ${library})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

# Fuzzes a layer's model on one variant of the library. tests/wheel/CMakeLists.txt makes those.
function(tickwheel_model_fuzzer name layer library)
  tickwheel_fuzzer(${name} ${library} script.c ../${layer}/model.c ../wheel/invariants.c)
  target_compile_definitions(fuzz_${name} PRIVATE PLAY_SCRIPT=play_${layer}_script)
endfunction()

tickwheel_model_fuzzer(wheel wheel tickwheel-objects)
tickwheel_model_fuzzer(wheel_low_thresholds wheel tickwheel-low-thresholds)
tickwheel_model_fuzzer(wheel_small wheel tickwheel-small)
tickwheel_model_fuzzer(queue queue tickwheel-objects)
tickwheel_model_fuzzer(queue_low_thresholds queue tickwheel-low-thresholds)
foreach(fuzzer fuzz_queue fuzz_queue_low_thresholds)
  target_sources(${fuzzer} PRIVATE ../queue/plans.c ../queue/any_clock.c)
  target_link_libraries(${fuzzer} PRIVATE mock_clock)
endforeach()

tickwheel_fuzzer(values cli_values values.c)
