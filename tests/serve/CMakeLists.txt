add_library(test_client STATIC client.c)
target_link_libraries(test_client PUBLIC test_program)

foreach(name echo limits listen timeouts)
  tickwheel_test(${name} SOURCES ${name}.c LIBRARIES test_client)
endforeach()
