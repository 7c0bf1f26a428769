# Section 3 is made from the public headers, and the other pages are written in scdoc.
find_program(TICKWHEEL_AWK awk)
find_program(TICKWHEEL_SCDOC scdoc)
set(pages "")

# A page such as tickwheel::Timer has a name that no file on Windows can have.
if(TICKWHEEL_AWK AND NOT CMAKE_HOST_WIN32)
  set(reader ${CMAKE_CURRENT_SOURCE_DIR}/read_headers.awk)
  set(writer ${CMAKE_CURRENT_SOURCE_DIR}/write_pages.awk)
  file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/tickwheel/*)
  list(FILTER headers EXCLUDE REGEX "/(export\\.h|detail[^/]*|[a-z_]+_state\\.hpp)$")

  # The folder is made afresh, so that a name which has left the headers leaves no page.
  add_custom_command(OUTPUT man3.stamp DEPENDS ${reader} ${writer} ${headers}
                     COMMAND ${CMAKE_COMMAND} -E rm -rf man3
                     COMMAND ${CMAKE_COMMAND} -E make_directory man3
                     COMMAND ${TICKWHEEL_AWK} -v folder=man3 -v version=${PROJECT_VERSION}
                             -f ${reader} -f ${writer} ${headers}
                     COMMAND ${CMAKE_COMMAND} -E touch man3.stamp VERBATIM)
  list(APPEND pages man3.stamp)
  install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man3 TYPE MAN)
else()
  message(STATUS "tickwheel: building no man pages for the calls, which need awk and Unix.")
endif()

if(TICKWHEEL_SCDOC)
  foreach(section 1 7)
    set(page tickwheel.${section})
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/${page}.scd)
    add_custom_command(OUTPUT ${page} DEPENDS ${source}
                       COMMAND ${TICKWHEEL_SCDOC} < ${source} > ${page} VERBATIM)
    list(APPEND pages ${page})
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page}
            DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  endforeach()
else()
  message(STATUS "tickwheel: building no tickwheel(1) or (7), because scdoc is not installed.")
endif()

add_custom_target(tickwheel-man ALL DEPENDS ${pages})
