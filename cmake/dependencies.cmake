# Only tickwheel-uv and the program need threads and libuv.
find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)

# The results are cached under this prefix. A parent project may be using plain LIBUV for its own.
if(PKG_CONFIG_FOUND)
  pkg_check_modules(TICKWHEEL_LIBUV QUIET IMPORTED_TARGET libuv>=1.44)
endif()
set(LIBUV_FOUND "${TICKWHEEL_LIBUV_FOUND}")

if(LIBUV_FOUND AND PROJECT_IS_TOP_LEVEL)
  add_library(PkgConfig::LIBUV ALIAS PkgConfig::TICKWHEEL_LIBUV)
elseif(NOT LIBUV_FOUND)
  message(STATUS "tickwheel: building only the wheel and the queue. The libuv adapter, the manager "
                 "and the program need pkg-config and libuv 1.44 or later "
                 "(Debian: pkgconf libuv1-dev).")
endif()
