add_executable(use_queue ../use_queue.c)
target_link_libraries(use_queue PRIVATE tickwheel::tickwheel)

if(TARGET tickwheel::uv)
  add_executable(use_manager ../use_manager.c)
  target_link_libraries(use_manager PRIVATE tickwheel::uv)

  add_library(addon MODULE ../use_manager.c)
  target_link_libraries(addon PRIVATE tickwheel::uv)
endif()
