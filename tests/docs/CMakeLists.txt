tickwheel_test(from_libuv SOURCES from_libuv.c LIBRARIES tickwheel-uv)

if(NOT CMAKE_CXX_COMPILER OR NOT TICKWHEEL_INSTALL)
  message(STATUS "Skipping the checks of the docs: they need a C++ compiler and the man pages")
  return()
endif()

# The programs in the docs are built like the rest of this build, sanitizers included.
pkg_check_modules(TICKWHEEL_LIBUV QUIET libuv)
separate_arguments(build_flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
set(compilers_and_flags
  ${CMAKE_C_COMPILER} ${CMAKE_CXX_COMPILER} ${build_flags}
  -I${PROJECT_SOURCE_DIR}/include ${TICKWHEEL_LIBUV_CFLAGS}
  $<TARGET_LINKER_FILE:tickwheel-uv> $<TARGET_LINKER_FILE:tickwheel> ${TICKWHEEL_LIBUV_LDFLAGS}
  -pthread -Wl,-rpath,$<TARGET_FILE_DIR:tickwheel>)

function(tickwheel_docs_test script)
  add_test(NAME docs.${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(docs.${script} PROPERTIES TIMEOUT 120)
endfunction()

tickwheel_docs_test(code_blocks ${PROJECT_SOURCE_DIR} ${compilers_and_flags})
tickwheel_docs_test(cited_tests ${PROJECT_SOURCE_DIR})
tickwheel_docs_test(links ${PROJECT_SOURCE_DIR})
tickwheel_docs_test(man_pages ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/docs/man/man3)
tickwheel_docs_test(mistakes_are_caught ${compilers_and_flags})
