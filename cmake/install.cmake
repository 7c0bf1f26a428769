# Installed files find each other by relative paths, so they work under any prefix, whether it is
# given when configuring or when installing, and wherever DESTDIR puts them.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tickwheel)

# Each library has a targets file of its own, so that the first can be loaded without libuv.
function(tickwheel_install_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DESCRIPTION;REQUIRES;LIBS" "")

  install(TARGETS ${name} EXPORT ${name} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${name} FILE ${name}-targets.cmake NAMESPACE tickwheel:: DESTINATION ${config_dir})

  configure_file(cmake/library.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# All of them, even without libuv: none needs <uv.h>, and the C++ one includes the manager's.
install(DIRECTORY include/tickwheel TYPE INCLUDE)

tickwheel_install_library(tickwheel
  DESCRIPTION "A timing wheel, and a timer queue for any event loop"
  LIBS "-ltickwheel")

if(LIBUV_FOUND)
  tickwheel_install_library(tickwheel-uv
    DESCRIPTION "Timers in a libuv loop, or on worker threads"
    REQUIRES "tickwheel = ${PROJECT_VERSION}, libuv >= 1.44"
    LIBS "-ltickwheel-uv -pthread")
  set_property(TARGET tickwheel-uv APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
endif()

if(TARGET tickwheel-cli)
  install(TARGETS tickwheel-cli)
  set_property(TARGET tickwheel-cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
endif()

write_basic_package_version_file(tickwheel-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/tickwheel-config.cmake ${PROJECT_BINARY_DIR}/tickwheel-config-version.cmake
        DESTINATION ${config_dir})
install(FILES LICENSE TYPE DOC RENAME copyright)
