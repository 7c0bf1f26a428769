# After a build, in its folder, `cpack -G DEB` makes a Debian package, and
# `cpack --config CPackSourceConfig.cmake` a source archive.
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
# Debian demands an address, and the project has none. Whoever hands a package out should give one.
set(CPACK_PACKAGE_CONTACT "The tickwheel developers <nobody@tickwheel.invalid>"
    CACHE STRING "The maintainer of the Debian package")
string(CONCAT CPACK_PACKAGE_DESCRIPTION
  "A timing wheel, a timer queue and a thread-safe timer manager for any event\n"
  "loop, and a libuv adapter, with their headers and the tickwheel program.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian.cmake)
if(BUILD_SHARED_LIBS)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  file(CONFIGURE OUTPUT triggers CONTENT "activate-noawait ldconfig\n")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)
endif()
if(LIBUV_FOUND)
  # The symbols alone would allow versions that tickwheel is not tested with.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libuv1 (>= 1.44)")
  # Only for compiling against tickwheel-uv.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libuv1-dev (>= 1.44), pkgconf")
endif()

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME tickwheel-${PROJECT_VERSION})

# CPack matches these patterns against whole paths, so the folders' own names are escaped.
set(build_folders ${PROJECT_SOURCE_DIR}/build ${PROJECT_BINARY_DIR})
list(TRANSFORM build_folders REPLACE "[][+.*?^$()|]" "\\\\\\0")
list(JOIN build_folders "|" build_folders)
set(CPACK_SOURCE_IGNORE_FILES "^(${build_folders})(/|$)" "/\\.git(/|$)")

include(CPack)
