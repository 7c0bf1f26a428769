foreach(program use_queue use_polled)
  add_executable(${program} ../${program}.c)
  target_link_libraries(${program} PRIVATE tickwheel::tickwheel)
endforeach()

if(TARGET tickwheel::uv)
  add_executable(use_manager ../use_manager.c)
  target_link_libraries(use_manager PRIVATE tickwheel::uv)

  add_library(addon MODULE ../use_manager.c)
  target_link_libraries(addon PRIVATE tickwheel::uv)
endif()
