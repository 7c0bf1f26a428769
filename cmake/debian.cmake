# CPack runs this on the files that it is about to pack, to make them follow Debian's policy.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(staged ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})

# The install saw only the staging folder, so it could not tell where the package will be unpacked.
file(GLOB_RECURSE pc_files ${staged}/*.pc)
foreach(pc_file IN LISTS pc_files)
  file(READ ${pc_file} text)
  string(REGEX REPLACE "^prefix=[^\n]*" "prefix=${CPACK_PACKAGING_INSTALL_PREFIX}" text "${text}")
  file(WRITE ${pc_file} "${text}")
endforeach()

set(changelog ${staged}/share/doc/tickwheel/changelog)
string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${changelog}
  "tickwheel (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
  "  * Package version ${CPACK_PACKAGE_VERSION}.\n\n"
  " -- ${CPACK_PACKAGE_CONTACT}  ${now}\n")
file(CHMOD ${changelog} PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)

file(GLOB_RECURSE man_pages ${staged}/share/man/*)
execute_process(COMMAND gzip --best --no-name ${changelog} ${man_pages} COMMAND_ERROR_IS_FATAL ANY)
