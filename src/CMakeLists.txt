# Each library is also a set of objects, <name>-objects, so that tests can link it with --wrap.
function(tickwheel_library name alias)
  set(objects ${name}-objects)
  add_library(${objects} OBJECT ${name}.c)
  tickwheel_warnings(${objects})
  target_include_directories(${objects} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  if(BUILD_SHARED_LIBS)
    target_compile_definitions(${objects} PRIVATE TW_BUILDING_SHARED)
    set_target_properties(${objects} PROPERTIES C_VISIBILITY_PRESET hidden)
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

tickwheel_library(tickwheel tickwheel)

if(LIBUV_FOUND)
  tickwheel_library(tickwheel-uv uv)
  target_link_libraries(tickwheel-uv-objects PUBLIC PkgConfig::TICKWHEEL_LIBUV Threads::Threads)
  target_link_libraries(tickwheel-uv PUBLIC tickwheel PkgConfig::TICKWHEEL_LIBUV Threads::Threads)
endif()
