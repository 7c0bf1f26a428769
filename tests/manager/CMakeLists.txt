add_library(manager_harness STATIC harness.c)
target_link_libraries(manager_harness PUBLIC test_support tickwheel-uv)

# ThreadSanitizer is ten times slower, and races do not need the longest runs to show.
if(CMAKE_C_FLAGS MATCHES "sanitize=thread")
  target_compile_definitions(manager_harness PUBLIC SHORTEN_BY=8)
else()
  target_compile_definitions(manager_harness PUBLIC SHORTEN_BY=1)
endif()

foreach(topic workers schedule batch cancel reset manual modes shutdown loop races volume
              model stress)
  tickwheel_test(${topic} SOURCES ${topic}.c LIBRARIES manager_harness)
endforeach()

tickwheel_test(slab SOURCES slab.c ${PROJECT_SOURCE_DIR}/src/manager/slab.c
                            ${PROJECT_SOURCE_DIR}/src/os/process.c
               LIBRARIES tickwheel tickwheel::libuv)
target_include_directories(test_manager_slab PRIVATE ${PROJECT_SOURCE_DIR}/src)
