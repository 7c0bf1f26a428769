add_library(process_runner OBJECT runner.c)
target_link_libraries(process_runner PUBLIC uv_guests)

string(REGEX MATCH "sanitize=[^ ]*(address|thread)" sanitizers "${CMAKE_C_FLAGS}")
target_compile_definitions(process_runner PUBLIC _GNU_SOURCE
  UNDER_ASAN=$<STREQUAL:${CMAKE_MATCH_1},address> UNDER_TSAN=$<STREQUAL:${CMAKE_MATCH_1},thread>)

tickwheel_test(events SOURCES ending.c fork.c fork_loop.c signals.c threads.c
  LIBRARIES process_runner ${CMAKE_DL_LIBS})
tickwheel_test(resources SOURCES descriptors.c memory.c streams.c
  LIBRARIES process_runner ${CMAKE_DL_LIBS})
tickwheel_test(before_main SOURCES before_main.c LIBRARIES uv_guests)

tickwheel_test(small_thread_locals SOURCES thread_locals.c LIBRARIES process_runner)
tickwheel_test(large_thread_locals SOURCES thread_locals.c LIBRARIES process_runner)
target_compile_definitions(test_process_small_thread_locals PRIVATE THREAD_LOCAL_KIB=20)
target_compile_definitions(test_process_large_thread_locals PRIVATE THREAD_LOCAL_KIB=9216)

# The host must not link the library itself, or that would keep it loaded.
add_library(process_addon MODULE addon.c)
target_link_libraries(process_addon PRIVATE tickwheel-uv)
target_compile_definitions(process_addon PRIVATE _GNU_SOURCE)
tickwheel_test(unload SOURCES unload.c LIBRARIES tickwheel::libuv ${CMAKE_DL_LIBS})
target_compile_definitions(test_process_unload PRIVATE
  _GNU_SOURCE ADDON="$<TARGET_FILE:process_addon>")
add_dependencies(test_process_unload process_addon)
