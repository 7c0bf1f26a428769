function(tickwheel_library name alias)
  add_library(${name} ${ARGN})
  add_library(tickwheel::${alias} ALIAS ${name})
  tickwheel_warnings(${name})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

  # Calls inside the library are direct, and may be inlined, rather than going through the PLT.
  target_compile_options(${name} PRIVATE -fno-semantic-interposition)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${name}.map)
  target_link_options(${name} PRIVATE LINKER:-Bsymbolic-functions LINKER:--version-script=${exports})
  set_target_properties(${name} PROPERTIES
    EXPORT_NAME ${alias}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    POSITION_INDEPENDENT_CODE ON
    LINK_DEPENDS ${exports})
endfunction()

tickwheel_library(tickwheel tickwheel
  wheel/advance.c wheel/slots.c wheel/wheel.c
  queue/clock.c queue/queue.c queue/run.c queue/stats.c queue/timer.c)
target_compile_definitions(tickwheel PRIVATE TW_VERSION_STRING="${PROJECT_VERSION}")

if(LIBUV_FOUND)
  tickwheel_library(tickwheel-uv uv
    uv/adapter.c uv/handle.c)
  target_link_libraries(tickwheel-uv PUBLIC tickwheel PkgConfig::LIBUV Threads::Threads)
endif()
