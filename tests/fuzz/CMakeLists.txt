function(tickwheel_fuzzer name library)
  add_executable(fuzz_${name} ${ARGN})
  target_include_directories(fuzz_${name} PRIVATE ..)
  target_link_libraries(fuzz_${name} PRIVATE ${library})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

foreach(layer wheel queue)
  tickwheel_fuzzer(${layer} tickwheel-objects script.c ../${layer}/model.c)
  target_compile_definitions(fuzz_${layer} PRIVATE PLAY_SCRIPT=play_${layer}_script)
endforeach()

target_sources(fuzz_wheel PRIVATE ../wheel/invariants.c)

tickwheel_fuzzer(values cli_values values.c)
