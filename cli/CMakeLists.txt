# A library of their own, so that the tests and the fuzzer can call the parsers.
add_library(cli_values STATIC decimal.c values.c)
target_include_directories(cli_values PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cli_values PUBLIC tickwheel)
tickwheel_warnings(cli_values)

# What the commands have in common, and the benchmark of `serve` uses too.
add_library(cli_common STATIC flags.c system.c text.c)
target_link_libraries(cli_common PUBLIC cli_values)
tickwheel_warnings(cli_common)

add_executable(tickwheel-cli main.c
  load/command.c load/ledger.c load/memory.c load/report.c load/run.c
  serve/acceptor.c serve/command.c serve/connection.c serve/listen.c serve/worker.c)
target_link_libraries(tickwheel-cli PRIVATE cli_common tickwheel-uv)
set_target_properties(tickwheel-cli PROPERTIES OUTPUT_NAME tickwheel)
tickwheel_warnings(tickwheel-cli)
