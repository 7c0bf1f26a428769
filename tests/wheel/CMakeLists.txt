# libtickwheel again, as the library "<name>", built with these definitions.
function(tickwheel_variant name)
  add_library(${name} STATIC ${PROJECT_SOURCE_DIR}/src/tickwheel.c)
  tickwheel_warnings(${name})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${name} PUBLIC ${ARGN})
  target_compile_options(${name} PRIVATE -UNDEBUG)
  target_link_libraries(${name} PUBLIC Threads::Threads ${TICKWHEEL_LIBATOMIC})
endfunction()

# In this variant a few entries take the paths that otherwise need thousands.
tickwheel_variant(tickwheel-low-thresholds TW__LOW_THRESHOLDS)
tickwheel_variant(tickwheel-small TW_SMALL_WHEEL)

tickwheel_test(behind SOURCES behind.c LIBRARIES tickwheel)
tickwheel_test(calls SOURCES calls.c LIBRARIES tickwheel)
tickwheel_test(find SOURCES find.c LIBRARIES tickwheel)
tickwheel_test(pacing SOURCES pacing.c LIBRARIES tickwheel)
tickwheel_test(small SOURCES small.c LIBRARIES tickwheel-small)

set(model seeded.c model.c invariants.c)
tickwheel_test(model SOURCES ${model} LIBRARIES tickwheel-objects)
tickwheel_test(model_low_thresholds SOURCES ${model} LIBRARIES tickwheel-low-thresholds)
tickwheel_test(model_small SOURCES ${model} LIBRARIES tickwheel-small)
