# Finds the libuv that the user means. This file is installed too, for find_package(tickwheel).

# Sets `result` to libuv's target, if this build has one. Of two, it takes the shared one, unless
# tickwheel is static and the project compiles libuv itself. libuv's installed package had no
# namespace before 1.45.
function(tickwheel_libuv_target result shared)
  set(names uv libuv::uv uv_a libuv::uv_a)
  if(NOT shared AND TARGET uv_a)
    get_target_property(installed uv_a IMPORTED)
    if(NOT installed)
      set(names uv_a)
    endif()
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

  set(libuv "")
  tickwheel_libuv_target(libuv "${shared}")
  if(NOT libuv AND NOT TARGET "${TICKWHEEL_LIBUV_TARGET}")
    find_package(libuv CONFIG QUIET)
    tickwheel_libuv_target(libuv "${shared}")
  endif()

  if(TARGET "${TICKWHEEL_LIBUV_TARGET}")
    set(libuv ${TICKWHEEL_LIBUV_TARGET})
  elseif(TICKWHEEL_LIBUV_TARGET)
    message(FATAL_ERROR "TICKWHEEL_LIBUV_TARGET is \"${TICKWHEEL_LIBUV_TARGET}\", but there is "
                        "no such target yet. Add libuv before tickwheel.")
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
