cmake_minimum_required(VERSION 3.21)
project(user VERSION 1.0 LANGUAGES C)

# Every variable, cache entry and property through which a subproject could change this build.
function(list_settings result)
  get_cmake_property(names VARIABLES)
  list(FILTER names INCLUDE REGEX "^(BUILD_|CPACK_|LIBUV_|CMAKE_(BUILD_|C_|CXX_|INSTALL_|POSITION_|.*_FLAGS))")
  list(REMOVE_DUPLICATES names)
  foreach(name IN LISTS names)
    string(APPEND settings "${name}=${${name}}\n")
  endforeach()
  foreach(name COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_OPTIONS)
    get_directory_property(value ${name})
    string(APPEND settings "${name}=${value}\n")
  endforeach()
  file(WRITE ${PROJECT_BINARY_DIR}/${result} "${settings}")
endfunction()

include(FetchContent)
FetchContent_Declare(tickwheel GIT_REPOSITORY ${URL} GIT_TAG main)

list_settings(before.txt)
FetchContent_MakeAvailable(tickwheel)
list_settings(after.txt)

include(../programs.cmake)
