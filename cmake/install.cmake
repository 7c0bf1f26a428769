# Installed files find each other by relative paths, so they work under any prefix, whether it is
# given when configuring or when installing, and wherever DESTDIR puts them.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tickwheel)
if(APPLE)
  set(origin @loader_path)
else()
  set(origin $ORIGIN)
endif()

# The exception is a pkg-config file under /usr. pkg-config drops a system folder only if it is
# spelled plainly, and a -L for /usr/lib that got through could hide the user's own libuv. The
# prefix is not known until the install, so both kinds are written, and the install picks one.
install(CODE [[
  set(tickwheel_pc_kind movable)
  if(CMAKE_INSTALL_PREFIX STREQUAL "/usr")
    set(tickwheel_pc_kind system)
  endif()
]])

function(tickwheel_install_pc name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DESCRIPTION;REQUIRES;LIBS;STATIC_LIBS" "")

  set(pc_prefix /usr)
  cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
  cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
  configure_file(cmake/library.pc.in pkgconfig/system/${name}.pc @ONLY)

  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
             BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE pc_to_prefix)
  set(pc_prefix "\${pcfiledir}/${pc_to_prefix}")
  configure_file(cmake/library.pc.in pkgconfig/movable/${name}.pc @ONLY)

  install(FILES "${PROJECT_BINARY_DIR}/pkgconfig/\${tickwheel_pc_kind}/${name}.pc"
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# Each library has a targets file of its own, so that the first can be loaded without libuv.
function(tickwheel_install_library name)
  install(TARGETS ${name} EXPORT ${name} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${name} FILE ${name}-targets.cmake NAMESPACE tickwheel:: DESTINATION ${config_dir})
endfunction()

# All of them, even without libuv: none needs <uv.h>.
install(DIRECTORY include/tickwheel TYPE INCLUDE)

set(pthread "")
if(NOT WIN32)
  set(pthread -pthread)
endif()
tickwheel_install_library(tickwheel)
tickwheel_install_pc(tickwheel
  DESCRIPTION "Timers for any event loop, from one thread or from many"
  LIBS "-ltickwheel ${pthread}"
  STATIC_LIBS "${TICKWHEEL_LIBATOMIC}")

if(LIBUV_FOUND)
  set(stay_loaded "")
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    set(stay_loaded -Wl,-z,nodelete)
  endif()
  tickwheel_install_library(tickwheel-uv)
  tickwheel_install_pc(tickwheel-uv
    DESCRIPTION "Timers in a libuv loop, or on worker threads"
    REQUIRES "tickwheel = ${PROJECT_VERSION}, libuv >= 1.44"
    LIBS "-ltickwheel-uv"
    STATIC_LIBS "${stay_loaded}")
  set_property(TARGET tickwheel-uv APPEND PROPERTY INSTALL_RPATH ${origin})
endif()

if(TARGET tickwheel-cli)
  install(TARGETS tickwheel-cli)
  set_property(TARGET tickwheel-cli APPEND PROPERTY INSTALL_RPATH ${origin}/${bin_to_lib})
endif()

# Before 1.0, a minor version may need changes in a program's source.
write_basic_package_version_file(tickwheel-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/libuv.cmake cmake/tickwheel-config.cmake
              ${PROJECT_BINARY_DIR}/tickwheel-config-version.cmake
        DESTINATION ${config_dir})
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC
        REGEX "/(man|expected|CMakeLists.txt|check.cmake|\\.clang-tidy)$" EXCLUDE)
