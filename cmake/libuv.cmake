# Finds the libuv that the user means. This file is installed too, for find_package(tickwheel).

# Sets `result` to libuv's target if this build has one: the shared one first if `shared` is true.
# libuv's installed package had no namespace before 1.45.
function(tickwheel_libuv_target result shared)
  set(names uv_a libuv::uv_a uv libuv::uv)
  if(shared)
    set(names uv libuv::uv uv_a libuv::uv_a)
  endif()
  foreach(name IN LISTS names)
    if(TARGET ${name})
      set(${result} ${name} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Makes the target tickwheel::libuv, if there is a libuv. It stands for the first of: the target
# named by TICKWHEEL_LIBUV_TARGET, the parent project's, libuv's CMake package, and pkg-config's.
function(tickwheel_find_libuv shared)
  if(TARGET tickwheel::libuv)
    return()
  endif()

  set(libuv "${TICKWHEEL_LIBUV_TARGET}")
  if(libuv AND NOT TARGET ${libuv})
    message(FATAL_ERROR "TICKWHEEL_LIBUV_TARGET is \"${libuv}\", but there is no such target yet. "
                        "Add libuv before tickwheel.")
  endif()
  if(NOT libuv)
    tickwheel_libuv_target(libuv "${shared}")
  endif()
  if(NOT libuv)
    find_package(libuv CONFIG QUIET)
    tickwheel_libuv_target(libuv "${shared}")
  endif()
  if(NOT libuv)
    find_package(PkgConfig QUIET)
    if(PKG_CONFIG_FOUND)
      # The results are cached under this prefix. A parent may be using plain LIBUV for its own.
      pkg_check_modules(TICKWHEEL_LIBUV QUIET IMPORTED_TARGET libuv>=1.44)
    endif()
    if(NOT TICKWHEEL_LIBUV_FOUND)
      return()
    endif()
    set(libuv PkgConfig::TICKWHEEL_LIBUV)
  endif()

  add_library(tickwheel::libuv INTERFACE IMPORTED)
  set_target_properties(tickwheel::libuv PROPERTIES INTERFACE_LINK_LIBRARIES ${libuv})
endfunction()
