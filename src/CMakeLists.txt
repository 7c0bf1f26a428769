string(COMPARE EQUAL "${CMAKE_EXECUTABLE_FORMAT}" ELF elf)
if(elf AND BUILD_SHARED_LIBS)
  include(CheckLinkerFlag)
  check_linker_flag(C LINKER:-Bsymbolic-functions TICKWHEEL_SYMBOLIC_FUNCTIONS)
endif()

# Each library is also an object, <name>-objects, so that tests can link it with --wrap.
function(tickwheel_library name alias)
  set(objects ${name}-objects)
  add_library(${objects} OBJECT ${name}.c)
  tickwheel_warnings(${objects})
  target_include_directories(${objects} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE ON)

  add_library(${name} $<TARGET_OBJECTS:${objects}>)
  add_library(tickwheel::${alias} ALIAS ${name})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  set_target_properties(${name} PROPERTIES
    EXPORT_NAME ${alias}
    VERSION ${PROJECT_VERSION}
    SOVERSION 1) # raised whenever a program that is not rebuilt would break

  if(BUILD_SHARED_LIBS)
    target_compile_definitions(${objects} PRIVATE TW_BUILDING_SHARED)
    set_target_properties(${objects} PROPERTIES C_VISIBILITY_PRESET hidden)
  endif()

  if(elf)
    set(versions ${CMAKE_CURRENT_SOURCE_DIR}/${name}.map)
    target_link_options(${name} PRIVATE LINKER:--version-script,${versions})
    set_target_properties(${name} PROPERTIES LINK_DEPENDS ${versions})

    # Calls inside the library are direct, and may be inlined, and none goes through the PLT.
    target_compile_options(${objects} PRIVATE -fno-semantic-interposition -fno-plt)
    if(TICKWHEEL_SYMBOLIC_FUNCTIONS)
      target_link_options(${name} PRIVATE LINKER:-Bsymbolic-functions)
    endif()
  endif()
endfunction()

tickwheel_library(tickwheel tickwheel)
target_link_libraries(tickwheel-objects PUBLIC Threads::Threads ${TICKWHEEL_LIBATOMIC})
target_link_libraries(tickwheel PUBLIC Threads::Threads PRIVATE ${TICKWHEEL_LIBATOMIC})

if(LIBUV_FOUND)
  tickwheel_library(tickwheel-uv uv)
  target_link_libraries(tickwheel-uv-objects PUBLIC
    tickwheel::libuv Threads::Threads ${TICKWHEEL_LIBATOMIC})
  target_link_libraries(tickwheel-uv
    PUBLIC tickwheel tickwheel::libuv Threads::Threads
    PRIVATE ${TICKWHEEL_LIBATOMIC})

  # A host such as Node.js unloads an addon before the loop has called our close callbacks, so
  # whichever shared object holds this code must stay loaded.
  if(elf AND BUILD_SHARED_LIBS)
    target_link_options(tickwheel-uv PRIVATE LINKER:-z,nodelete)
  elseif(elf)
    set(into_a_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
    target_link_options(tickwheel-uv INTERFACE
      $<$<NOT:${into_a_program}>:LINKER:-z$<COMMA>nodelete>)
  endif()
endif()
