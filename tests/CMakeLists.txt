option(TICKWHEEL_FUZZ "Add the libFuzzer targets, which need clang" OFF)

if(PKG_CONFIG_FOUND)
  pkg_check_modules(CMOCKA QUIET IMPORTED_TARGET cmocka)
endif()
if(NOT CMOCKA_FOUND)
  message(FATAL_ERROR "The tests need cmocka and pkg-config (Debian: libcmocka-dev pkgconf). "
                      "Install them, or configure with -DBUILD_TESTING=OFF to build without tests.")
endif()

add_library(test_support STATIC support/test.c support/main.c)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(test_support PUBLIC -Wall -Wextra -Wno-unused-parameter)
target_link_libraries(test_support PUBLIC PkgConfig::CMOCKA Threads::Threads)
if(TICKWHEEL_TIMERFD)
  target_compile_definitions(test_support INTERFACE HAS_TIMERFD)
endif()
if(WIN32)
  target_link_libraries(test_support INTERFACE ws2_32)
endif()

# tickwheel_test(<name> SOURCES <file>... LIBRARIES <target>...)
#
# Makes a cmocka program into the test "<folder>.<name>" and the target "test_<folder>_<name>".
# The time limit turns a hang into a failure.
function(tickwheel_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(target test_${folder}_${name})
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE test_support ${arg_LIBRARIES})
  add_test(NAME ${folder}.${name} COMMAND ${target})
  set_tests_properties(${folder}.${name} PROPERTIES TIMEOUT 120)
endfunction()

add_subdirectory(support)
add_subdirectory(wheel)
add_subdirectory(queue)
add_subdirectory(manager)
add_subdirectory(cpp)

if(TICKWHEEL_FUZZ)
  add_subdirectory(fuzz)
endif()

if(LIBUV_FOUND)
  add_subdirectory(uv)
  add_subdirectory(examples)
endif()

if(LIBUV_FOUND AND TICKWHEEL_LINUX)
  add_subdirectory(faults)
  add_subdirectory(process)
endif()

if(TARGET tickwheel-cli)
  add_subdirectory(cli)
  add_subdirectory(serve)
endif()

if(TARGET tickwheel-cli AND TICKWHEEL_TIMERFD)
  add_subdirectory(docs)
endif()
