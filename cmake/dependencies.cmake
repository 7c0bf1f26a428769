# What the libraries need: threads, on some machines libatomic, and for tickwheel-uv libuv.
include(CheckCSourceCompiles)
include(${CMAKE_CURRENT_LIST_DIR}/libuv.cmake)

function(tickwheel_warn_of_a_late_libuv)
  tickwheel_libuv_target(late FALSE)
  if(NOT late)
    return()
  endif()
  get_target_property(imported ${late} IMPORTED)
  if(NOT imported)
    message(WARNING "tickwheel does not use this project's libuv. Add libuv before tickwheel.")
  endif()
endfunction()

tickwheel_libuv_target(parents_libuv FALSE)
if(NOT parents_libuv)
  cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL tickwheel_warn_of_a_late_libuv)
endif()

tickwheel_find_libuv("${BUILD_SHARED_LIBS}")
if(TARGET tickwheel::libuv)
  set(LIBUV_FOUND TRUE)
else()
  set(LIBUV_FOUND FALSE)
  message(STATUS "tickwheel: building only libtickwheel. The libuv adapter, worker threads and "
                 "the program need libuv 1.44 or later, as a target of this build, a CMake "
                 "package or through pkg-config (Debian: pkgconf libuv1-dev).")
endif()

find_package(Threads REQUIRED)

# Some 32-bit processors have no 64-bit atomic instructions, so the compiler calls libatomic.
# MSVC has no such library.
file(READ ${CMAKE_CURRENT_LIST_DIR}/atomics.c atomics_source)
check_c_source_compiles("${atomics_source}" TICKWHEEL_INLINE_ATOMICS)
set(TICKWHEEL_LIBATOMIC "")
if(NOT TICKWHEEL_INLINE_ATOMICS AND NOT MSVC)
  set(TICKWHEEL_LIBATOMIC -latomic)
endif()
