# find_package(tickwheel) gives tickwheel::tickwheel, and also tickwheel::uv where that library and
# libuv are installed. find_package(tickwheel REQUIRED COMPONENTS uv) insists on it.
include(CMakeFindDependencyMacro)
find_dependency(Threads)

include("${CMAKE_CURRENT_LIST_DIR}/tickwheel-targets.cmake")
set(tickwheel_tickwheel_FOUND TRUE)
set(tickwheel_uv_FOUND FALSE)

if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/tickwheel-uv-targets.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/libuv.cmake")
  get_target_property(_tickwheel_type tickwheel::tickwheel TYPE)
  string(COMPARE EQUAL ${_tickwheel_type} SHARED_LIBRARY _tickwheel_shared)
  tickwheel_find_libuv(${_tickwheel_shared})
  if(TARGET tickwheel::libuv)
    include("${CMAKE_CURRENT_LIST_DIR}/tickwheel-uv-targets.cmake")
    set(tickwheel_uv_FOUND TRUE)
  endif()
endif()

foreach(_tickwheel_part IN LISTS tickwheel_FIND_COMPONENTS)
  if(tickwheel_FIND_REQUIRED_${_tickwheel_part} AND NOT tickwheel_${_tickwheel_part}_FOUND)
    set(tickwheel_FOUND FALSE)
    string(CONCAT tickwheel_NOT_FOUND_MESSAGE
      "No component \"${_tickwheel_part}\". The components are \"tickwheel\" and \"uv\". The "
      "second needs libuv 1.44 or later, both now and when tickwheel was built.")
  endif()
endforeach()
