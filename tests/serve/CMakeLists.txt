if(NOT TICKWHEEL_LINUX)
  return()
endif()

add_library(test_client STATIC client.c)
target_link_libraries(test_client PUBLIC test_program)

foreach(name closing echo limits listen timeouts)
  tickwheel_test(${name} SOURCES ${name}.c LIBRARIES test_client)
endforeach()

tickwheel_test(acceptor SOURCES acceptor.c ${PROJECT_SOURCE_DIR}/cli/serve/acceptor.c
               LIBRARIES cli_values)
