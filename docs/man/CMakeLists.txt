find_program(TICKWHEEL_SCDOC scdoc)
if(NOT TICKWHEEL_SCDOC)
  message(STATUS "tickwheel: building no man pages, because scdoc is not installed.")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.scd)
set(pages "")

foreach(source IN LISTS sources)
  cmake_path(GET source STEM LAST_ONLY page)
  string(REGEX MATCH "[0-9]$" section ${page})

  add_custom_command(OUTPUT ${page} DEPENDS ${source}
                     COMMAND ${TICKWHEEL_SCDOC} < ${source} > ${page} VERBATIM)
  list(APPEND pages ${page})
  set(files ${page})

  # Each function or macro that the page declares gets a one-line page that leads here.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  string(REGEX MATCH "# SYNOPSIS.*# DESCRIPTION" synopsis "${text}")
  string(REGEX MATCHALL "\n[a-z][a-z0-9_ ]* \\*?(tw|TW)_[A-Za-z0-9_]+\\(" declarations "${synopsis}")
  foreach(declaration IN LISTS declarations)
    string(REGEX REPLACE ".*[ *]([A-Za-z0-9_]+)\\($" "\\1.${section}" link "${declaration}")
    file(CONFIGURE OUTPUT ${link} CONTENT ".so man${section}/${page}\n")
    list(APPEND files ${link})
  endforeach()

  list(TRANSFORM files PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
  install(FILES ${files} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()

add_custom_target(tickwheel-man ALL DEPENDS ${pages})
