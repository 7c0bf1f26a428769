# Each library is also a set of objects, <name>-objects, so that tests can link it with --wrap.
function(tickwheel_library name alias)
  set(objects ${name}-objects)
  add_library(${objects} OBJECT ${ARGN})
  tickwheel_warnings(${objects})
  target_include_directories(${objects} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE ON)

  # One translation unit lets the queue inline the wheel's calls, with no link-time optimisation
  # for users of the static library to match. Debug builds keep the files apart, for the linters.
  if(CMAKE_BUILD_TYPE MATCHES "^Rel")
    set_target_properties(${objects} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()

  add_library(${name} $<TARGET_OBJECTS:${objects}>)
  add_library(tickwheel::${alias} ALIAS ${name})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

  # Calls inside the library are direct, and may be inlined, rather than going through the PLT.
  target_compile_options(${objects} PRIVATE -fno-semantic-interposition)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${name}.map)
  target_link_options(${name} PRIVATE LINKER:-Bsymbolic-functions LINKER:--version-script=${exports})
  set_target_properties(${name} PROPERTIES
    EXPORT_NAME ${alias}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    LINK_DEPENDS ${exports})
endfunction()

tickwheel_library(tickwheel tickwheel
  wheel/advance.c wheel/drain.c wheel/preview.c wheel/slots.c wheel/wheel.c
  queue/clock.c queue/queue.c queue/run.c queue/stats.c queue/timer.c)
target_compile_definitions(tickwheel-objects PRIVATE TW_VERSION_STRING="${PROJECT_VERSION}")

if(LIBUV_FOUND)
  tickwheel_library(tickwheel-uv uv
    handle.c uv/adapter.c
    manager/dispatch.c manager/manager.c manager/manual.c manager/shutdown.c manager/slab.c
    manager/submit.c manager/task.c manager/worker.c)
  target_link_libraries(tickwheel-uv-objects PUBLIC PkgConfig::TICKWHEEL_LIBUV Threads::Threads)
  target_link_libraries(tickwheel-uv PUBLIC tickwheel PkgConfig::TICKWHEEL_LIBUV Threads::Threads)
endif()
